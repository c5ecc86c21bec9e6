import ast
import csv
import io
import os
import select
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from tqdm import tqdm

from relpos import cli
from relpos.commands import mark, worker
from relpos.commands.notebook import Notebook
from relpos.course import CHECKS
from tests.commands.notebooks import write_notebook

TUTORIALS = Path(__file__).parents[2] / "tutorials"
ROW_OF = "def row_of(i, j, k):\n    return int(np.clip(j - i, -k, k)) + k\n"
CACHED_INDEX = """
def cached_index(n_q, n_k, k):
    return np.clip(np.arange(n_k) - np.arange(n_k - n_q, n_k)[:, None], -k, k) + k
"""
SPLIT_HEADS = "def split_heads(x, heads):\n    return x.reshape(len(x), heads, -1).swapaxes(0, 1)\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


@pytest.fixture
def marks(relpos_command, tmp_path, monkeypatch):
    """Mark some files in the test's folder, and return the CSV's rows."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status, _, progress = relpos_command("mark", *arguments)
        assert status == 0, progress
        assert "marking: 100%" in progress
        assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")  # for Excel
        with open("marks.csv", encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return run


def test_a_class_gets_a_row_for_each_file_and_a_column_for_each_exercise(marks, tmp_path):
    write_notebook(
        tmp_path / "class" / "Zoë 李" / "work.IPYNB",
        "import relpos\nslope = 0.5",
        "def cached_index(n_q, n_k, k):\n    return relpos.relative_index(n_q, n_k, k)",
        "def my_attention(*arrays):\n    raise NotImplementedError",
        "row_of = lambda i, j, k: j - i",
        "from relpos import sum_by_row as sum_by_row_with_one_hot",
        "def padding_mask(lengths, n)\n    pass",
        encoding="utf-8-sig",
    )
    write_notebook(tmp_path / "class" / ".ipynb_checkpoints" / "old.ipynb", ROW_OF)
    (tmp_path / "class" / "helpers.py").write_text(ROW_OF)
    (tmp_path / "class" / "export.py").write_text(f"!pip install x\nimport numpy as np\n{ROW_OF}")
    (tmp_path / "=1+1.ipynb").write_text('{"cells": [')
    zoe, export, broken = marks("class", "*.ipynb", "class/export.py")
    assert list(zoe.items())[:-1] == [
        ("file", str(Path("class/Zoë 李/work.IPYNB"))),
        ("row_of", "wrong"),
        ("my_attention", "not written"),
        ("sum_by_row_with_one_hot", "uses relpos"),
        ("cached_index", "uses relpos"),
        ("padding_mask", "wrong"),
    ]
    assert "cell 7 of work.IPYNB raised SyntaxError" in zoe["notes"]
    assert (export["row_of"], export["cached_index"]) == ("correct", "")
    assert "skipped a shell command" in export["notes"]
    assert (broken["file"], broken["row_of"]) == ("'=1+1.ipynb", "")
    assert "is not a Jupyter notebook" in broken["notes"]


def test_right_answers_are_right_however_they_are_handed_in(marks, tmp_path):
    (tmp_path / "ada").mkdir()
    (tmp_path / "ada" / "code.py").write_text("raise SystemExit")
    (tmp_path / "ada" / "helpers.py").write_text(f"import numpy as np\n{ROW_OF}")
    write_notebook(
        tmp_path / "ada" / "work.ipynb",
        "name = input('Your name? ')\nwhile True: pass",
        "from google.colab import drive\ndrive.mount('/content')\nimport asyncio, os",
        "%%writefile written\nx = 1",
        "def row_of(i, j, k):\n    return 0",
        "%run helpers.py",
        "if ON:\n    !echo > written\n    %pip install relpos\n    LAST = xp.int64(-1)",
        "ON = await asyncio.sleep(0, True)\nprint('✓')\nos._exit(0)",
        "if __name__ == '__main__':\n    import numpy as xp",
        "%%time\n" + SPLIT_HEADS.replace("-1", "LAST") + "train_for_an_hour()",
        f"%%capture\n{CACHED_INDEX}\ncached_index = cached_index(1, 2, 3)",
    )
    (row,) = marks("ada/work.ipynb")
    assert [row[name] for name in ("row_of", "cached_index", "split_heads")] == ["correct"] * 3
    assert not list(tmp_path.rglob("written"))


def test_calling_what_was_to_be_built_is_told_apart(marks, tmp_path):
    path = write_notebook(
        tmp_path / "ada.ipynb",
        "import relpos\nfrom relpos.vectorised import forward as helper",
        "def my_attention(*arrays):\n    return helper(*arrays)[0]",
        "def my_gradients(*x):\n    return relpos.backward(x[5], relpos.forward(*x[:5])[1])[:5]",
        "def my_rope(x, start):\n    return relpos.nn.rotate(x, start=start)",
    )
    assert list(marks(path)[0].values())[1:-1] == ["uses relpos"] * 3


def test_an_accident_costs_only_its_own_answer(marks, tmp_path):
    write_notebook(
        tmp_path / "ada.ipynb",
        "import os\nimport numpy as np",
        "def row_of(i, j, k):\n    while True: pass",
        "def pairs_per_row(n, k):\n    os._exit(3)",
        "def look_one_back(k, query):\n    return input()",
        CACHED_INDEX,
    )
    (row,) = marks("ada.ipynb", "--timeout", "2")
    assert list(row.values())[1:-1] == ["wrong", "wrong", "wrong", "correct"]
    assert "row_of: still running after 2 s" in row["notes"]
    assert "line 2 of cell 3 of ada.ipynb" in row["notes"]
    assert "pairs_per_row: the code ended Python" in row["notes"]


def test_a_line_that_never_lets_go_of_the_interpreter_is_stopped():
    job = partial(map, partial(pow, 9), [2, 9**9])
    assert worker.run_apart(job, 0.1, ipython=False) == ([81], worker.TOO_SLOW.format(0.1))


@posix_only
@pytest.mark.parametrize("ending", ["pass", "os._exit(0)", "9**9**9"])
def test_nothing_outlives_the_verdict_or_a_sigterm(tmp_path, ending):
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / "pool.py").write_text(f"""
import multiprocessing, os, time
pipe = open({str(pipe)!r}, "w", buffering=1)
pool = multiprocessing.get_context("fork").Pool(1)
pool.apply_async(time.sleep, [600])
pipe.write("started\\n")
{ending}
""")
    command = [sys.executable, "-m", "relpos", "check", f"{tmp_path / 'pool.py'}:f"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, pipe.open() as reader:
        assert reader.readline() == "started\n"
        if ending == "9**9**9":
            process.terminate()
        assert select.select([reader], [], [], 30)[0]  # the pipe ends with its last holder
        assert reader.read() == ""


@pytest.mark.parametrize(
    ("cells", "needed"),
    [
        (["a = 1\nb = 2", "def f(b):\n    return a + b", "print(f(a))\ncheck(f)"], [0, 2]),
        (
            ["t = {}", "for i in x: t[i] = 0", "t.update(y)", "fill(t)", "print(t)", "f = t"],
            [0, 1, 2, 3, 5],
        ),
        (["import np", "m = train()", "np.seterr(0)", "np.save(m)", "def f(): np"], [0, 2, 4]),
        (["import relpos", "relpos.nn.train()", "def f(): relpos.gather"], [0, 2]),
        (["import sys", "sys.path.append('..')", "from mine import *", "import other"], [0, 1, 2]),
        (["def start():\n    global K\n    K = 2", "start()", "def f(): K"], [0, 1, 2]),
        (["model = train()", "def f(): model", "def f(): pass"], [2]),
        (["def f(): pass", "first = f", "def f(): first"], [0, 1, 2]),
    ],
)
def test_only_what_a_function_needs_is_run(tmp_path, cells, needed):
    notebook = Notebook(write_notebook(tmp_path / "ada.ipynb", *cells), [])
    assert notebook.needed_for(["f"]) == [notebook.statements[at] for at in needed]


@pytest.mark.parametrize("path", sorted(TUTORIALS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_no_lesson_is_run_to_mark_its_exercises(path):
    needed = Notebook(path, []).needed_for(CHECKS)
    assert {type(s.node) for s in needed} <= {ast.FunctionDef, ast.Import, ast.ImportFrom}


def test_the_courses_solutions_are_correct_and_do_not_use_relpos(marks, tmp_path):
    solutions = [path.read_text("utf-8") for path in sorted(TUTORIALS.glob("solutions/*.py"))]
    (row,) = marks(write_notebook(tmp_path / "all.ipynb", *solutions))
    assert list(row.items())[1:-1] == [(name, "correct") for name in CHECKS]
    assert {name for names in mark.BUILT_BY.values() for name in names} <= set(CHECKS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent*.ipynb"], "no file absent*.ipynb"),
        (["ada.ipynb", "--timeout", "nan"], "above 0"),
        (["."], "no notebook in ."),
        (["--out", "ada.ipynb", "bob.ipynb"], "must not replace ada.ipynb"),
        (["\x1b[2J"], r"no file \x1b[2J"),
    ],
)
def test_bad_arguments_get_one_line(refusal, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in refusal("mark", *arguments)


def test_progress_bars_still_move_the_cursor():
    plain = cli._Plain(terminal := io.StringIO())
    with tqdm(total=1, desc="\x1b[2J", file=plain, position=1):
        pass
    assert "\r\\x1b[2J" in terminal.getvalue()
    assert "\x1b[A" in terminal.getvalue()
