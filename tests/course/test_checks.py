"""Each check passes right answers, and tells a wrong one something true that helps."""

import inspect
import re
import runpy
from functools import wraps
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from relpos.course import CHECKS, check

TUTORIALS = Path(__file__).parents[2] / "tutorials"


def functions_in(*paths):
    found = {name: value for path in paths for name, value in runpy.run_path(path).items()}
    return {name: value for name, value in found.items() if inspect.isfunction(value)}


SOLUTIONS = functions_in(*TUTORIALS.glob("solutions/*.py"))

# Each wrong answer is one edit to the solution: (old, new, words that its feedback must hold).
SLIPS = {
    "row_of": [
        ("j - i", "i - j", "i - j"),
        ("max(-k, min(k, j - i)) + k", "j - i", "That is the offset"),
        (") + k", ")", "minus k"),
        ("max(-k, min(k, j - i))", "j - i", "clip the offset first"),
        ("max(-k, min(k, j - i))", "clip(j - i, -k, k)", "NumPy has np.clip"),
        ("j - i", "abs(j - i)", "too large by 2"),
        ("max(-k, min(k, j - i))", "min(k, j - i)", "too small by 3"),
        (") + k", ") + k + 1", "plus 1"),
        (") + k", ") + k * 1.0", "an integer"),
    ],
    "pairs_per_row": [
        (", minlength=2 * k + 1", "", "shape (5,)"),
        ("np.bincount(", "[max(n - abs(o), 0) for o in range(-k, k + 1)]  # ", "end rows"),
        ("index.ravel()", "index[0]", "Every entry"),
        ("index.ravel()", "index[np.triu_indices(n)]", "in entries [0]"),
    ],
    "look_one_back": [
        ("20 *", "-20 *", "[0.0, -20.0, 0.0, 0.0, 0.0]"),
        ("20 * query / (query @ query)", "20", "[0.0, 0.0, -10.0, 0.0, 0.0, 0.0, 0.0]"),
        ("20 *", "2 *", "[0.0, 2.0, 0.0, 0.0, 0.0]"),
        ("a_k[k - 1]", "a_k[k + 1]", "[0.0, 0.0, 0.0, 20.0, 0.0]"),
        ("a_k[k - 1]", "a_k[-1]", "[0.0, 0.0, 0.0, 0.0, 20.0]"),
        ("a_k[k - 1]", "a_k[:k]", "[20.0, 20.0, 0.0, 0.0, 0.0]"),
        ("2 * k + 1", "2 * k", "shape (4, 3)"),
    ],
    "my_attention": [
        ("j - i", "i - j", "flipped-sign"),
        (") + k for", ") for", "wrapped-index"),
        (" + a_v[r[j]]", "", "missing-a-v"),
        ("np.zeros((n, value.shape[1]))", "np.zeros((n, d_k))", "ValueError"),
    ],
    "sum_by_row_with_one_hot": [
        ("->ir", "->r", "shape (3,) where an array of shape (2, 3)"),
        ("->ir", "->ri", "shape (3, 2) where an array of shape (2, 3)"),
        ("np.eye(rows)", "np.eye(index.max() + 1)", "shape (3, 7)"),
        ('"ij,ijr->ir", by_pair,', '"ijr->ir",', "never uses: by_pair"),
        ("->ir", "->jr", "shape (4, 3)"),
    ],
    "cached_index": [
        ("np.arange(n_k - n_q, n_k)", "np.arange(n_q)", "position 0"),
        ("np.arange(n_k - n_q, n_k)", "np.arange(n_q) + n_k - 1", "in columns [2, 3, 4]"),
        ("j - i[:, None]", "i[:, None] - j", "i - j"),
        (") + k", ")", "minus k"),
        (
            "np.arange(n_k - n_q, n_k)",
            "np.full(n_q, n_k - 1)",
            "in rows [0, 1] and columns [2, 3, 4]",
        ),
        ("n_k - n_q, n_k", "3, 3 + n_q", "in columns [2, 3, 4]"),
    ],
    "padding_mask": [
        ("<", ">=", "True means"),
        ("<", "<=", "2 of its 8 entries"),
        ("np.arange(n)", "np.arange(n)[:, None]", "shape (2, 1, 4, 1) where"),
        ("None, None, None", "None", "wrong order or shape"),
        ("np.arange(n)", "np.arange(lengths.max())", "shape (2, 1, 1, 3)"),
        (
            "np.arange(n) < lengths[:, None, None, None]",
            "1.0 * (np.arange(n) < lengths[:, None, None, None])",
            "booleans",
        ),
    ],
    "d_a_k_by_loops": [
        (" / np.sqrt(d_k)", "", "times sqrt(query.shape[1])"),
        ("+=", "=", "last pair"),
        ("query[i]", "query[j]", "uses query[j]"),
        ("d_scores[i, j]", "d_scores[j, i]", "reads d_scores[j, i]"),
        ("index[i, j]", "index[j, i]", "reads index[j, i]"),
        ("range(n)", "range(rows)", "IndexError"),
        ("np.sqrt(d_k)", "d_k", "divided by sqrt(query.shape[1])"),
    ],
    "d_scale": [
        ("content + position", "content", "position term too"),
        ("query @ a_k.T", "key @ a_k.T", "Your `position` is wrong"),
        ("query @ key.T", "key @ query.T", "Your `content` is wrong"),
        ("content + position", "position", "content term too"),
        ("np.sum(", "query.shape[1] ** -0.5 * np.sum(", "divided by sqrt(query.shape[1])"),
        ("np.sum(", "(", "where one number is expected"),
        ("np.sum(", "np.mean(", "divided by d_scores.size"),
    ],
    "d_scores_with_dropout": [
        (" / (1 - p)", "", "times (1 - p)"),
        (" * keep", "", "never uses: keep"),
        ("weights * (d_weights - mean)", "d_weights", "are right: d_weights"),
        ("    mean =", "    weights = weights * keep / (1 - p)\n    mean =", "before dropout"),
        ("(1 - p)", "p", "Your `d_weights` is wrong"),
        ("return weights", "return keep * weights", "still moves"),
        (", keepdims=True", "", "keepdims=True"),
    ],
    "my_gradients": [
        (" + d_table_scores @ a_k", "", "d-query"),
        (" + relpos.gather(d_out @ a_v.T, index)", "", "d-weights"),
        ("weights.T @ d_out,", "weights @ d_out,", "d_value"),
        ("rows // 2", "rows", "Your `index` is wrong"),
        ("d_k**-0.5", "value.shape[1] ** -0.5", "sqrt(query.shape[1] / value.shape[1])"),
        ("(d_weights - mean)", "(d_weights - mean**2)", "Your `d_scores` is wrong"),
        ("d_out @ value.T +", "value @ d_out.T +", "Your `d_weights` is wrong"),
        ("    )\n", "    )[::-1]\n", "in the wrong order"),
    ],
    "training_step": [
        ("- rate", "+ rate", "climbs"),
        (" / len(out)", "", "divide by n"),
        ("len(out)", "out.size", "not of entries"),
        ("rate * ", "", "never uses: rate"),
        ("a_v - rate * grads.a_v", "a_v", "Result 2 of 2"),
        ("(out - target) / len", "(out - target) ** 2 / 2 / len", "the loss itself"),
        ("(out - target) / len(out)", "np.sum((out - target) ** 2)", "Your `d_out` is wrong"),
        ("(out - target)", "out", "never uses: target"),
        ("grads.a_k", "grads['a_k']", "has grads.a_k"),
        ("grads.a_k", "grads.d_a_k", "has grads.a_k"),
        ("grads =", "_, _, _, d_a_k, d_a_v =", "has grads.a_k"),
        ("out, cache =", "out = cache =", "out, cache = relpos.forward("),
    ],
    "what_a_k_does": [
        (" - terms.mean(axis=1, keepdims=True)", "", "each query's mean"),
        (" / np.sqrt(query.shape[1])", "", "times sqrt(query.shape[1])"),
        ("axis=1", "axis=0", "over the queries"),
        ("np.sqrt(query.shape[1])", "len(query)", "Your `terms` is wrong"),
        ("np.sqrt(query.shape[1])", "2", "0.7071 times"),
    ],
    "split_heads": [
        ("len(x), heads, -1).swapaxes(0, 1)", "heads, len(x), -1)", "reshape alone"),
        (".swapaxes(0, 1)", "", "shape (3, 2, 4) where"),
        ("heads, -1).swapaxes(0, 1)", "-1, heads).transpose(2, 0, 1)", "wrong order"),
        (".swapaxes(0, 1)", ".T", "shape (4, 2, 3) where"),
    ],
    "my_layer": [
        ("out.swapaxes(0, 1)", "out", "how you join"),
        (
            "split_heads(x @ w, heads)",
            "(x @ w).reshape(heads, len(x), -1)",
            "Your `query` is wrong",
        ),
        (" @ w_o", "", "never uses: w_o"),
        ("value, a_k, a_v)", "value)", "never uses: a_k, a_v"),
        ("value, a_k, a_v)", "value, a_k, a_v, scale=w_q.shape[1] ** -0.5)", "Every entry"),
        ("return joined", "return x + joined", "26 of its 28 entries"),
        ("in (w_q, w_k, w_v)", "in (w_k, w_q, w_v)", "Your `out` is wrong"),
    ],
    "my_rope": [
        ("* speeds", "* -speeds", "clockwise"),
        ("start, start + n", "n", "Your `angles` is wrong"),
        ("start, start + n", "start + 1, start + n + 1", "not one place later"),
        ("-2 * np", "-np", "2m"),
        ("-2 * np", "0 * np", "Your `speeds` is wrong"),
        ("10_000", "1_000", "Your `speeds` is wrong"),
        ("d // 2", "d", "Your `speeds` is wrong"),
        ("- second", "+ second", "in rows [1, 2] and columns [0, 2]"),
        ("np.empty((n, d))", "x", "already turned"),
    ],
    "newest_scores": [
        (", start=n", "", "not at position 0"),
        ("start=n", "start=n + 1", "count from 0"),
        ("relpos.nn.rotate(key, start=n)", "key", "Your `turned_key` is wrong"),
        ("[cached_keys,", "[relpos.nn.rotate(cached_keys),", "The cached keys are already"),
        ("relpos.nn.rotate(query, start=n)", "query", "Turn the new query as"),
    ],
    "slope": [
        (".imag", ".real", "imaginary part"),
        (".imag", "", "complex numbers"),
        (" / 1e-30", "", "imaginary part"),
        ("1e-30", "1e-12", "imaginary step"),
        ("f(x + 1e-30j).imag / 1e-30", "(f(x + 1e-5) - f(x - 1e-5)) / 2e-5", "imaginary step"),
        ("f(x + 1e-30j).imag / 1e-30", "f(x)", "imaginary part"),
        ("f(x + 1e-30j)", "f(x - 1e-30j)", "imaginary part"),
    ],
    "revealing_sizes": [
        ("4, 1, 2", "4, 3, 2", "nothing is clipped"),
        ("4, 1, 2", "4, 0, 2", "flipped sign"),
        ("4, 1, 2", "4, 1, 1", "missing scale"),
        ("4, 1, 2", "3, 1, 2", "Equal sizes"),
        ("4, 1, 2", "4, -1, 2", "Sizes are integers"),
        ("4, 1, 2", "4, 1.5, 2", "Sizes are integers"),
    ],
    "hunted_gradients": [
        (" + relpos.gather(d_out @ a_v.T, index)", "", "d-weights"),
        ("np.add.at(d_a_k, index, scale", "d_a_k[index] += (scale", "overwritten-repeats"),
        ("index, scale * d_scores", "index, d_scores", "unscaled-d-a-k"),
    ],
    "alibi_bias": [
        ("-slope", "slope", "times -1"),
        ("np.abs", "", "in rows [1, 2] and columns [0, 1]"),
        ("-slope *", "np.where(np.tri(n), 0, -np.inf) - slope *", "NaN or infinity"),
        ("-slope *", "-0.5 *", "never uses: slope"),
    ],
    "sentence_relations": [
        ("2 * k + 1", "2 * k", "6 of its 16 entries"),
        ("==", "!=", "Every entry"),
        (", index, ", ", index.T, ", "wrong order"),
        ("2 * k + 1", "index", "6 of its 16 entries"),
        ("2 * k + 1", "3", "18 of its 36 entries"),
    ],
    "log_sum_exp": [
        ("scores.max(axis=1)", "np.zeros(len(scores))", "NaN or infinity"),
        ("scores.max(axis=1)", "np.full(len(scores), scores.max())", "NaN or infinity"),
        ("return peak +", "return", "Every entry"),
        ("scores.max(axis=1)", "np.maximum(scores.max(axis=1), 0)", "NaN or infinity"),
        ("scores.max(axis=1)", "scores.mean(axis=1)", "NaN or infinity"),
    ],
    "narrowest_band": [
        ("first - k + 1,", "first - k,", "too small by 1"),
        ("last + k, n", "last + k + 1, n", "too large by 1"),
        ("max(first - k + 1, 0), min(last + k, n)", "first - k + 1, last + k", "within the keys"),
        ("last + k, n", "last + k, n - 1", "Result 2 of 2"),
        ("last + k, n", "first + k, n", "never uses: last"),
    ],
    "centred_similarity": [
        (" - table.mean(axis=0)", "", "Subtract"),
        ("mean(axis=0)", "mean(axis=1, keepdims=True)", "6 of its 9 entries"),
        ("directions @ directions.T", "centred @ centred.T", "Every entry"),
        ("norm(centred", "norm(table", "Every entry"),
    ],
    "disguise": [
        ("return tuple(", "return query, key, np.roll(a_k, 1, axis=1)  # ", "weights changed"),
        ("return tuple(", "return query[:, ::-1], key, a_k[:, ::-1]  # ", "weights changed"),
        ("np.roll(array, 1, axis=1)", "-array", "correlate"),
        ("axis=1", "axis=0", "weights changed"),
        ("(query, key, a_k))", "(query, a_k))", "3 things"),
    ],
    "from_bert": [
        ("[::-1]", "", "still in BERT's order"),
        (
            "table[middle - k : middle + k + 1][::-1]",
            "np.flip(table[middle - k : middle + k + 1])",
            "wrong order",
        ),
        ("[middle - k : middle + k + 1]", "", "shape (7, 2)"),
        ("middle - k : middle + k + 1", ": 2 * k + 1", "too small by 4"),
    ],
    "best_rate": [
        (' if run["setting"] == setting', "", "never uses: setting"),
        ("min(", "max(", "lower loss"),
        ('["rate"]', '["validation_loss"]', "too large by 1"),
        ('["rate"]', "", "dict"),
        ('run["validation_loss"]', 'run["rate"]', "Yours is too small by"),
        (" == setting]", " == setting][:2]", "Yours is too large by"),
    ],
    "standard_errors_apart": [
        ("ddof=1", "", "ddof=1"),
        ("np.sqrt", "", "Yours is too large by"),
        ("return (", "return abs(", "too large by 1"),
        ("len(b)", "len(a)", "Yours is too small by"),
    ],
}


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
    assert (feedback.mark, str(feedback)) == ("correct", f"{name}: correct")
    assert len(cases) >= 3 or not inspect.signature(counted).parameters


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("row_of(i, j, k)", "relpos.relative_index(9, 9, k)[i, j]"),
        ("cached_index(n_q, n_k, k)", "relpos.relative_index(n_q, n_k, k)"),
        ("my_attention(*arrays)", "relpos.forward(*arrays, method='loops')[0]"),
        ("my_gradients(*x)", "relpos.backward(x[5], relpos.forward(*x[:5])[1])[:5]"),
        ("sum_by_row_with_one_hot(*x)", "helper(*x)"),
        ("my_rope(x, start)", "relpos.nn.rotate(x, start=start)"),
    ],
)
def test_an_answer_that_calls_what_it_was_to_build_uses_relpos(student, name, body):
    source = f"import relpos\nhelper = relpos.sum_by_row\ndef {name}:\n    return {body}"
    feedback = student(name.partition("(")[0], source)
    assert (bool(feedback), feedback.mark) == (False, "uses relpos")
    assert "Write that yourself" in feedback.finding


