import csv
import io
import os
import select
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from tqdm import tqdm

from relpos import cli
from relpos.commands import submissions
from relpos.course import CHECKS
from tests.commands.notebooks import write_notebook

TUTORIALS = Path(__file__).parents[2] / "tutorials"
CHECK = "from relpos.course import check\n"
ROW_OF = "def row_of(i, j, k):\n    return max(-k, min(k, j - i)) + k\n"
FLIPPED = ROW_OF.replace("j - i", "i - j")
WITH_HELPER = "def row_of(i, j, k):\n    return clip(j - i, k) + k\n"
CLIP = "def clip(x, k):\n    return max(-k, min(k, x))\n"
CACHED_INDEX = """import numpy as np
def cached_index(n_q, n_k, k):
    return np.clip(np.arange(n_k) - np.arange(n_k - n_q, n_k)[:, None], -k, k) + k
"""
UNWRITTEN = "def pairs_per_row(n, k):\n    raise NotImplementedError\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


@pytest.fixture
def marks(relpos_command, tmp_path, monkeypatch):
    """Mark some files in the test's folder. Return each file's cells, without the empty ones."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status, _, progress = relpos_command("mark", *arguments)
        assert status == 0, progress
        assert "marking: 100%" in progress
        assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")  # for Excel
        with open("marks.csv", encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return {
            Path(row.pop("file")).as_posix(): {name: cell for name, cell in row.items() if cell}
            for row in rows
        }

    return run


@pytest.fixture
def row(marks, tmp_path):
    """Mark one notebook of these cells."""

    def run(*cells, timeout=30):
        write_notebook(tmp_path / "ada.ipynb", *cells)
        return marks("ada.ipynb", "--timeout", timeout)["ada.ipynb"]

    return run


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def test_each_mark_comes_with_the_finding_of_check(row):
    found = row(
        FLIPPED,
        UNWRITTEN + "    return 0",
        "import relpos\nslope = 0.5",
        "def cached_index(n_q, n_k, k):\n    return relpos.relative_index(n_q, n_k, k)",
        "def padding_mask(lengths, n)\n    pass",
    )
    notes = found.pop("notes")
    assert list(found.items()) == [
        ("row_of", "wrong"),
        ("pairs_per_row", "not written"),
        ("cached_index", "uses relpos"),
        ("padding_mask", "wrong"),
    ]
    assert "row_of: Hint: That uses i - j" in notes
    assert "pairs_per_row: " in notes
    assert "cell 6 of ada.ipynb raised SyntaxError" in notes


HABITS = {
    "helper defined again": [CLIP + WITH_HELPER, "def clip(x, k):\n    return 0"],
    "helper below": [WITH_HELPER, CLIP],
    "helper in a slow cell": ["# slow\n" + CLIP, WITH_HELPER],
    "not in colab": ["import sys\nassert 'google.colab' not in sys.modules\n" + ROW_OF],
    "answer in a slow cell": [CLIP, "# slow\n" + WITH_HELPER],
    "helper by writefile": ["%%writefile mine.py\n" + CLIP, "from mine import *", WITH_HELPER],
    "second name": ["T = [[0]]\nfor r in T:\n    r[0] = 1", ROW_OF.replace("+ k", "+ k * T[0][0]")],
    "mistake on purpose": [CHECK + ROW_OF + "check(row_of)\n" + FLIPPED + "check(row_of)"],
    "magics": ["%matplotlib inline\n" + CLIP, "%%time\n" + WITH_HELPER],
    "colab": ["from google.colab import drive\ndrive.mount('/content')\n" + ROW_OF],
    "await and reset": ["import asyncio\nawait asyncio.sleep(0)\n" + ROW_OF, "%reset -f"],
}


@pytest.mark.parametrize("habit", HABITS)
def test_the_mark_is_the_one_that_the_student_saw(row, habit):
    assert row(*HABITS[habit]) == {"row_of": "correct"}


@pytest.mark.parametrize("cell", ["assert False\n" + ROW_OF, ROW_OF + "row_of = row_of(1, 2, 3)"])
def test_an_answer_that_the_student_could_not_check_is_wrong(row, cell):
    assert row(cell)["row_of"] == "wrong"


def test_what_is_skipped(row, tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')"
    shell = f"echo > {tmp_path / 'ran'}"
    cells = ["# slow\n" + touch, "!" + shell, "%%bash\n" + shell]
    found = row(*cells, "%conda --version\nfiles = !ls\n" + ROW_OF, touch)
    notes = [f"skipped a shell command or an install in cell {n} of ada.ipynb" for n in (3, 4, 5)]
    assert found == {"row_of": "correct", "notes": "; ".join(notes)}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_notebook_that_an_editor_saved(marks, tmp_path, encoding):
    answer = "# L’été dernier, Zoé a écrit ça.\n" + ROW_OF.replace("j", "clé")
    write_notebook(tmp_path / "ada.ipynb", answer, encoding=encoding)
    assert marks("ada.ipynb")["ada.ipynb"] == {"row_of": "correct"}


def test_a_misspelt_name_runs_no_slow_cell(row, tmp_path):
    assert row(f"# slow\nopen({str(tmp_path / 'ran')!r}, 'w')", WITH_HELPER)["row_of"] == "wrong"
    assert not (tmp_path / "ran").exists()


def test_everything_that_was_handed_in_gets_a_row(marks, tmp_path):
    folder = tmp_path / "class"
    work = write_notebook(folder / "Zoë 李" / "w.IPYNB", "from mine import *", WITH_HELPER)
    (work.parent / "mine.py").write_text(CLIP)
    (work.parent / "__init__.py").touch()
    (work.parent / "code.py").write_text("raise SystemExit")
    write_notebook(work.parent / ".ipynb_checkpoints" / "old.ipynb", ROW_OF)
    files = {"a\\w.ipynb": work.read_bytes(), "a/mine.py": CLIP, "__MACOSX/w.py": "", "b.zip": ""}
    (folder / "bob").mkdir()
    write_zip(folder / "bob" / "work.zip", files)
    (folder / "colab.py").write_text(f'"""$\\underbrace x$"""\n{ROW_OF}')
    (folder / "empty").mkdir()
    (folder / "essay.pdf").write_text("%PDF")
    (folder / "plain.py").write_text(f"# é\n!pip install x\n1 / 0\n{ROW_OF}", "utf-16")
    (folder / "vs code.py").write_text(f"# %%\ndef f(:\n# %%\n{ROW_OF}")
    (tmp_path / "=1+1.ipynb").write_text('{"cells": [')

    rows = marks("class", "*.ipynb", "class/plain.py")
    assert {name: row.get("row_of") for name, row in rows.items()} == {
        "class/Zoë 李/w.IPYNB": "correct",
        "class/bob/work.zip/a/w.ipynb": "correct",
        "class/bob/work.zip/b.zip": None,
        "class/colab.py": None,
        "class/empty": None,
        "class/essay.pdf": None,
        "class/plain.py": "correct",
        "class/vs code.py": "correct",
        "'=1+1.ipynb": None,
    }
    assert all(rows.values())
    assert "ask for the notebook" in rows["class/colab.py"]["notes"]
    assert "is not a Jupyter notebook" in rows["'=1+1.ipynb"]["notes"]


def test_a_bad_zip_gets_a_note(marks, tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "MOST_MEGABYTES", 1)
    monkeypatch.setattr(submissions, "MOST_FILES", 2)
    cases = {
        "large": ({"data": bytes(10**6)}, "too large"),
        "many": ({"a": "", "b": ""}, "too large"),
        "up": ({"../x": ""}, "points outside"),
        "root": ({str(tmp_path / "x"): ""}, "points outside"),
        "drive": ({"C:\\x": ""}, "points outside"),
    }
    for name, (files, _) in cases.items():
        write_zip(tmp_path / f"{name}.zip", {"work.py": ROW_OF, **files})
    (tmp_path / "cut.zip").write_bytes(b"PK")
    rows = marks(".")
    assert "not a zip file" in rows["cut.zip"]["notes"]
    for name, (_, note) in cases.items():
        assert list(rows[f"{name}.zip"]) == ["notes"]
        assert note in rows[f"{name}.zip"]["notes"]


def test_a_damaged_file_in_a_zip_costs_only_itself(marks, tmp_path):
    write_zip(path := tmp_path / "ada.zip", {"a.py": FLIPPED, "b.py": ROW_OF})
    path.write_bytes(path.read_bytes().replace(b"i - j", b"j - i"))
    damaged, whole = marks("ada.zip").values()
    assert (list(damaged), whole) == (["notes"], {"row_of": "correct"})


def test_a_submission_sees_and_touches_only_itself(marks, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # as `python -m relpos` does
    (tmp_path / "solution.py").write_text(ROW_OF)
    tidy = "import glob, os\nfor name in glob.glob('*'):\n    os.remove(name)"
    cells = ["from solution import row_of", "open('solution.py', 'w')", tidy, UNWRITTEN]
    write_notebook(tmp_path / "ada.ipynb", *cells)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "row_of" not in marks(".")["ada.ipynb"]
    assert {path: path.read_bytes() for path in before} == before


def test_marking_again_keeps_the_lecturers_edits(marks, tmp_path):
    (tmp_path / "essay.pdf").touch()
    for edit in ("first", "second"):
        (tmp_path / "marks.csv").write_text(edit)
        assert list(marks(".")) == ["essay.pdf"]
    assert sorted(path.read_text() for path in tmp_path.glob("previous/*")) == ["first", "second"]


@posix_only
def test_an_accident_costs_only_itself(row):
    found = row(
        CHECK + "import os",
        CLIP + "while True: pass",
        "def pairs_per_row(n, k):\n    while True: pass\ncheck(pairs_per_row)",
        "def look_one_back(k, query):\n    os._exit(3)",
        "def padding_mask(lengths, n):\n    return input()",
        WITH_HELPER,
        CACHED_INDEX + "check(cached_index)\nos._exit(0)",
        timeout=1,
    )
    notes = found.pop("notes")
    assert [name for name in found if found[name] == "correct"] == ["row_of", "cached_index"]
    assert list(found.values()).count("wrong") == 3
    assert "cell 3 of ada.ipynb still running after 1 s" in notes
    assert "an endless loop? at line 2 of cell 4 of ada.ipynb" in notes
    assert "look_one_back: the code ended Python itself, with status 3" in notes


def test_a_cell_that_cannot_be_interrupted_costs_only_itself(row):
    found = row("sum(range(10**15))", ROW_OF, timeout=1)
    assert (found["row_of"], "still running after 1 s" in found["notes"]) == ("correct", True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the guard")
@pytest.mark.parametrize(
    ("ending", "stop"),
    [
        ("pass", None),
        ("os._exit(0)", None),
        ("sum(range(10**15))", "SIGINT"),
        ("sum(range(10**15))", "SIGKILL"),
    ],
)
def test_nothing_outlives_the_command(tmp_path, ending, stop):
    os.mkfifo(pipe := tmp_path / "pipe")
    (scratch := tmp_path / "scratch").mkdir()
    cell = f"""import os, subprocess
