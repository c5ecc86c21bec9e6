"""Notebooks 1 to 4: the equations, forward and backward."""

from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from ..attention.positions import gather, relative_index, sum_by_row
from ..diagnosis.head import diagnose, diagnose_gradients
from ..diagnosis.run_function import Function
from .feedback import Case, compare, draw, many_answers, one_answer
from .findings import Expected
from .results import wrong_form
from .running import Answer

SIZES = [(4, 1, 2, 5), (6, 2, 7, 4), (3, 4, 5, 2)]  # (n, k, d_k, d_v); the last clips nothing
HEADS = [  # query, key, value, a_k, a_v and d_out
    draw((n, d_k), (n, d_k), (n, d_v), (2 * k + 1, d_k), (2 * k + 1, d_v), (n, d_v))
    for n, k, d_k, d_v in SIZES
]


@one_answer((3, 2, 4), (0, 6, 2), (7, 1, 3), (2, 4, 5), (4, 4, 1), (1, 5, 0), indices=True)
def row_of(i: int, j: int, k: int) -> Expected:
    clipped = np.clip(j - i, -k, k)
    slips = {
        "That uses i - j. The offset is the key's position minus the query's.": k - clipped,
        "That is the offset. Clip it, and then add k.": j - i,
        "The table has only 2k + 1 rows, so clip the offset first.": j - i + k,
    }
    return Expected(clipped + k, slips)


@one_answer((4, 1), (7, 2), (2, 3))
def pairs_per_row(n: int, k: int) -> Expected:
    index = relative_index(n, n, k).ravel()
    unclipped = np.maximum(n - np.abs(np.arange(-k, k + 1)), 0)
    slips = {"The two end rows also serve every pair that is more than k apart.": unclipped}
    return Expected(np.bincount(index, minlength=2 * k + 1), slips)


@many_answers(
    (2, np.array([1.0, 0, 0])), (3, np.array([0.5, -1])), (4, np.array([-1, 0, 0.5, -2, 2]))
)
def look_one_back(result: Any, k: int, query: Array) -> str:
    if problem := wrong_form(result, np.zeros((2 * k + 1, len(query)))):
        return problem
    a_k, keys = np.asarray(result, float), np.zeros((11, len(query)))
    weight = forward(keys + query, keys, keys, a_k)[1].weights[5, 4]
    if weight > 0.9:
        return ""
    terms = a_k @ query
    return (
        f"In a sentence of 11 words, word 5 gives word 4 a weight of {weight:.2f}.\n"
        f"The query's dot products with your table rows are {terms.round(2).tolist()}.\n"
        f"Only table row {k - 1} serves offset -1. Its product must be far above all the others."
    )


def _attention(query: Array, key: Array, value: Array, a_k: Array, a_v: Array) -> Expected:
    return Expected(forward(query, key, value, a_k, a_v)[0])


def _whole_pass(
    cases: list[list[Array]], expect: Function, diagnose: Function, answer: Answer
) -> str:
    """The library's diagnosis knows far more about a whole pass, and names the usual mistakes."""
    report = diagnose(answer.function)
    if report.mistakes:  # after a paragraph for each, it tells a port how to accept them
        return "\n\n".join(report.findings[: len(report.mistakes)])
    diagnosis = "" if report.ok else "\n\n".join(report.findings)
    return compare(cases, expect, answer, diagnosis=diagnosis)


my_attention = partial(_whole_pass, [head[:5] for head in HEADS], _attention, diagnose)


@one_answer(
    (*draw((2, 4)), relative_index(2, 4, 1), 3),
    (*draw((6, 7)), relative_index(6, 7, 2), 5),
    (*draw((3, 3)), relative_index(3, 3, 4), 9),
)
def sum_by_row_with_one_hot(by_pair: Array, index: Array, rows: int) -> Expected:
    return Expected(sum_by_row(by_pair, index, rows))


@one_answer((1, 4, 2), (3, 5, 1), (4, 9, 3), (6, 6, 4), indices=True)
def cached_index(n_q: int, n_k: int, k: int) -> Expected:
    right, from_zero = relative_index(n_q, n_k, k), relative_index(n_q, n_k, k, query_start=0)
    slips = {
        "Your first query stands at position 0. It should stand at n_k - n_q.": from_zero,
        "That uses i - j. The offset is j - i.": 2 * k - right,
    }
    return Expected(right, slips)


