"""Every notebook runs, in any folder and any order of cells; only the solutions pass its checks."""

import ast
import re
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from relpos.course import CHECKS

TUTORIALS = Path(__file__).parents[1] / "tutorials"
PATHS = sorted(TUTORIALS.glob("*.ipynb"))
CORE = PATHS[:7]
GALLERY = TUTORIALS.parent / "figures" / "README.md"
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
TRAINS = re.compile(r"(?<!def )\b(train|compare_schemes)\(")
TRAIN_ONCE = """
import relpos.nn, relpos.studies

def once(function):
    import re

    function, results = getattr(function, "original", function), {}

    def remembered(*args, **options):
        call = re.sub("0x[0-9a-fA-F]+", "", repr([args, options]))  # a rerun moves a function
        if call not in results:
            results[call] = function(*args, **options)
        return results[call]

    remembered.original = function
    return remembered

relpos.nn.train = once(relpos.nn.train)
relpos.studies.compare_schemes = once(relpos.studies.compare_schemes)
del relpos, once
"""


@pytest.fixture(scope="module")
def execute():
    """Starting a kernel takes longer than most notebooks, so they share one, but no variables."""
    refresh = runpy.run_path(TUTORIALS / "refresh.py")

    def run(notebook):
        notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
        refresh["execute"](notebook, client)

    with refresh["kernel"]() as client:
        yield run


@pytest.fixture
def public_models():
    import relpos
    from relpos.studies.checkpoints import PIPER

    try:
        return [relpos.data.read_tables(source) for source in (PIPER, "google-t5/t5-small")]
    except OSError as error:
        pytest.skip(f"a model cannot be had: {error}")


def all_cells(path):
    return nbformat.read(path, as_version=4).cells


def tags(cell):
    return set(cell.metadata.get("tags", []))


def code_cells(path, tag=None):
    cells = [cell for cell in all_cells(path) if cell.cell_type == "code"]
    return [cell for cell in cells if tag is None or tag in tags(cell)]


def solutions_pass(path):
    """The sources of cells that define a notebook's solutions, and check them."""
    solutions = (TUTORIALS / "solutions" / f"{path.stem}.py").read_text(encoding="utf-8")
    return [solutions, *(f"assert check({name}), check({name})" for name in exercise_names(path))]


def exercise_names(path):
    cells = code_cells(path, "exercise")
    return [re.search(r"^check\((\w+)\)", cell.source, re.MULTILINE)[1] for cell in cells]


@pytest.mark.notebooks
@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.peers] if "wild" in path.name else [])
        for path in PATHS
    ],
)
def test_it_runs_twice_and_only_the_solutions_pass(path, execute, request):
    """The second time, the cells that train come last, so the others meet their old results."""
    if request.node.get_closest_marker("peers"):
        request.getfixturevalue("public_models")
    names, once = exercise_names(path), [cell.source for cell in code_cells(path)]
    again = sorted(once, key=lambda source: bool(TRAINS.search(source)))
    unwritten = [f"assert not check({name})" for name in names]
    sources = [TRAIN_ONCE, *once, *again, *unwritten, *solutions_pass(path)]
    assert len(names) >= 2
    execute(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources))))


def test_the_exercises_need_no_slow_cell_and_no_library_but_numpy():
    """This is how the site's Python runs them."""
    absent = ["matplotlib", "ipywidgets", "tqdm", "pydoc_data", "joblib", "chardet", "onnx"]
    program = ["import sys", f"sys.modules.update(dict.fromkeys({absent}))"]
    for path in PATHS:
        quick = [cell.source for cell in code_cells(path) if not tags(cell) & {"slow", "draws"}]
        lesson = "\n".join([*quick, *solutions_pass(path)])
        program.append(f"exec(compile({lesson!r}, {path.name!r}, 'exec'), {{}})")
    script = "\n".join(program).encode()
    subprocess.run([sys.executable, "-"], input=script, stdout=subprocess.DEVNULL, check=True)


