"""Notebooks 8 to 12: the electives."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import forward
from ..attention.positions import offsets, relative_index
from ..diagnosis.run_function import Function
from .equations import my_gradients
from .feedback import draw, many_answers, one_answer
from .findings import Expected
from .results import wrong_form


@many_answers((np.exp, 1.0), (np.sin, 1e3), (np.log, 1e-9))
def slope(result: Any, f: Function, x: float) -> str:
    right = f(x + 1e-100j).imag / 1e-100
    if problem := wrong_form(result, right):
        return problem
    error, both = abs(result / right - 1), f"yours:    {result:.16g}\nexpected: {right:.16g}"
    if error < 1e-14:
        return ""
    if error < 1e-2:
        return f"Hint: That is near. Take an imaginary step, and a tiny one, such as 1e-30.\n{both}"
    return f"Hint: The slope is the imaginary part of f, divided by the step.\n{both}"


@many_answers(())
def revealing_sizes(result: Any) -> str:
    if problem := wrong_form(result, (0, 0, 0)):
        return problem
    n, k, d = result
    if np.asarray(result).dtype.kind not in "iu" or min(n, k + 1, d) < 1:
        return "Sizes are integers: n and d are at least 1, and k is at least 0."
    if k >= n - 1:
        return f"Hint: With n = {n} and k = {k} nothing is clipped, so clipping is not tested."
    if k == 0:
        return "Hint: With k = 0 there is one table row, so a flipped sign would not show."
    if d == 1:
        return "Hint: With d = 1 the scale is 1, so a missing scale would not show."
    if len({n, 2 * k + 1, d}) < 3:
        return f"Hint: n, 2k + 1 and d are {n}, {2 * k + 1} and {d}. Equal sizes hide a swap."
    return ""


hunted_gradients = my_gradients


@one_answer((3, 0.5), (4, 2.0), (6, 0.125))
def alibi_bias(n: int, slope: float) -> Expected:
    return Expected(-slope * np.abs(offsets(n, n, 0)))


@one_answer(
    (np.array([0, 0, 0, 1]), 1),
    (np.array([0, 1, 1, 1, 1, 2]), 2),
    (np.array([0, 0, 1, 1, 1, 1, 1, 2, 3, 3]), 3),
    indices=True,
)
def sentence_relations(sentence: Array, k: int) -> Expected:
    index = relative_index(len(sentence), len(sentence), k)
    return Expected(np.where(sentence[:, None] == sentence, index, 2 * k + 1))


@one_answer(
    draw((2, 3)),
    (np.array([[1000, 999.5], [-1000, -1001], [0.5, 1]]),),
    (np.array([[-1000, 1000, 999, -999, 0.5]]),),
)
def log_sum_exp(scores: Array) -> Expected:
    return Expected(np.logaddexp.reduce(scores, axis=1))


@one_answer((10, 13, 3, 30), (0, 5, 2, 17), (16, 23, 4, 24), (7, 8, 1, 12), indices=True)
def narrowest_band(first: int, last: int, k: int, n: int) -> Expected:
    low, high = first - k + 1, last + k
    return Expected(
        (max(low, 0), min(high, n)), {"Keep the band within the keys, from 0 to n.": (low, high)}
    )


@one_answer(*[(table + 1,) for table in draw((3, 2), (5, 7), (7, 4))])
def centred_similarity(table: Array) -> Expected:
    def cosines(rows: Array) -> Array:
        directions = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(directions @ directions.T)

    return Expected(
        cosines(table - table.mean(axis=0)), {"Subtract the mean row first.": cosines(table)}
    )


@one_answer((np.arange(14).reshape(7, 2), 1), (*draw((9, 4)), 2), (*draw((7, 5)), 3))
def from_bert(table: Array, k: int) -> Expected:
    rows = table[len(table) // 2 - np.arange(-k, k + 1)]
    return Expected(rows, {"Those rows are still in BERT's order, by i - j.": rows[::-1]})


@many_answers(
    *[draw((n, d), (n, d), (rows, d)) for n, rows, d in [(4, 9, 6), (5, 7, 8), (3, 11, 10)]]
)
def disguise(result: Any, query: Array, key: Array, a_k: Array) -> str:
    if problem := wrong_form(result, (query, key, a_k)):
        return problem
    new_query, new_key, new_a_k = (np.asarray(part, float) for part in result)
    before = forward(query, key, key, a_k)[1].weights
    if not np.allclose(forward(new_query, new_key, key, new_a_k)[1].weights, before):
        return "The weights changed. Keep the query's dot products with both the key and the table."
    correlation = np.corrcoef(new_a_k.ravel(), a_k.ravel())[0, 1]
    if abs(correlation) > 0.5:
        return f"The weights are the same, but the tables correlate at {correlation:.2f}."
    return ""


TUNING = [  # the best run is the first of b's, the second of ab's, and the last of a's
    {"setting": setting, "rate": rate, "validation_loss": loss}
    for setting, rate, loss in zip(
        ["a", "b", "ab", "a", "b", "ab", "a", "b", "ab", "a"],
        [0.1, 0.1, 0.4, 0.8, 0.2, 0.8, 0.4, 0.05, 0.2, 0.2],
        [2.5, 3.0, 1.9, 1.8, 4.0, 1.2, 2.0, 3.5, 1.4, 1.5],
        strict=True,
    )
]


@one_answer((TUNING[:5], "a"), (TUNING, "b"), (TUNING, "ab"), (TUNING, "a"))
def best_rate(tuning: list[dict[str, Any]], setting: str) -> Expected:
    runs = [run for run in tuning if run["setting"] == setting]
    best, *_, worst = sorted(runs, key=lambda run: run["validation_loss"])
    return Expected(best["rate"], {"A lower loss is better.": worst["rate"]})


@one_answer(draw((3,), (4,)), draw((5,), (2,)), draw((2,), (6,)))
def standard_errors_apart(a: Array, b: Array) -> Expected:
    def t(ddof: int) -> Any:
        variance = a.var(ddof=ddof) / len(a) + b.var(ddof=ddof) / len(b)
        return (a.mean() - b.mean()) / np.sqrt(variance)

    return Expected(t(ddof=1), {"Use sample variances: ddof=1.": t(ddof=0)})
