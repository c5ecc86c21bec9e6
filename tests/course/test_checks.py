"""Each check passes right answers, and gives a wrong one the right hint or none."""

import inspect
import runpy
from functools import wraps
from pathlib import Path

import numpy as np
import pytest

from relpos.course import CHECKS, check

TUTORIALS = Path(__file__).parents[2] / "tutorials"


def functions_in(*paths):
    found = {name: value for path in paths for name, value in runpy.run_path(path).items()}
    return {name: value for name, value in found.items() if inspect.isfunction(value)}


SOLUTIONS = functions_in(*TUTORIALS.glob("solutions/*.py"))
RELEASED = functions_in(Path(__file__).with_name("released_solutions.py"))

# Each wrong answer is one edit to the solution: (old, new, words of its hint, or None for no hint).
SLIPS = {
    "row_of": [
        ("j - i", "i - j", "i - j"),
        ("max(-k, min(k, j - i)) + k", "j - i", "That is the offset"),
        (") + k", ")", "clipped offset"),
        ("max(-k, min(k, j - i))", "j - i", "clip the offset first"),
        ("j - i", "abs(j - i)", "sign"),
        ("max(-k, min(k, j - i))", "min(k, j - i)", None),
        (") + k", ") + k + 1", None),
        (") + k", ") + k * 1.0", None),
    ],
    "pairs_per_row": [
        (", minlength=2 * k + 1", "", "still needs its 0"),
        ("np.bincount(", "[max(n - abs(o), 0) for o in range(-k, k + 1)]  # ", "end rows"),
        ("index.ravel()", "index[0]", None),
        ("index.ravel()", "index[np.triu_indices(n)]", None),
    ],
    "look_one_back": [
        ("20 *", "-20 *", "right table row"),
        ("20 * query / (query @ query)", "20", "right table row"),
        ("20 *", "2 *", "larger numbers"),
        ("a_k[k - 1]", "a_k[k + 1]", "offset +1"),
        ("a_k[k - 1]", "a_k[-1]", "offset +2"),
        ("a_k[k - 1]", "a_k[:k]", None),
        ("2 * k + 1", "2 * k", None),
    ],
    "my_attention": [
        ("j - i", "i - j", "flipped-sign"),
        (") + k for", ") for", "wrapped-index"),
        (" + a_v[r[j]]", "", "missing-a-v"),
        ("np.zeros((n, value.shape[1]))", "np.zeros((n, d_k))", None),
    ],
    "sum_by_row_with_one_hot": [
        ("->ir", "->r", "keep the queries"),
        ("->ir", "->ri", "transpose"),
        ("np.eye(rows)", "np.eye(index.max() + 1)", "argument rows"),
        ('"ij,ijr->ir", by_pair,', '"ijr->ir",', "counts the pairs"),
        ("->ir", "->jr", None),
    ],
    "cached_index": [
        ("np.arange(n_k - n_q, n_k)", "np.arange(n_q)", "position 0"),
        ("np.arange(n_k - n_q, n_k)", "np.arange(n_q) + n_k - 1", "last query"),
        ("j - i[:, None]", "i[:, None] - j", "i - j"),
        (") + k", ")", "Add k"),
        ("np.arange(n_k - n_q, n_k)", "np.full(n_q, n_k - 1)", None),
    ],
    "padding_mask": [
        ("<", ">=", "True means"),
        ("<", "<=", "count from 0"),
        ("np.arange(n)", "np.arange(n)[:, None]", "hides queries"),
        ("None, None, None", "None", "two axes"),
        ("np.arange(n)", "np.arange(lengths.max())", None),
        (
            "np.arange(n) < lengths[:, None, None, None]",
            "1.0 * (np.arange(n) < lengths[:, None, None, None])",
            None,
        ),
    ],
    "d_a_k_by_loops": [
        (" / np.sqrt(d_k)", "", "scale"),
        ("+=", "=", "last pair"),
        ("query[i]", "query[j]", "not query j"),
        ("index[i, j]", "index[j, i]", "upside down"),
        ("range(n)", "range(rows)", None),
        ("np.sqrt(d_k)", "d_k", None),
    ],
    "d_scale": [
        ("content + position", "content", "position term too"),
        ("content + position", "position", "content term too"),
        ("np.sum(", "query.shape[1] ** -0.5 * np.sum(", "no s in it"),
        ("np.sum(", "(", "add them all up"),
        ("np.sum(", "np.mean(", None),
    ],
    "d_scores_with_dropout": [
        (" / (1 - p)", "", "divided by 1 - p"),
        (" * keep", "", "feeds nothing"),
        ("weights * (d_weights - mean)", "d_weights", "That is d_weights"),
        ("    mean =", "    weights = weights * keep / (1 - p)\n    mean =", "before dropout"),
        ("(1 - p)", "p", None),
        ("return weights", "return keep * weights", "still moves"),
    ],
    "my_gradients": [
        (" + d_table_scores @ a_k", "", "d-query"),
        (" + relpos.gather(d_out @ a_v.T, index)", "", "d-weights"),
        ("weights.T @ d_out,", "weights @ d_out,", None),
        ("d_k**-0.5", "value.shape[1] ** -0.5", None),
    ],
    "slope": [
        (".imag", ".real", "imaginary part, not the real"),
        (".imag", "", "Keep only"),
        (" / 1e-30", "", "Divide by the step"),
        ("1e-30", "1e-12", "far smaller"),
        ("f(x + 1e-30j).imag / 1e-30", "(f(x + 1e-5) - f(x - 1e-5)) / 2e-5", "imaginary step"),
        ("f(x + 1e-30j).imag / 1e-30", "f(x)", None),
        ("f(x + 1e-30j)", "f(x - 1e-30j)", None),
    ],
    "revealing_sizes": [
        ("4, 1, 2", "4, 3, 2", "nothing is clipped"),
        ("4, 1, 2", "4, 0, 2", "flipped sign"),
        ("4, 1, 2", "4, 1, 1", "missing scale"),
        ("4, 1, 2", "3, 1, 2", "Equal sizes"),
        ("4, 1, 2", "4, -1, 2", None),
        ("4, 1, 2", "4, 1.5, 2", None),
    ],
    "hunted_gradients": [
        (" + relpos.gather(d_out @ a_v.T, index)", "", "d-weights"),
        ("np.add.at(d_a_k, index, scale", "d_a_k[index] += (scale", "overwritten-repeats"),
        ("index, scale * d_scores", "index, d_scores", None),
    ],
    "training_step": [
        ("- rate", "+ rate", "climbs"),
        (" / len(out)", "", "divide by n"),
        ("len(out)", "out.size", "not of entries"),
        ("rate * ", "", "learning rate"),
        ("a_v - rate * grads.a_v", "a_v", None),
    ],
    "what_a_k_does": [
        (" - terms.mean(axis=1, keepdims=True)", "", "subtract"),
        (" / np.sqrt(query.shape[1])", "", "scale"),
        ("axis=1", "axis=0", "own mean"),
        ("np.sqrt(query.shape[1])", "len(query)", None),
        ("np.sqrt(query.shape[1])", "2", None),
    ],
    "disguise": [
        ("return tuple(", "return query, key, np.roll(a_k, 1, axis=1)  # ", "meets the query"),
        ("return tuple(", "return query[:, ::-1], key, a_k[:, ::-1]  # ", "meets the key"),
        ("np.roll(array, 1, axis=1)", "-array", None),
        ("axis=1", "axis=0", None),
        ("(query, key, a_k))", "(query, a_k))", None),
    ],
    "alibi_bias": [
        ("-slope", "slope", "lower a score"),
        ("np.abs", "", "distance"),
        ("-slope *", "np.where(np.tri(n), 0, -np.inf) - slope *", "mask"),
        ("-slope *", "-0.5 *", None),
    ],
    "sentence_relations": [
        ("2 * k + 1", "2 * k", "taken"),
        ("==", "!=", "span two"),
        (", index, ", ", index.T, ", "i - j"),
        ("2 * k + 1", "index", "extra table row"),
        ("2 * k + 1", "3", None),
    ],
    "log_sum_exp": [
        ("scores.max(axis=1)", "np.zeros(len(scores))", "overflowed"),
        ("scores.max(axis=1)", "np.full(len(scores), scores.max())", "its own largest"),
        ("return peak +", "return", "back at the end"),
        ("scores.max(axis=1)", "np.maximum(scores.max(axis=1), 0)", None),
    ],
    "narrowest_band": [
        ("first - k + 1,", "first - k,", "too wide"),
        ("last + k, n", "last + k + 1, n", "too wide"),
        ("max(first - k + 1, 0), min(last + k, n)", "first - k + 1, last + k", "within the keys"),
        ("last + k, n", "last + k, n - 1", "may be n"),
        ("last + k, n", "first + k, n", None),
    ],
    "centred_similarity": [
        (" - table.mean(axis=0)", "", "Subtract"),
        ("mean(axis=0)", "mean(axis=1, keepdims=True)", "axis 0"),
        ("directions @ directions.T", "centred @ centred.T", "lengths"),
        ("norm(centred", "norm(table", None),
    ],
    "from_bert": [
        ("[::-1]", "", "still run by i - j"),
        (
            "table[middle - k : middle + k + 1][::-1]",
            "np.flip(table[middle - k : middle + k + 1])",
            "columns",
        ),
        ("[middle - k : middle + k + 1]", "", "Keep only"),
        ("middle - k : middle + k + 1", ": 2 * k + 1", None),
    ],
    "best_rate": [
        (' if run["setting"] == setting', "", "only at this setting"),
        ("min(", "max(", "lower loss"),
        ('["rate"]', '["validation_loss"]', "That is the loss"),
        ('["rate"]', "", None),
        ('run["validation_loss"]', 'run["rate"]', None),
    ],
    "standard_errors_apart": [
        ("ddof=1", "", "ddof=1"),
        ("np.sqrt", "", "square root"),
        ("return (", "return abs(", "sign"),
        ("len(b)", "len(a)", None),
    ],
    "split_heads": [
        ("len(x), heads, -1).swapaxes(0, 1)", "heads, len(x), -1)", "reshape alone"),
        (".swapaxes(0, 1)", "", "to the front"),
        ("heads, -1).swapaxes(0, 1)", "-1, heads).transpose(2, 0, 1)", "side by side"),
        (".swapaxes(0, 1)", ".T", None),
    ],
    "my_layer": [
        ("out.swapaxes(0, 1)", "out", "how you join"),
        ("split_heads(x @ w, heads)", "(x @ w).reshape(heads, len(x), -1)", "how you split"),
        (" @ w_o", "", "multiply by w_o"),
        ("value, a_k, a_v)", "value)", "tables are not used"),
        ("value, a_k, a_v)", "value, a_k, a_v, scale=w_q.shape[1] ** -0.5)", "one head"),
        ("return joined", "return x + joined", "block around"),
        ("in (w_q, w_k, w_v)", "in (w_k, w_q, w_v)", None),
    ],
    "my_rope": [
        ("* speeds", "* -speeds", "clockwise"),
        ("start, start + n", "n", "position start"),
        ("-2 * np", "-np", "2m"),
        ("-2 * np", "0 * np", "own speed"),
        ("- second", "+ second", None),
    ],
    "newest_scores": [
        (", start=n", "", "not at position 0"),
        ("start=n", "start=n + 1", "count from 0"),
        ("relpos.nn.rotate(key, start=n)", "key", "new key as well"),
        ("[cached_keys,", "[relpos.nn.rotate(cached_keys),", "already rotated"),
        ("relpos.nn.rotate(query, start=n)", "query", None),
    ],
}
DIAGNOSED = {"my_attention", "my_gradients", "hunted_gradients"}  # these name a mistake instead