@pytest.mark.parametrize(
    ("body", "has_note"),
    [
        ("raise NotImplementedError\n    return max(-k, min(k, j - i)) + k", True),
        ("row = max(-k, min(k, j - i)) + k\n    raise NotImplementedError", True),
        ("'A docstring.'\n    raise NotImplementedError\n    # to do", False),
    ],
)
def test_an_answer_beside_a_leftover_raise_gets_a_note(student, body, has_note):
    feedback = student("row_of", f"def row_of(i, j, k):\n    {body}")
    assert feedback.mark == "not written"
    assert ("Delete that line" in str(feedback)) == bool(feedback.finding) == has_note


@pytest.mark.parametrize(
    ("name", "old", "new", "words"), [(name, *slip) for name in SLIPS for slip in SLIPS[name]]
)
def test_a_wrong_answer_gets_a_fact_or_a_hint(student, name, old, new, words):
    source = inspect.getsource(SOLUTIONS[name])
    assert old in source
    feedback = student(name, source.replace(old, new), **SOLUTIONS[name].__globals__)
    assert not feedback
    assert words in str(feedback)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("pairs_per_row", lambda counts: tuple(map(float, counts))),
        ("cached_index", lambda index: index.astype(np.uint8)),
        ("padding_mask", np.ndarray.tolist),
        ("training_step", list),
        ("split_heads", list),
        ("my_rope", np.float32),
    ],
)
def test_a_right_answer_may_come_in_another_type(name, change):
    assert check(wraps(SOLUTIONS[name])(lambda *case: change(SOLUTIONS[name](*case))))


