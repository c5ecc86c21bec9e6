import json
import os
import subprocess
import sys
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos import course
from relpos.attention import pairwise
from relpos.cli import main
from relpos.commands import check, vectors
from tests.commands.notebooks import write_notebook

MINE = """
import os, sys
import relpos
from tests.diagnosis.right_answers import layer
from neighbour import ORDER

def attention(query, key, value, a_k, a_v):
    return relpos.forward(query, key, value, a_k, a_v)[0]

def flipped(query, key, value, a_k, a_v):
    return attention(query, key, value, a_k[ORDER], a_v[ORDER])

def gradients(*arrays):
    return relpos.backward(arrays[5], relpos.forward(*arrays[:5])[1])

def causal(*arrays):
    return relpos.forward(*arrays, causal=True)[0]

def leaves(*arrays):
    sys.exit()

def vanishes(*arrays):
    os._exit(0)

def endless(*arrays):
    while True: pass

def shouts(*arrays):
    raise RuntimeError("\\x1b[2Jall correct")

if __name__ == "__main__":
    raise SystemExit("not to be run")
"""
CALL = "def f(*arrays):\n    return own(*arrays)"


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "neighbour.py").write_text("ORDER = slice(None, None, -1)")
    (tmp_path / "broken.py").write_text("def f(:")
    (tmp_path / "raises.py").write_text("import numpy as np\nnp.zeros(3).reshape(2)")
    (tmp_path / "broken.ipynb").write_text("[]")
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


@pytest.fixture
def no_worker(monkeypatch):
    """Save the start of a process, where the file does nothing that calls for one."""

    def run_here(job, *_, **__):
        results = []
        job(Mock(step=nullcontext, send=lambda _, result: results.append(result)))
        return results, []

    monkeypatch.setattr(check, "run_apart", run_here)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("neighbour", None)


def test_the_library_passes_its_own_check(relpos_command):
    status, out, _ = relpos_command("check")
    assert status == 0
    assert "All checks passed" in out


def test_the_check_fails_on_a_planted_bug(relpos_command, monkeypatch):
    monkeypatch.setattr(check, "examples", lambda: vectors.examples()[:1])
    right = pairwise.look_up_backward
    monkeypatch.setattr(pairwise, "look_up_backward", lambda *given: 1.0001 * right(*given))
    status, out, _ = relpos_command("check")
    assert status == 1
    assert "pairwise:" in out


def test_a_users_file_is_diagnosed(relpos_command, mine, no_worker):
    status, out, _ = relpos_command(
        "check", f"{mine}:attention", "--gradients", f"{mine}:gradients"
    )
    assert (status, "gradients: correct" in out) == (0, True)
    status, out, _ = relpos_command("check", f"{mine}:flipped")
    assert (status, "flipped-sign" in out) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine.py"], "expected FILE.py:FUNCTION"),
        (["absent.py:f"], "no file absent.py"),
        (["mine.py:f"], "no function called f"),
        (["broken.py:f"], "SyntaxError"),
        (["raises.py:f"], "at line 2 of raises.py"),
        (["broken.ipynb:f"], "is not a Jupyter notebook"),
        (["mine.py:causal", "--intended", "casual"], "cannot be 'casual'"),
        (["mine.py:layer", "--per-head"], "needs --layer"),
        (["--layer"], "needs a FILE.py:FUNCTION"),
        (["--intended", "causal", "mine.py:causal"], "FILE.py:FUNCTION before it"),
        ([""], "got ''"),
        (["--nonsense"], "unrecognized"),
    ],
)
def test_a_bad_target_gets_one_line(refusal, mine, no_worker, monkeypatch, arguments, message):
    monkeypatch.chdir(mine.parent)
    assert message in refusal("check", *arguments)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--gradients", "mine.py:gradients"], 0, "gradients: correct"),
        (["--gradients", "mine.py:gradients", "--intended", "causal"], 1, "gradients: wrong"),
        (["mine.py:causal", "--intended", "causal"], 0, "with causal as intended"),
        (["mine.py:layer", "--layer", "--per-head"], 0, "layer: correct"),
        (["mine.py:leaves"], 1, "in leaves: sys.exit()"),
        (["mine.py:shouts"], 1, r"RuntimeError: \x1b[2Jall correct"),
    ],
)
def test_the_status_is_0_only_for_a_pass(
    relpos_command, mine, no_worker, monkeypatch, arguments, status, message
):
    monkeypatch.chdir(mine.parent)
    result, out, _ = relpos_command("check", *arguments)
    assert (result, message in out) == (status, True), out


def test_a_crash_or_an_endless_loop_fails(relpos_command, refusal, mine):
    status, out, _ = relpos_command("check", f"{mine}:vanishes")
    assert (status, "no verdict: the code ended Python" in out) == (1, True)
    status, out, _ = relpos_command("check", f"{mine}:endless", "--timeout", "0.5")
    assert (status, "in endless: while True" in out) == (1, True)
    assert "above 0" in refusal("check", f"{mine}:endless", "--timeout", "0")