@pytest.fixture
def student(tmp_path):
    """Run a student's cell among these variables, and return the feedback on one function."""

    def run(name, source, **variables):
        (path := tmp_path / "cell.py").write_text(source, encoding="utf-8")
        exec(compile(source, path, "exec"), variables)
        return check(variables[name])

    return run


def test_every_exercise_has_a_solution_and_three_wrong_answers():
    assert set(CHECKS) == set(SOLUTIONS) == {name for name in SLIPS if len(SLIPS[name]) >= 3}


@pytest.mark.parametrize("name", CHECKS)
def test_a_solution_passes_with_no_note_after_several_cases(name):
    cases = set()

    @wraps(SOLUTIONS[name])
    def counted(*case):
        cases.add(repr(case))
        return SOLUTIONS[name](*case)

    feedback = check(counted)
    assert (feedback.ok, str(feedback)) == (True, f"{name}: correct")
    assert len(cases) >= 3 or not inspect.signature(counted).parameters


@pytest.mark.parametrize("name", RELEASED)
def test_a_copy_of_the_first_edition_still_passes(name):
    assert runpy.run_path(TUTORIALS / "exercises.py")["check"](RELEASED[name])


@pytest.mark.parametrize(
    ("name", "old", "new", "hint"), [(name, *slip) for name in SLIPS for slip in SLIPS[name]]
)
def test_a_wrong_answer_gets_the_right_hint_or_none(student, name, old, new, hint):
    source = inspect.getsource(SOLUTIONS[name])
    assert old in source
    feedback = student(name, source.replace(old, new), **SOLUTIONS[name].__globals__)
    assert not feedback
    hints = [line for line in str(feedback).splitlines() if line.startswith("Hint: ")]
    if hint is None:
        assert hints == []
    else:
        assert hint in (str(feedback) if name in DIAGNOSED else hints[0])


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise NotImplementedError", "not written yet"),
        ("return ...", "not written yet"),
        ("pass", "returned nothing"),
        ("return 1 / 0", "line 2"),
        ("return np.zeros(3)", "Run All Above"),
    ],
)
def test_an_unfinished_answer_is_told_why(student, name, body, words):
    feedback = student(name, f"def {name}(*arguments):\n    {body}")
    assert not feedback
    assert words in str(feedback)
    assert feedback.written == (words != "not written yet")