@each_notebook
def test_only_a_slow_cell_trains_or_needs_a_slow_one(path):
    """`relpos mark` skips them."""
    set_when_slow = {name for cell in code_cells(path, "slow") for name in names_in(cell.source)[0]}
    for cell in [cell for cell in code_cells(path) if "slow" not in tags(cell)]:
        assert not TRAINS.search(cell.source)
        assert not names_in(cell.source)[1] & set_when_slow


@pytest.fixture(scope="module")
def lesson_5():
    variables = {}
    for cell in code_cells(PATHS[4]):
        if not tags(cell):
            exec(cell.source, variables)
    return variables


@pytest.mark.parametrize(
    ("puzzle", "without", "words"),
    [
        (lambda n, rng: ("a" * n, "a" * n), "a^K", 'must be "a_k" or "a_v"'),
        (lambda n, rng: ("A" * n, "a" * n), None, r"lacks \['A'\]"),
        (lambda n, rng: ("a" * n, "?" * n), None, r"lacks \['\?'\]"),
        (lambda n, rng: (" " * n, "a" * n), None, r"lacks \[' '\]"),
        (lambda n, rng: ("a" * n, "a"), None, "need 16 characters"),
        (lambda n, rng: ("a" * n, " " * n), None, "all spaces"),
        (lambda n, rng: ("a" * n, ["a"] * n), None, "two strings"),
    ],
)
def test_lesson_5_refuses_what_it_would_score_wrongly(lesson_5, puzzle, without, words):
    with pytest.raises((TypeError, ValueError), match=words):
        lesson_5["train"](puzzle, without)


def test_lesson_5_scores_every_answer_of_a_puzzle_with_other_letters(lesson_5):
    def coin_flips(n, rng):
        return "x" * n, "".join(rng.choice(list("a9"), n))

    model = lesson_5["train"](coin_flips, steps=10)[-1]
    assert 0.4 < lesson_5["accuracy"](model, coin_flips) < 0.6


def test_the_puzzle_of_lesson_5_goes_unchanged_into_lesson_7():
    (fifth,), (seventh,) = (
        [cell.source for cell in code_cells(path) if cell.source.startswith("def my_puzzle")]
        for path in (PATHS[4], PATHS[6])
    )
    assert fifth.startswith(seventh)


@pytest.mark.notebooks
def test_a_broken_slider_fails_its_notebook(execute):
    cell = nbformat.v4.new_code_cell("import ipywidgets\nipywidgets.interact(lambda k: k / 0, k=1)")
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        execute(nbformat.v4.new_notebook(cells=[cell]))


@pytest.mark.notebooks
def test_a_notebook_cannot_lean_on_the_one_before(execute):
    execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("import math")]))
    with pytest.raises(CellExecutionError, match="NameError"):
        execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("math.pi")]))


def test_every_check_belongs_to_one_exercise_in_the_same_order():
    assert [name for path in PATHS for name in exercise_names(path)] == list(CHECKS)


@each_notebook
def test_an_exercise_can_be_run_first(path):
    for cell, name in zip(code_cells(path, "exercise"), exercise_names(path), strict=True):
        exec(cell.source, variables := {})
        assert str(variables["check"](variables[name])).startswith(f"{name}: not ")


def names_in(source):
    """The variables that a cell sets, and those that it may need after other cells have run."""
    tree = ast.parse(source)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    rest = [node for node in tree.body if node not in functions]
    sets = {function.name for function in functions} | set_by(rest)
    needs = named(rest, ast.Load) - sets - local_to(rest)
    for function in functions:
        needs |= named([function], ast.Load) - set_by([function]) - local_to([function])
    return sets, needs


def named(nodes, context):
    found = [node for top in nodes for node in ast.walk(top) if isinstance(node, ast.Name)]
    return {node.id for node in found if isinstance(node.ctx, context)}


def set_by(nodes):
    return named(nodes, ast.Store) - local_to(nodes)


def local_to(nodes):
    """Arguments, and the variables of comprehensions."""
    found = [node for top in nodes for node in ast.walk(top)]
    targets = [node.target for node in found if isinstance(node, ast.comprehension)]
    return named(targets, ast.Store) | {node.arg for node in found if isinstance(node, ast.arg)}