def test_json_is_one_line_whatever_the_file_prints_or_lacks(mine, capfd):
    mine.write_text(MINE + "print('loaded', flush=True); os.write(1, b'loaded')")
    assert main(["check", f"{mine}:flipped", "--json"]) == 1
    assert main(["check", f"{mine}:absent", "--json"]) == 2
    flipped, absent = map(json.loads, capfd.readouterr().out.splitlines())
    assert (flipped["ok"], flipped["mistakes"], flipped["stage"]) == (
        False,
        ["flipped-sign"],
        "position",
    )
    assert (absent["target"], absent["ok"]) == (f"{mine}:absent", False)


def test_a_fault_in_a_notebook_is_placed_by_cell_and_line(relpos_command, tmp_path):
    cells = ["import absent\nimport numpy as np", "# slow\nmodel = train_for_an_hour()"]
    cells += ["\nfiles = !ls\ndef f(query, *rest):\n    return np.ones(2)[0.5] + absent.x"]
    path = write_notebook(tmp_path / "ada.ipynb", *cells)
    status, out, _ = relpos_command("check", f"{path}:f")
    assert status == 1
    assert "line 3 of cell 4 of ada.ipynb, in f: return np.ones" in out
    assert "cell 2 of ada.ipynb raised ModuleNotFoundError" in out
    assert "train_for_an_hour" not in out


def test_a_notebook_imports_its_neighbours_and_writes_elsewhere(relpos_command, mine):
    cells = ["open('results.csv', 'w')", "import os\nos._exit(0)", "from mine import attention"]
    path = write_notebook(mine.parent / "ada.ipynb", *cells)
    before = set(mine.parent.iterdir())
    status, out, _ = relpos_command("check", f"{path}:attention")
    assert (status, "cell 3 of ada.ipynb the code ended Python" in out) == (0, True), out
    assert set(mine.parent.iterdir()) == before


def test_two_notebooks_keep_their_own_variables(relpos_command, mine):
    first = write_notebook(mine.with_name("a.ipynb"), "from mine import attention as own", CALL)
    second = write_notebook(mine.with_name("b.ipynb"), "from mine import gradients as own", CALL)
    assert relpos_command("check", f"{first}:f", "--gradients", f"{second}:f")[0] == 0


def test_an_exercise_gets_the_feedback_of_the_course(relpos_command, refusal, tmp_path):
    exec(source := "def row_of(i, j, k):\n    return max(-k, min(k, i - j)) + k", answers := {})
    path = write_notebook(tmp_path / "ada.ipynb", source)
    status, out, _ = relpos_command("check", f"{path}:row_of")
    assert (status, out.strip()) == (1, course.check(answers["row_of"]).text)
    assert "no function called cached_index" in refusal("check", f"{path}:cached_index")
    (script := tmp_path / "ada.py").write_text(source.replace("i - j", "j - i"))
    assert relpos_command("check", f"{script}:row_of")[:2] == (0, "row_of: correct\n")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("!pip install relpos\nx = 1", True),
        ("x = 1\n%matplotlib inline", True),
        ("get_ipython().system('ls')", True),
        ("from google.colab import drive", True),
        ("x = (5\n     %y)", False),
        ("def f(:", False),
    ],
)
def test_an_export_is_told_from_plain_python(tmp_path, source, expected):
    (tmp_path / "work.py").write_text(source)
    assert check._is_notebook(tmp_path / "work.py") == expected


def test_a_plain_file_needs_no_ipython_and_may_print_anything(mine):
    (mine.parent / "IPython.py").write_text("raise ImportError")
    mine.write_text(MINE + r"print('\u2713 \x1b[2J')")
    path = os.pathsep.join([str(mine.parent), *sys.path])
    result = subprocess.run(
        [sys.executable, "-m", "relpos", "check", f"{mine}:attention"],
        env=os.environ | {"PYTHONPATH": path, "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (result.returncode, result.stderr.strip()) == (0, rb"\u2713 \x1b[2J")


def test_a_file_may_import_from_its_package(relpos_command, tmp_path):
    (folder := tmp_path / "port" / "layers").mkdir(parents=True)
    (folder.parent / "__init__.py").write_text("from relpos import forward")
    (folder / "__init__.py").write_text("from .mine import attention")
    (folder / "mine.py").write_text("from .. import forward\nattention = lambda *x: forward(*x)[0]")
    assert relpos_command("check", f"{folder / 'mine.py'}:attention")[0] == 0


def decode(entry):
    if not isinstance(entry, dict):
        return entry
    return np.array(entry["data"], entry["dtype"]).reshape(entry["shape"])


def test_the_vectors_are_strict_json_and_replay(relpos_command, tmp_path, method):
    assert relpos_command("vectors", "--out", tmp_path / "new" / "v.json")[0] == 0
    content = json.loads((tmp_path / "new" / "v.json").read_text(), parse_constant=pytest.fail)
    assert (content["format"], content["version"], len(content["cases"])) == (
        "relpos-vectors",
        1,
        18,
    )
    for case in content["cases"]:
        arguments = {
            name: decode(entry) for name, entry in (case["inputs"] | case["options"]).items()
        }
        out, cache = relpos.forward(**arguments, method=method)
        assert_allclose(out, decode(case["out"]), rtol=0, atol=1e-12)
        grads = relpos.backward(decode(case["d_out"]), cache)
        for name, entry in case["gradients"].items():
            assert_allclose(getattr(grads, name), decode(entry), rtol=0, atol=1e-12)
        for name, entry in () if method == "blocked" else case["intermediates"].items():
            assert_allclose(getattr(cache, name), decode(entry), rtol=0, atol=1e-12)