pipe = open({str(pipe)!r}, "w")
subprocess.run("sleep 600 & echo started", shell=True, stdout=pipe, start_new_session=True)
{ending}"""
    path = write_notebook(tmp_path / "ada.ipynb", cell, ROW_OF)
    command = [sys.executable, "-m", "relpos", "mark", path, "--out", tmp_path / "marks.csv"]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=env) as process, pipe.open() as reader:
        assert reader.readline() == "started\n"
        if stop:
            process.send_signal(signal.Signals[stop])
        assert select.select([reader], [], [], 25)[0]  # the pipe ends with its last holder
        assert reader.read() == ""
    assert (tmp_path / "marks.csv").exists() == (stop is None)
    deadline = time.monotonic() + 25
    while any(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(scratch.iterdir())


def test_the_courses_solutions_are_correct(row):
    solutions = [path.read_text("utf-8") for path in sorted(TUTORIALS.glob("solutions/*.py"))]
    assert list(row(*solutions).items()) == [(name, "correct") for name in CHECKS]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent*.ipynb"], "no file absent*.ipynb"),
        (["a.csv", "--timeout", "nan"], "above 0"),
        (["empty"], "no notebook in empty"),
        (["a.csv", "--out", "gradebook.xlsx"], "must end in .csv"),
        (["a.csv", "--out", "a.csv"], "one of the inputs"),
        (["\x1b[2J"], r"no file \x1b[2J"),
    ],
)
def test_bad_arguments_get_one_line(refusal, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.csv").touch()
    assert message in refusal("mark", *arguments)


def test_progress_bars_still_move_the_cursor():
    plain = cli._Plain(terminal := io.StringIO())
    with tqdm(total=1, desc="\x1b[2J", file=plain, position=1):
        pass
    assert "\r\\x1b[2J" in terminal.getvalue()
    assert "\x1b[A" in terminal.getvalue()
