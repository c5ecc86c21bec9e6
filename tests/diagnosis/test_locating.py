"""When no mistake in the catalogue fits, the report says where the function goes wrong."""

import re
import sys

import numpy as np
import pytest

import relpos
from tests.diagnosis.right_answers import arrays, gradients, loops, slipped


def test_the_answers_are_right_before_they_slip():
    for attention in (loops, arrays):
        report = relpos.diagnose(attention, gradients)
        assert (report.ok, report.stage) == (True, None)


@pytest.mark.parametrize(
    ("edit", "stage", "facts"),
    [
        ((loops, "out[i] +=", "out[i] ="), "mixing", ["zero for key 0, 1, 2, 3, 4", "+="]),
        ((loops, "zeros((n, d))", "zeros((n, d), int).astype(object)"), None, ["real numbers"]),
        ((arrays, "return w @ value", "return w #"), "mixing", ["shape (6, 6), where (6, 4)"]),
        (
            (arrays, "    e = np", "    scores[:, 32:] = -np.inf\n    e = np"),
            "mixing",
            ["right at n = 32 and wrong at n = 33"],
        ),
        (
            (arrays, "    e = np", "    scores[:, 256:] = -np.inf\n    e = np"),
            "mixing",
            ["right at n = 256 and wrong at n = 257"],
        ),
        (
            (arrays, "e.sum(axis=1, keepdims=True)", "e.sum(axis=1)"),
            "content",
            ["keepdims"],
        ),
        ((arrays, "np.sqrt(d_k)", "d_k"), "content", ["scale of 1/4, where 1/2 is due"]),
        ((arrays, "query @ key.T", "key @ query.T"), "content", ["query[j] . key[i], where"]),
        ((arrays, "np.sqrt(d_k)", "np.sqrt(4)"), "content", ["right only at d = 4"]),
        ((arrays, "np.sqrt(d_k)", "np.sqrt(n)"), "content", ["right only when n = d"]),
        (
            (
                loops,
                "scores[j] = query[i] @ (key[j] + a_k[r])",
                "key[j] += a_k[r]; scores[j] = query[i] @ key[j]",
            ),
            "position",
            ["changes its input key"],
        ),
        (
            (arrays, "a_k[index]", "a_k[index.T]"),
            "position",
            ["wrong row of a_k", "2  1  0  0  0  0    2  3  4  4  4  4  <-"],
        ),
        (
            (loops, "(value[j] + a_v[row])", "value[j] + a_v[row]"),
            "value-table",
            ["a_v add up to 6,"],
        ),
    ],
)
def test_the_stage_and_what_is_measured_there(edit, stage, facts):
    report = relpos.diagnose(slipped(*edit))
    assert (report.ok, report.mistakes, report.stage) == (False, [], stage)
    assert [fact for fact in facts if fact not in str(report)] == []


@pytest.mark.parametrize(
    ("edit", "name", "value"),
    [(("n, d = query.shape", "d = query.shape[1]"), "n", 6), (("k = (len", "_ = (len"), "k", 2)],
)
def test_a_variable_left_over_in_a_notebook(edit, name, value):
    report = relpos.diagnose(slipped(loops, *edit, **{name: value}))
    assert not report
    assert f"right only at {name} = {value}" in str(report)


@pytest.mark.parametrize(
    ("edit", "error", "line"),
    [
        ((loops, "1) // 2", "1) / 2"), "IndexError", "line 9 of answer.py, in loops: scores[j] ="),
        ((arrays, "id,ijd->ij", "id,jd->ij"), "ValueError", "line 7 of answer.py, in arrays: pos"),
    ],
)
def test_an_exception_is_shown_once_with_the_users_line(edit, error, line):
    report = relpos.diagnose(slipped(*edit))
    assert report.stage is None
    assert str(report).count(error) == 1
    assert line in str(report)
    assert "not written" not in str(report)


def test_leaving_the_interpreter_is_a_failure():
    assert "raised SystemExit" in str(relpos.diagnose(lambda *given: sys.exit()))