@pytest.mark.parametrize("name", sorted(set(CHECKS) - {"revealing_sizes"}))
def test_the_cases_share_no_accident_of_size(name):
    """No size is fixed, and none is another plus a fixed amount. (An axis of 1 is meant.)"""
    cases = []

    @wraps(SOLUTIONS[name])
    def watched(*case):
        lengths = [length for x in case if isinstance(x, np.ndarray) for length in x.shape]
        cases.append(lengths + [x for x in case if isinstance(x, int)])
        return SOLUTIONS[name](*case)

    check(watched)
    sizes = {
        size
        for size in zip(*list(dict.fromkeys(map(tuple, cases)))[:4], strict=True)
        if set(size) != {1}
    }
    for a, b in combinations([0, *sizes], 2):
        assert np.ptp(np.subtract(a, b)), (a, b)


def test_the_steps_are_found_in_a_helper_and_under_other_names(student):
    source = """
def frequencies(d):
    theta = 10_000 ** (-np.arange(0, d, 2) / d)
    return theta
def my_rope(x, start):
    angles = np.outer(start + np.arange(len(x)), frequencies(x.shape[1])) / 2
    return x * np.cos(angles).repeat(2, axis=1)
"""
    finding = student("my_rope", source, np=np).finding
    assert "Your `angles` is wrong" in finding
    assert "always the expected times 0.5" in finding