@one_answer((np.array([3, 1]), 4), (np.array([2, 5, 4]), 5), (np.array([1, 2, 3, 2]), 7))
def padding_mask(lengths: Array, n: int) -> Expected:
    real = np.arange(n) < lengths[:, None, None, None]
    return Expected(real, {"True means that the key may be attended to.": ~real})


@one_answer(*[(*draw((n, n), (n, d)), relative_index(n, n, k), 2 * k + 1) for n, k, d, _ in SIZES])
def d_a_k_by_loops(d_scores: Array, query: Array, index: Array, rows: int) -> Expected:
    scale, last = query.shape[1] ** -0.5, np.zeros((rows, query.shape[1]))
    last[index] = scale * d_scores[..., None] * query[:, None]
    by_query, by_key = (scale * sum_by_row(x, index, rows).T for x in (d_scores, d_scores.T))
    slips = {
        "Each table row kept only its last pair. Add them all up.": last,
        "That reads d_scores[j, i]. The pair is (i, j).": by_key @ query,
        "That reads index[j, i]. The pair is (i, j).": (by_query @ query)[::-1],
        "That uses query[j]. The pair (i, j) has query i.": (by_key @ query)[::-1],
    }
    return Expected(by_query @ query, slips)


def _scale_case(n: int, k: int, d: int) -> Case:
    return *draw((n, n), (n, d), (n, d), (2 * k + 1, d)), relative_index(n, n, k)


@one_answer(*[_scale_case(n, k, d) for n, k, d, _ in SIZES])
def d_scale(d_scores: Array, query: Array, key: Array, a_k: Array, index: Array) -> Expected:
    content, position = query @ key.T, gather(query @ a_k.T, index)
    slips = {
        "The scale multiplies the position term too.": np.sum(d_scores * content),
        "The scale multiplies the content term too.": np.sum(d_scores * position),
        "Multiply entry by entry, with * and not @.": np.sum(d_scores @ (content + position)),
    }
    steps = {"content": content, "position": position}
    unscaled = content + position
    return Expected(np.sum(d_scores * unscaled), slips, steps, optional=[unscaled, query @ a_k.T])


def _dropout_case(n: int, p: float) -> tuple[Array, Array, Array, float]:
    d_dropped, scores, chance = draw((n, n), (n, n), (n, n))
    weights = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    return d_dropped, weights, chance > np.quantile(chance, p), p


def _through_softmax(d_weights: Array, weights: Array) -> Array:
    return np.asarray(weights * (d_weights - (weights * d_weights).sum(axis=1, keepdims=True)))


@one_answer(_dropout_case(3, 0.2), _dropout_case(4, 0.4), _dropout_case(6, 0.25))
def d_scores_with_dropout(d_dropped: Array, weights: Array, keep: Array, p: float) -> Expected:
    factor = keep / (1 - p)
    d_weights = d_dropped * factor
    right = _through_softmax(d_weights, weights)
    means = (weights * d_weights).sum(axis=1)
    too_late = _through_softmax(d_dropped, weights) * factor
    with_dropped = _through_softmax(d_weights, weights * factor)
    slips = {
        "Go in reverse: through the dropout first, then the softmax.": too_late,
        "A dropped pair's score still moves the other weights in its row.": right * keep,
        "The softmax's gradient needs its own output: the weights before dropout.": with_dropped,
        "Each row's mean must be a column. Use keepdims=True.": weights * (d_weights - means),
    }
    return Expected(right, slips, {"d_weights": d_weights}, optional=[factor])


def _gradients(
    query: Array, key: Array, value: Array, a_k: Array, a_v: Array, d_out: Array
) -> Expected:
    _, cache = forward(query, key, value, a_k, a_v)
    d_weights = d_out @ value.T + gather(d_out @ a_v.T, cache.index)
    d_scores = _through_softmax(d_weights, cache.weights)
    steps = {
        "index": cache.index,
        "scores": cache.scores,
        "weights": cache.weights,
        "d_weights": d_weights,
        "d_scores": d_scores,
        "d_table_scores": sum_by_row(d_scores, cache.index, len(a_k)),
    }
    gradients: tuple[Any, ...] = backward(d_out, cache)[:5]
    return Expected(gradients, steps=steps, optional=[*gradients])


my_gradients = partial(_whole_pass, HEADS, _gradients, diagnose_gradients)
