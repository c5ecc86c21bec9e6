"""Every notebook runs, in any folder and any order of cells; only the solutions pass its checks."""

import ast
import re
import runpy
from collections import Counter
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from relpos.course import CHECKS

TUTORIALS = Path(__file__).parents[1] / "tutorials"
PATHS = sorted(TUTORIALS.glob("*.ipynb"))
CORE = PATHS[:7]
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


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


def code_cells(path, tag=None):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    return [cell for cell in cells if tag is None or tag in cell.metadata.get("tags", [])]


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
def test_it_runs_and_only_the_solutions_pass(path, execute, request):
    if request.node.get_closest_marker("peers"):
        request.getfixturevalue("public_models")
    notebook, names = nbformat.read(path, as_version=4), exercise_names(path)
    assert len(names) >= 2
    sources = [
        *(f"assert not check({name})" for name in names),
        (TUTORIALS / "solutions" / f"{path.stem}.py").read_text(encoding="utf-8"),
        *(f"assert check({name}), check({name})" for name in names),
    ]
    notebook.cells += [nbformat.v4.new_code_cell(source) for source in sources]
    execute(notebook)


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
    cells = nbformat.read(path, as_version=4).cells
    assert "(README.md)" in cells[0].source
    assert "arxiv.org/abs/1803.02155" in cells[0].source
    assert f"({path.name})" in (TUTORIALS / "README.md").read_text(encoding="utf-8")
    for cell in cells:
        pictures = re.findall(r"!\[.*?\]\((.*?)\)", cell.source)
        assert pictures == [f"attachment:{name}" for name in cell.get("attachments", {})]


@each_notebook
def test_its_top_says_which_path_it_is_on_and_how_to_run_it(path):
    cells = nbformat.read(path, as_version=4).cells
    assert cells[0].source.startswith(f"# {PATHS.index(path) + 1}. ")
    assert cells[0].source.splitlines()[2].endswith("Core path" if path in CORE else "Elective")
    assert "Run All Above" in cells[0].source
    assert not any(re.search("Run the next cell(?!, after those)", cell.source) for cell in cells)
    for following in PATHS[PATHS.index(path) + 1 :][:1]:
        assert f"({following.name})" in cells[-1].source or path == CORE[-1]


@each_notebook
def test_a_link_names_a_file_and_lands_in_jupyter_as_on_github(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    for file, anchor in re.findall(r"\]\(([\w./-]+)(?:#([^)]+))?\)", text):
        page = (TUTORIALS / file).read_text(encoding="utf-8")
        if anchor:
            assert anchor.islower()
            assert re.search(f"^#+ {anchor}$", page, re.MULTILINE), (file, anchor)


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