ROPE = """def my_rope(x, start):
    n, d = x.shape
    freq = 1 / 10000 ** (np.arange(0, d, 2) / d)
    theta = np.outer(np.arange(start, start + n), freq)
    u, v = x[:, 0::2], x[:, 1::2]
    p = u * np.cos(theta) - v * np.sin(theta)
    q = u * np.sin(theta) + v * np.cos(theta)
    both = np.stack([p, q], axis=-1)
    return both.reshape(n, d)
"""


@pytest.mark.parametrize(
    ("old", "new", "quoted"),
    [
        ("10000", "1000", [2, 3]),
        ("start + n)", "start + n) + 2", [4]),
        ("+ v *", "- v *", [7, 8, 9]),
        ("axis=-1", "axis=1", [8, 9]),
        ("start + n)", "n)", [4]),
    ],
)
def test_the_lines_that_lead_to_no_right_step_are_quoted(student, old, new, quoted):
    assert student("my_rope", ROPE, np=np)
    finding = student("my_rope", ROPE.replace(old, new), np=np).finding
    assert list(map(int, re.findall(r"  line (\d+): ", finding))) == quoted


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("row_of(i, j, k)", "row = j - i + k\n    return j", "Line 2 works out `row`"),
        (
            "row_of(i, j, k)",
            "for _ in [i, j]:\n        return k",
            "Line 3 is in the loop of line 2",
        ),
        ("row_of(i, j, k)", "for x in [i, j]:\n        x = x + k\n    return j", "result is lost"),
        ("row_of(i, j, k)", "for x in [i, j]:\n        k *= 2\n    return k", "indented too far"),
        ("log_sum_exp(scores)", "return scores", "the argument scores, unchanged"),
    ],
)
def test_what_any_answer_might_leave_undone_is_named(student, name, body, words):
    assert words in student(name.partition("(")[0], f"def {name}:\n    {body}").finding