def unsafe_to_rerun(sources):
    sets, needs = zip(*map(names_in, sources), strict=True)
    times_set = Counter(name for names in sets for name in names)
    generators = {"rng"} & {name for s, n in zip(sets, needs, strict=True) for name in n - s}
    return generators | {name for names in needs for name in names if times_set[name] > 1}


@each_notebook
def test_no_cell_changes_what_another_needs(path):
    assert unsafe_to_rerun([cell.source for cell in code_cells(path)]) == set()


def test_a_variable_that_is_set_twice_or_a_shared_generator_is_noticed():
    assert unsafe_to_rerun(["a_k = 1", "a_k = 2", "print(a_k)"]) == {"a_k"}
    assert unsafe_to_rerun(["n = 1\ndef show(): return n", "n = 2"]) == {"n"}
    assert unsafe_to_rerun(["rng = make()", "x = rng.normal()"]) == {"rng"}


@each_notebook
def test_a_cell_that_asserts_also_shows_something(path):
    asserting = [cell for cell in code_cells(path) if re.search("^assert", cell.source, re.M)]
    assert [cell.source for cell in asserting if not cell.outputs] == []


@each_notebook
def test_it_links_to_the_contents_and_the_paper_and_holds_its_pictures(path):
    cells = all_cells(path)
    assert "(README.md)" in cells[0].source
    assert "arxiv.org/abs/1803.02155" in cells[0].source
    assert f"({path.name})" in (TUTORIALS / "README.md").read_text(encoding="utf-8")
    for cell in cells:
        pictures = re.findall(r"!\[.*?\]\((.*?)\)", cell.source)
        assert pictures == [f"attachment:{name}" for name in cell.get("attachments", {})]


@each_notebook
def test_its_top_says_which_path_it_is_on_and_its_end_what_is_next(path):
    cells = all_cells(path)
    assert cells[0].source.startswith(f"# {PATHS.index(path) + 1}. ")
    assert cells[0].source.splitlines()[2].endswith("Core path" if path in CORE else "Elective")
    for following in PATHS[PATHS.index(path) + 1 :][:1]:
        assert f"({following.name})" in cells[-1].source or path == CORE[-1]


@each_notebook
def test_what_is_true_only_in_jupyter_is_tagged_and_said_once(path):
    jupyter = r"Shift\+Enter|Ctrl\+|Run menu|slider|semicolon|[Rr]un (the|both|these) .*cell|%pip"
    for cell in all_cells(path):
        if cell.cell_type == "markdown" and re.search(jupyter, cell.source):
            assert "jupyter-only" in tags(cell), cell.source
    assert sum(cell.source.count("Run All Above") for cell in all_cells(path)) == 1


@each_notebook
def test_what_follows_a_prediction_is_tagged_as_its_answer(path):
    cells = all_cells(path)
    for at in [at for at, cell in enumerate(cells) if "Predict" in cell.source]:
        claims = (
            cell for cell in cells[at + 1 :] if "slow" in tags(cell) or "assert" in cell.source
        )
        assert "answer" in tags(next(claims))


@each_notebook
def test_a_picture_has_words(path):
    for cell in code_cells(path):
        has_picture = any("image/png" in output.get("data", {}) for output in cell.outputs)
        assert has_picture == ("alt" in cell.metadata), cell.source
        assert "draws" in tags(cell) or not has_picture


@pytest.mark.parametrize("path", [*PATHS, GALLERY], ids=lambda path: path.stem)
def test_a_link_names_a_file_and_lands_in_jupyter_as_on_github(path):
    """JupyterLab keeps a heading's capitals in its anchor, and GitHub does not."""
    text = path.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\(([\w./-]+)(?:#([^)]+))?\)", text):
        assert (path.parent / file).is_file()
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", (path.parent / file).read_text(encoding="utf-8"))
            assert anchor.islower()
            assert anchor in [heading.replace(" ", "-") for heading in headings], file


@each_notebook
def test_it_is_stored_small_and_with_its_outputs(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.outputs)
    for cell in code_cells(path, "interactive"):
        (output,) = cell.outputs
        assert ("image/png" if "interact(" in cell.source else "text/html") in output.data
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell.outputs)
    assert path.stat().st_size < 500_000
