import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import relpos
from relpos.diagnosis import head
from relpos.diagnosis.known_mistakes import BACKWARD, FORWARD, LAYER
from tests.diagnosis.student import student

MISTAKES = {name: it for name, it in (FORWARD | BACKWARD).items() if name != "unmasked-skew"}

# Pairs in which the second leaves nothing of the first to see.
HIDDEN_BY = {
    ("flipped-sign", "absolute-distance"),
    ("unclipped", "zero-beyond-window"),
    ("off-by-one-clip", "unclipped"),
    ("off-by-one-clip", "causal"),
    ("unscaled-position-term", "unscaled-scores"),
    ("unscaled-position-term", "missing-a-k"),
    ("table-on-query", "missing-a-k"),
    ("table-on-query", "table-on-query-too"),
    ("table-on-query-too", "missing-a-k"),
    ("tied-tables", "missing-a-v"),
    ("dropped-clipped-pairs", "overwritten-repeats"),  # the last pair of each row is a near one
    ("dropped-clipped-pairs", "unclipped"),
    ("dropped-clipped-pairs", "zero-beyond-window"),
    ("d-query-lacks-a-k", "table-on-query"),
    ("d-query-lacks-a-k", "missing-a-k"),
    ("d-weights-lack-a-v", "missing-a-v"),
    ("unscaled-d-a-k", "unscaled-position-term"),
    ("unscaled-d-a-k", "unscaled-scores"),
    ("unscaled-d-a-k", "missing-a-k"),
}
# Pairs that behave just like another pair.
TWINS = {
    ("absolute-distance", "causal"): ["flipped-sign", "causal"],
    ("causal", "dropped-clipped-pairs"): ["causal", "overwritten-repeats"],
}


def right(*arrays):
    return relpos.forward(*arrays)[0]


def right_gradients(*arrays):
    return relpos.backward(arrays[5], relpos.forward(*arrays[:5])[1])


@pytest.mark.parametrize(
    ("heading", "names"), [("forward", FORWARD), ("backward", BACKWARD), ("layer", LAYER)]
)
def test_the_docs_list_the_catalogue(heading, names):
    page = (Path(__file__).parents[2] / "docs/checking.md").read_text(encoding="utf-8")
    table = page.split(f"| {heading} | the mistake |")[1].split("\n\n")[0]
    first_column = "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE))
    assert re.findall("`(.*?)`", first_column) == list(names)


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_is_named_and_explained(name):
    report = relpos.diagnose(*student(name))
    assert not report
    assert report.mistakes == [name]
    assert MISTAKES[name] in str(report)
    assert (report.notes, len(str(report).splitlines()) < 12) == ([], True)  # and little else


@pytest.mark.parametrize("pair", list(combinations(MISTAKES, 2)), ids="+".join)
def test_any_two_that_can_be_told_apart_are(pair):
    visible = [a for a, b in (pair, pair[::-1]) if (a, b) not in HIDDEN_BY]
    assert relpos.diagnose(*student(*pair)).mistakes == TWINS.get(pair, visible)


@pytest.mark.parametrize("tables", [["a_k"], ["a_v"], ["a_k", "a_v"]], ids="+".join)
def test_repeats_overwritten_by_row_in_either_table(tables):
    def gradients(query, key, value, a_k, a_v, d_out):
        _, cache = relpos.forward(query, key, value, a_k, a_v, bias=np.zeros((len(key),) * 2))
        grads = relpos.backward(d_out, cache)._asdict()
        parts = {
            "a_k": (grads["bias"], query / np.sqrt(query.shape[1])),
            "a_v": (cache.weights, d_out),
        }
        for table in tables:
            by_row = np.zeros((len(query), len(a_k)))
            by_row[np.arange(len(query))[:, None], cache.index] += parts[table][0]
            grads[table] = by_row.T @ parts[table][1]
        return grads

    assert relpos.diagnose(right, gradients).mistakes == ["overwritten-repeats"]


def test_repeats_overwritten_in_the_forward_pass():
    def attention(query, key, value, a_k, a_v):
        out, cache = relpos.forward(query, key, value, a_k)
        by_row = np.zeros((len(query), len(a_v)))
        by_row[np.arange(len(query))[:, None], cache.index] += cache.weights
        return out + by_row @ a_v

    assert relpos.diagnose(attention).mistakes == ["overwritten-repeats"]