@pytest.mark.parametrize(
    ("d_out", "rate", "words"),
    [("abs(y - target)", "rate", "`d_out` is wrong"), ("(y - target)", "1", "right: out, d_out")],
)
def test_a_step_is_found_in_a_call_of_relpos(student, d_out, rate, words):
    source = f"""import relpos
def training_step(query, key, value, a_k, a_v, target, rate):
    y, cache = relpos.forward(query, key, value, a_k, a_v)
    grads = relpos.backward({d_out} / len(y), cache)
    return a_k - {rate} * grads.a_k, a_v - {rate} * grads.a_v
"""
    assert words in student("training_step", source).finding


def test_a_named_mistake_comes_without_the_advice_for_ports(student):
    source = inspect.getsource(SOLUTIONS["my_attention"]).replace("j - i", "i - j")
    assert "intended" not in str(student("my_attention", source, np=np))


def test_an_unwritten_helper_is_named(student):
    source = "def split_heads(x, heads):\n    raise NotImplementedError\n"
    feedback = student("my_layer", source + inspect.getsource(SOLUTIONS["my_layer"]))
    assert "It calls split_heads, which is not written yet" in str(feedback)
    assert feedback.mark == "wrong"


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise NotImplementedError", "not written yet"),
        ("return ...", "not written yet"),
        ("pass", "returned nothing"),
        ("return 1 / 0", "line 2"),
        ("return np.zeros(3)", "that must run first"),
    ],
)
def test_an_unfinished_answer_is_told_why(student, name, body, words):
    feedback = student(name, f"def {name}(*arguments):\n    {body}")
    assert not feedback
    assert words in str(feedback)
    assert feedback.mark == ("not written" if words == "not written yet" else "wrong")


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
    assert f"the notebook's `{leftover}`" in str(feedback)


def test_misusing_check_gets_advice_and_no_traceback(student):
    assert "no brackets" in str(check(SOLUTIONS["row_of"](1, 2, 3)))
    assert "Did you mean row_of?" in str(student("rowof", "def rowof(i, j, k): ..."))
    assert "with def" in str(check(lambda i, j, k: 0))
    assert "calls it as row_of(i, j, k)" in str(student("row_of", "def row_of(i, j): ..."))


def test_an_answer_may_change_its_arguments(student):
    source = "def log_sum_exp(x):\n    y = np.logaddexp.reduce(x, axis=1)\n    x *= 0\n    return y"
    assert student("log_sum_exp", source, np=np)
