import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos.attention import pairwise

MINE = """
import relpos
from neighbour import ORDER

def attention(query, key, value, a_k, a_v):
    return relpos.forward(query, key, value, a_k, a_v)[0]

def flipped(query, key, value, a_k, a_v):
    return attention(query, key, value, a_k[ORDER], a_v[ORDER])

def gradients(*arrays):
    return relpos.backward(arrays[5], relpos.forward(*arrays[:5])[1])

if __name__ == "__main__":
    raise SystemExit("not to be run")
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "neighbour.py").write_text("ORDER = slice(None, None, -1)")
    (tmp_path / "broken.py").write_text("def f(:")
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
        (["--gradients", "mine.py:gradients"], "also needs"),
        (["--nonsense"], "unrecognized"),
    ],
)
def test_a_bad_target_gets_one_line(refusal, mine, monkeypatch, arguments, message):
    monkeypatch.chdir(mine.parent)
    assert message in refusal("check", *arguments)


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
