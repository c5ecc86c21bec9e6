"""Notebooks 1 to 4: the equations, forward and backward."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from ..attention.positions import gather, relative_index, sum_by_row
from ..diagnosis.head import diagnose, diagnose_gradients
from ..diagnosis.run_function import Function
from .feedback import Answers, Case, compare, draw, many_answers, one_answer, wrong_form

SIZES = [(4, 1, 2, 5), (6, 2, 7, 4), (3, 4, 5, 2)]  # (n, k, d_k, d_v); the last clips nothing
HEADS = [  # query, key, value, a_k, a_v and d_out
    draw((n, d_k), (n, d_k), (n, d_v), (2 * k + 1, d_k), (2 * k + 1, d_v), (n, d_v))
    for n, k, d_k, d_v in SIZES
]


@one_answer((3, 2, 4), (0, 6, 2), (7, 1, 3), (2, 4, 5), (4, 4, 1), (1, 5, 0), indices=True)
def row_of(i: int, j: int, k: int) -> Answers:
    clipped = np.clip(j - i, -k, k)
    return clipped + k, {
        "That uses i - j. The offset is the key's position minus the query's.": k - clipped,
        "That is the offset. Clip it, and then add k.": j - i,
        "The table has only 2k + 1 rows, so clip the offset first.": j - i + k,
    }


@one_answer((4, 1), (7, 2), (2, 3))
def pairs_per_row(n: int, k: int) -> Answers:
    index = relative_index(n, n, k).ravel()
    unclipped = np.maximum(n - np.abs(np.arange(-k, k + 1)), 0)
    return np.bincount(index, minlength=2 * k + 1), {
        "The two end rows also serve every pair that is more than k apart.": unclipped,
    }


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


def _attention(query: Array, key: Array, value: Array, a_k: Array, a_v: Array) -> Answers:
    return forward(query, key, value, a_k, a_v)[0], {}


def _gradients(
    query: Array, key: Array, value: Array, a_k: Array, a_v: Array, d_out: Array
) -> Answers:
    return backward(d_out, forward(query, key, value, a_k, a_v)[1])[:5], {}


def my_attention(yours: Function) -> str:
    """A whole pass gets the library's diagnosis, which knows far more about it."""
    problem = compare([head[:5] for head in HEADS], _attention, yours)
    report = diagnose(yours)
    return problem if report.ok else "\n\n".join(report.findings)


@one_answer(
    (*draw((2, 4)), relative_index(2, 4, 1), 3),
    (*draw((6, 7)), relative_index(6, 7, 2), 5),
    (*draw((3, 3)), relative_index(3, 3, 4), 9),
)
def sum_by_row_with_one_hot(by_pair: Array, index: Array, rows: int) -> Answers:
    return sum_by_row(by_pair, index, rows), {}


@one_answer((1, 4, 2), (3, 5, 1), (4, 9, 3), (6, 6, 4), indices=True)
def cached_index(n_q: int, n_k: int, k: int) -> Answers:
    right, from_zero = relative_index(n_q, n_k, k), relative_index(n_q, n_k, k, query_start=0)
    return right, {
        "Your first query stands at position 0. It should stand at n_k - n_q.": from_zero,
        "That uses i - j. The offset is j - i.": 2 * k - right,
    }


@one_answer((np.array([3, 1]), 4), (np.array([2, 5, 4]), 5), (np.array([1, 2, 3, 2]), 7))
def padding_mask(lengths: Array, n: int) -> Answers:
    real = np.arange(n) < lengths[:, None, None, None]
    return real, {"True means that the key may be attended to.": ~real}


@one_answer(*[(*draw((n, n), (n, d)), relative_index(n, n, k), 2 * k + 1) for n, k, d, _ in SIZES])
def d_a_k_by_loops(d_scores: Array, query: Array, index: Array, rows: int) -> Answers:
    scale, last = query.shape[1] ** -0.5, np.zeros((rows, query.shape[1]))
    last[index] = scale * d_scores[..., None] * query[:, None]
    right = scale * sum_by_row(d_scores, index, rows).T @ query
    return right, {"Each table row kept only its last pair. Add them all up.": last}


def _scale_case(n: int, k: int, d: int) -> Case:
    return *draw((n, n), (n, d), (n, d), (2 * k + 1, d)), relative_index(n, n, k)


@one_answer(*[_scale_case(n, k, d) for n, k, d, _ in SIZES])
def d_scale(d_scores: Array, query: Array, key: Array, a_k: Array, index: Array) -> Answers:
    return np.sum(d_scores * (query @ key.T + gather(query @ a_k.T, index))), {}


def _dropout_case(n: int, p: float) -> tuple[Array, Array, Array, float]:
    d_dropped, scores, chance = draw((n, n), (n, n), (n, n))
    weights = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    return d_dropped, weights, chance > np.quantile(chance, p), p


@one_answer(_dropout_case(3, 0.2), _dropout_case(4, 0.4), _dropout_case(6, 0.25))
def d_scores_with_dropout(d_dropped: Array, weights: Array, keep: Array, p: float) -> Answers:
    def through_softmax(d_weights: Array, weights: Array = weights) -> Array:
        return np.asarray(weights * (d_weights - (weights * d_weights).sum(axis=1, keepdims=True)))

    factor = keep / (1 - p)
    right, too_late = through_softmax(d_dropped * factor), through_softmax(d_dropped) * factor
    with_dropped = through_softmax(d_dropped * factor, weights * factor)
    return right, {
        "Go in reverse: through the dropout first, then the softmax.": too_late,
        "A dropped pair's score still moves the other weights in its row.": right * keep,
        "The softmax's gradient needs its own output: the weights before dropout.": with_dropped,
    }


def my_gradients(yours: Function) -> str:
    problem = compare(HEADS, _gradients, yours)
    report = diagnose_gradients(yours)
    return problem if report.ok else "\n\n".join(report.findings)