def in_float32(function):
    return lambda *arrays: function(*(array.astype(np.float32) for array in arrays))


def vandal(*arrays):
    out = right(*arrays)
    for array in arrays:
        array[...] = 0
    return out


def equal_widths_only(query, key, value, a_k, a_v):
    return right(query, key, value, a_k, a_v) + 0 * query


@pytest.mark.parametrize(
    ("functions", "note"),
    [
        ((right, right_gradients), "last keys, works"),
        (student(), "last keys, gives a wrong output"),
        ((in_float32(right), in_float32(right_gradients)), "d_k != d_v works"),
        ((vandal,), "k = 0 works"),
        ((equal_widths_only,), "d_k != d_v is not supported"),
    ],
)
def test_no_false_alarm(functions, note):
    report = relpos.diagnose(*functions)
    assert report, report
    assert report.mistakes == []
    assert note in "\n".join(report.notes)
    assert str(report).startswith("attention: correct")


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_are_named_in_float32_too(name):
    assert relpos.diagnose(*map(in_float32, student(name))).mistakes == [name]


@pytest.mark.parametrize(
    ("unknown", "stage", "fact"),
    [
        (lambda *arrays: 1.0002 * right(*arrays), "mixing", "1.0002"),
        (lambda *arrays: relpos.forward(*arrays, query_start=1)[0], "position", "row of a_k"),
        (lambda q, k, v, a_k, a_v: right(q, k, v, a_k[::-1], a_v), "position", "row of a_k"),
    ],
)
def test_an_unknown_mistake_is_shown_but_not_named(unknown, stage, fact):
    report = relpos.diagnose(unknown)
    assert (report.ok, report.mistakes, report.stage) == (False, [], stage)
    assert stage in str(report)
    assert fact in report.findings[0].splitlines()[0]


@pytest.mark.parametrize(("factor", "verdict"), [(2, "correct for your attention"), (1, "wrong")])
def test_gradients_are_judged_against_an_unknown_forward_pass(factor, verdict):
    report = relpos.diagnose(
        lambda *a: 2 * right(*a), lambda *a: [factor * g for g in right_gradients(*a)[:5]]
    )
    assert f"gradients: {verdict}" in str(report)


def test_right_gradients_do_not_match_a_wrong_forward_pass():
    report = relpos.diagnose(student("flipped-sign")[0], right_gradients)
    assert report.mistakes == ["flipped-sign"]
    assert "do not match yours" in str(report)


def test_a_forward_mistake_made_only_in_the_gradients():
    assert "gradients: flipped-sign" in str(relpos.diagnose(right, student("flipped-sign")[1]))


@pytest.mark.parametrize("module", [relpos, relpos.loops, relpos.vectorised])
def test_a_forward_and_a_backward_pass_are_taken_as_they_are(module, monkeypatch):
    monkeypatch.setattr(head, "LONG", 40)  # for the sake of the loops
    assert relpos.diagnose(module.forward, module.backward)
    assert relpos.diagnose(right, lambda *a: module.backward(a[5], module.forward(*a[:5])[1]))
    wrong = relpos.diagnose(module.forward, lambda d_out, cache: module.backward(2 * d_out, cache))
    assert "each of the five is 2 times what it should be" in str(wrong)


def unfinished(*arrays):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ((unfinished,), "attention: not written yet"),
        ((lambda *a: None,), "returned nothing"),
        ((lambda *a: a[0] @ a[0].T * ...,), "not written yet"),
        ((right, unfinished), "gradients: not written yet"),
        ((unfinished, right_gradients), "not judged until attention runs"),
        ((lambda *a: {}["x"],), "raised KeyError"),
        ((lambda *a: 1 / 0,), "raised ZeroDivisionError"),
        ((lambda query: query,), "raised TypeError"),
        ((lambda *a: a[0] * np.nan,), "holds NaN"),
        ((lambda *a: right(*a)[None],), "has shape (1, 6, 4), where (6, 4) is expected"),
        ((lambda *a: "out",), "is a str"),
        ((right, relpos.backward), "needs a forward pass that returns out, cache"),
        ((right, lambda *a: a[:3]), "five gradients"),
    ],
)
def test_a_broken_function_gets_a_helpful_report(functions, message):
    report = relpos.diagnose(*functions)
    assert (report.ok, report.mistakes) == (False, [])
    assert message in str(report)