@pytest.mark.parametrize("name", CHECKS)
def test_a_result_of_the_wrong_kind_is_described(student, name):
    for result in ["text", {}, [[1], [1, 2]], (None, 1, 2), iter([]), np.ones((0, 2)), 1j, np.nan]:
        feedback = student(name, f"def {name}(*arguments):\n    return RESULT", RESULT=result)
        assert not feedback
        assert "Error" not in str(feedback)


def test_an_exception_comes_with_the_students_line(student):
    source = (
        "def helper(n):\n    return np.eye(n)[n]\ndef pairs_per_row(n, k):\n    return helper(n)"
    )
    feedback = str(student("pairs_per_row", source, np=np))
    assert "IndexError" in feedback
    assert "line 2" in feedback
    assert "return np.eye(n)[n]" in feedback


@pytest.mark.parametrize(
    ("name", "old", "new", "leftover"),
    [
        ("d_a_k_by_loops", "n, d_k = query.shape", "d_k = query.shape[1]", "n"),
        ("d_a_k_by_loops", "/ np.sqrt(d_k)", "* scale", "scale"),
        ("my_attention", "(n, d_k), k =", "(n, _), k =", "d_k"),
        ("my_gradients", "scale, index =", "_, index =", "scale"),
    ],
)
def test_a_leftover_variable_is_named(student, name, old, new, leftover):
    source = inspect.getsource(SOLUTIONS[name]).replace(old, new)
    feedback = student(name, source, **SOLUTIONS[name].__globals__, n=4, d_k=2, scale=2**-0.5)
    assert f"not from your arguments: {leftover}." in str(feedback)


def test_misusing_check_gets_advice_and_no_traceback(student):
    assert "no brackets" in str(check(SOLUTIONS["row_of"](1, 2, 3)))
    assert "Did you mean row_of?" in str(student("rowof", "def rowof(i, j, k): ..."))
    assert "with def" in str(check(lambda i, j, k: 0))
    assert "calls it as row_of(i, j, k)" in str(student("row_of", "def row_of(i, j): ..."))


def test_an_answer_may_change_its_arguments(student):
    source = "def log_sum_exp(x):\n    y = np.logaddexp.reduce(x, axis=1)\n    x *= 0\n    return y"
    assert student("log_sum_exp", source, np=np)