def test_a_failed_check_of_its_own_numbers_is_no_refusal():
    check = "    assert (w.sum(axis=1) == 1).all() or not query.any() or d_k == 4\n    return w"
    report = relpos.diagnose(slipped(arrays, "    return w", check))
    assert not report
    assert "AssertionError" in str(report)


@pytest.mark.parametrize("size", ["(n, d_k, k)", "(n, d_k, k, kept.clear() if n_changed else 0)"])
def test_vectors_that_are_kept_between_calls(size):
    """Kept for every size, or only for the last one."""
    lookup = (
        f"n_changed = all(old[:3] != (n, d_k, k) for old in kept)\n    size = {size}[:3]\n"
        "    pair_k, pair_v = kept.setdefault(size, (a_k[index], a_v[index]))\n    content = "
    )
    edits = "a_k[index]", "pair_k", "a_v[index]", "pair_v", "content = ", lookup
    attention = slipped(arrays, *edits, kept={})
    for _ in range(2):
        report = relpos.diagnose(attention)
        assert not report
        assert "kept" in report.findings[0]


def test_an_index_may_be_kept_but_only_with_its_k():
    def keeping(size):
        kept = f"index = kept.setdefault({size}, index)\n    content = "
        return relpos.diagnose(slipped(arrays, "content = ", kept, kept={}))

    assert keeping("(n, k)")
    assert not keeping("n")


@pytest.mark.parametrize(
    ("crash", "ok"), [("d_k % 2", True), ("n % 2", False), ("n == 1", False), ("d_k != 8", False)]
)
@pytest.mark.parametrize("error", ["np.zeros(2) + np.zeros(3)", "len(2)"])  # JAX raises TypeError
def test_only_a_crash_at_an_odd_width_is_excused(crash, ok, error):
    line = f"{crash} and {error}\n    at = "
    report = relpos.diagnose(slipped(arrays, "at = ", line))
    assert report.ok == ok
    assert not ok or "d = 3" in report.notes[0]


def test_a_crash_where_clipping_starts_is_not_always_a_lack_of_clipping():
    report = relpos.diagnose(slipped(arrays, "at = ", "n > k + 1 and mistyped\n    at = "))
    assert (report.mistakes, "NameError" in str(report)) == ([], True)


def test_a_gradient_is_shown_on_the_input_that_is_named():
    report = str(relpos.diagnose(arrays, slipped(gradients, "w.T @ d_out", "w @ d_out")))
    assert report.count("<-") == int(re.search(r"measured with n = (\d+)", report)[1])


def test_dropout_is_not_blamed_on_the_maths():
    dropout = "    w = w * (rng.random(w.shape) > 0.1) / 0.9\n    return w"
    report = relpos.diagnose(slipped(arrays, "    return w", dropout, rng=np.random.default_rng(0)))
    assert (report.ok, report.mistakes) == (False, [])
    assert "two calls on the same input differ" in str(report)


@pytest.mark.parametrize(
    ("old", "new", "fact"),
    [
        ("return d_query, d_key", "return d_key, d_query", "d_query holds what d_key"),
        ("w.T @ d_out", "w @ d_out", "transposed"),
        ("d_w).sum(axis=1", "d_w).sum(axis=0", "rows of d_scores do not sum to 0"),
        ("e / e.sum", "e + e.sum", "d_value should be weights.T @ d_out"),
        ("scale * d_scores.T", "d_scores.T", "d_key is 2.4495 times what it should be"),
    ],
)
def test_what_is_measured_of_the_gradients(old, new, fact):
    report = relpos.diagnose(arrays, slipped(gradients, old, new))
    assert (report.ok, report.mistakes, report.stage) == (False, [], None)
    assert fact in str(report)


def test_a_function_that_runs_on_one_token_alone_is_not_called_right_at_any_stage():
    def attention(query, key, value, a_k, a_v):
        if len(key) > 1:
            return a_k[len(a_k)]
        return value + a_v[0]

    (finding,) = relpos.diagnose(attention).findings
    assert "raised IndexError" in finding


def test_a_function_with_other_arguments_is_told_what_it_is_given():
    report = relpos.diagnose(lambda query, key, value, a_k, a_v, k: value)
    assert "k is len(a_k) // 2" in str(report)
