import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos.attention import pairwise
from relpos.cli import main
from relpos.commands.notebooks import run_notebook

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
    print("talking")
    return relpos.forward(*arrays, causal=True)[0]

def leaves(*arrays):
    sys.exit()

def vanishes(*arrays):
    os._exit(0)

def endless(*arrays):
    while True: pass

print("loaded")
if __name__ == "__main__":
    raise SystemExit("not to be run")
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "neighbour.py").write_text("ORDER = slice(None, None, -1)")
    (tmp_path / "broken.py").write_text("def f(:")
    (tmp_path / "raises.py").write_text("import numpy as np\nnp.zeros(3).reshape(2)")
    (tmp_path / "broken.ipynb").write_text("[]")
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def test_the_library_passes_its_own_check(relpos_command):
    status, out, _ = relpos_command("check")
    assert status == 0
    assert "All checks passed" in out


def test_the_check_fails_on_a_planted_bug(relpos_command, monkeypatch):
    right = pairwise.look_up_backward
    monkeypatch.setattr(pairwise, "look_up_backward", lambda *given: 1.0001 * right(*given))
    status, out, _ = relpos_command("check")
    assert status == 1
    assert "pairwise:" in out


def test_a_users_file_is_diagnosed(relpos_command, mine):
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
        (["--intended", "causal", "mine.py:causal"], "FILE.py:FUNCTION before them"),
        (["mine.py:causal", "--timeout", "0"], "above 0"),
        ([""], "empty"),
        (["--nonsense"], "unrecognized"),
    ],
)
def test_a_bad_target_gets_one_line(refusal, mine, monkeypatch, arguments, message):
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
        (["mine.py:vanishes"], 1, "no verdict: the code ended Python"),
        (["mine.py:endless", "--timeout", "2"], 1, "in endless: while True"),
    ],
)
def test_the_status_is_0_only_for_a_pass(
    relpos_command, mine, monkeypatch, arguments, status, message
):
    monkeypatch.chdir(mine.parent)
    result, out, _ = relpos_command("check", *arguments)
    assert (result, message in out) == (status, True), out


def test_json_is_one_line_whatever_the_file_prints_or_lacks(mine, capfd):
    assert main(["check", f"{mine}:flipped", "--json"]) == 1
    assert main(["check", f"{mine}:absent", "--json"]) == 2
    flipped, absent = map(json.loads, capfd.readouterr().out.splitlines())
    assert (flipped["ok"], flipped["mistakes"], flipped["stage"]) == (
        False,
        ["flipped-sign"],
        "position",
    )
    assert (absent["target"], absent["ok"]) == (f"{mine}:absent", False)


def test_a_notebook_is_run_cell_by_cell(relpos_command, tmp_path):
    nbformat = pytest.importorskip("nbformat")
    sources = [
        "%matplotlib inline\n!pip list\nimport relpos",
        "another_exercise()",
        "def right(*arrays):\n    return relpos.forward(*arrays)[0]",
        "def wrong(query, *rest):\n    return query[0.5]",
    ]
    cells = [nbformat.v4.new_markdown_cell("Ada"), *map(nbformat.v4.new_code_cell, sources)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path := tmp_path / "ada.ipynb")
    status, out, _ = relpos_command("check", f"{path}:right")
    assert (status, "cell 3 of ada.ipynb raised NameError" in out) == (0, True)
    status, out, _ = relpos_command("check", f"{path}:wrong")
    assert (status, "line 2 of cell 5 of ada.ipynb, in wrong: return" in out) == (1, True)


def test_ipythons_syntax_costs_no_cell_and_no_line_number(tmp_path):
    nbformat = pytest.importorskip("nbformat")
    sources = [
        "%time import math\nthree = %time 1 + 2\ndisplay(three)",
        "%%bash\nexit 1",
        "%%writefile other.py\nthree = 4",
        "\nmath.sqrt?\nfiles = !ls\n!./setup.sh\ndef f():\n    return math.sqrt(three + 6)",
        "%%time\ndef g():\n    pass",
    ]
    cells = list(map(nbformat.v4.new_code_cell, sources))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path := tmp_path / "ada.ipynb")
    names, notes = run_notebook(path)
    assert (notes, names["f"]()) == ([], 3)
    assert [names[name].__code__.co_firstlineno for name in "fg"] == [5, 2]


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
