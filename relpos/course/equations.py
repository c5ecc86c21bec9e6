"""Notebooks 1 to 4: the equations, forward and backward."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from ..attention.positions import gather, relative_index, sum_by_row
from ..diagnosis.head import diagnose
from .feedback import Answers, Case, Function, compare, draw, judge, wrong_form

SIZES = [(4, 1, 2, 5), (6, 2, 3, 4), (3, 4, 5, 2)]  # (n, k, d_k, d_v); the last clips nothing


def attention_cases() -> list[Case]:
    """A query, key, value, a_k, a_v and d_out of each of the `SIZES`."""
    return [
        tuple(draw((n, d_k), (n, d_k), (n, d_v), (2 * k + 1, d_k), (2 * k + 1, d_v), (n, d_v)))
        for n, k, d_k, d_v in SIZES
    ]


def attend(query: Array, key: Array, value: Array, a_k: Array, a_v: Array | None = None) -> Array:
    return forward(query, key, value, a_k, a_v)[0]


def row_of(yours: Function) -> str:
    def answers(i: int, j: int, k: int) -> Answers:
        clipped = np.clip(j - i, -k, k)
        return clipped + k, [
            (k - clipped, "That uses i - j. The offset is the key's position minus the query's."),
            (j - i, "That is the offset. Clip it, and then add k."),
            (clipped, "That is the clipped offset. Add k, so that table rows count from 0."),
            (j - i + k, "The table has only 2k + 1 rows, so clip the offset first."),
            (abs(clipped) + k, "Keep the offset's sign: left and right have different table rows."),
        ]

    cases = [(3, 2, 4), (0, 6, 2), (7, 1, 3), (2, 4, 5), (4, 4, 1), (1, 5, 0)]
    return compare(yours, cases, answers, indices=True)


def pairs_per_row(yours: Function) -> str:
    def answers(n: int, k: int) -> Answers:
        index = relative_index(n, n, k).ravel()
        unclipped = np.maximum(n - np.abs(np.arange(-k, k + 1)), 0)
        return np.bincount(index, minlength=2 * k + 1), [
            (unclipped, "The two end rows also serve every pair that is more than k apart."),
            (np.bincount(index), "A table row that no pair uses still needs its 0."),
            (np.unique_counts(index).counts, "A table row that no pair uses still needs its 0."),
        ]

    return compare(yours, [(4, 1), (7, 2), (2, 3)], answers)


def look_one_back(yours: Function) -> str:
    def fault(result: Any, k: int, query: Array) -> str:
        if problem := wrong_form(result, np.zeros((2 * k + 1, len(query)))):
            return problem
        a_k, keys = np.asarray(result, float), np.zeros((11, len(query)))
        if not np.isfinite(a_k).all():
            return "The table holds NaN or infinity."
        weight = forward(keys + query, keys, keys, a_k)[1].weights[5, 4]
        if weight > 0.9:
            return ""
        found = f"In a sentence of 11 words, word 5 gives word 4 a weight of {weight:.2f}."
        terms, filled = a_k @ query, np.flatnonzero(a_k.any(axis=1)).tolist()
        if terms[k - 1] > np.delete(terms, k - 1).max():
            return f"{found}\nHint: The right word wins, but not by enough. Use larger numbers."
        if filled == [k - 1]:
            return (
                f"{found}\nHint: That is the right table row, but its dot product with the query "
                f"is {terms[k - 1]:.3g}. Make it point the same way as the query."
            )
        if len(filled) == 1:
            return (
                f"{found}\nHint: You filled table row {filled[0]}, which serves offset "
                f"{filled[0] - k:+d}. The previous word is at offset -1."
            )
        return found

    queries = [[1.0, 0, 0], [0.5, -1], [-1, 0, 0.5, -2, 1, 0]]
    return judge(yours, [(k, np.array(query)) for k, query in enumerate(queries, 2)], fault)


def my_attention(yours: Function) -> str:
    def answers(query: Array, key: Array, value: Array, a_k: Array, a_v: Array) -> Answers:
        return attend(query, key, value, a_k, a_v), []

    problem = compare(yours, [case[:5] for case in attention_cases()], answers)
    report = diagnose(yours)
    return problem if report.ok else "\n\n".join(report.findings)


def sum_by_row_with_one_hot(yours: Function) -> str:
    def answers(by_pair: Array, index: Array, rows: int) -> Answers:
        right = sum_by_row(by_pair, index, rows)
        counts = sum_by_row(np.ones_like(by_pair), index, rows)
        return right, [
            (right.sum(axis=0), "Sum over the keys j, but keep the queries i apart."),
            (right.T, "That is the transpose. The queries come first."),
            (counts, "That counts the pairs. Multiply by by_pair before you sum."),
            (right[:, : index.max() + 1], "Use the argument rows: some may have no pair."),
        ]

    cases = [
        (*draw((n_q, n_k)), relative_index(n_q, n_k, k), 2 * k + 1)
        for n_q, n_k, k in [(2, 4, 1), (3, 6, 2), (2, 3, 4)]
    ]
    return compare(yours, cases, answers)


def cached_index(yours: Function) -> str:
    def answers(n_q: int, n_k: int, k: int) -> Answers:
        right = relative_index(n_q, n_k, k)
        at_start = relative_index(n_q, n_k, k, query_start=0)
        at_end = relative_index(n_q, n_k, k, query_start=n_k - 1)
        return right, [
            (at_start, "Your first query stands at position 0. It should stand at n_k - n_q."),
            (at_end, "It is the last query that stands at the last key, not the first."),
            (2 * k - right, "That uses i - j. The offset is j - i."),
            (right - k, "Those are the clipped offsets. Add k."),
        ]

    return compare(yours, [(1, 4, 2), (2, 5, 1), (4, 7, 3)], answers, indices=True)


def padding_mask(yours: Function) -> str:
    def answers(lengths: Array, n: int) -> Answers:
        positions, ends = np.arange(n), lengths[:, None, None, None]
        right = positions < ends
        return right, [
            (right.mT, "That hides queries. The keys are on the last axis."),
            (~right, "True means that the key may be attended to."),
            (positions <= ends, "Positions count from 0, so the last real one is length - 1."),
            (right[:, 0, 0], "Add two axes of size 1, for the heads and the queries."),
        ]

    cases = [(np.array([3, 1]), 4), (np.array([2, 5, 4]), 5), (np.array([1, 2, 3, 2]), 7)]
    return compare(yours, cases, answers)


def d_a_k_by_loops(yours: Function) -> str:
    def answers(d_scores: Array, query: Array, index: Array, rows: int) -> Answers:
        scale = query.shape[1] ** -0.5
        right = scale * sum_by_row(d_scores, index, rows).T @ query
        by_key = scale * sum_by_row(d_scores.T, index.T, rows).T @ query
        last_only = np.zeros_like(right)
        last_only[index] = scale * d_scores[..., None] * query[:, None]
        return right, [
            (right / scale, "The scale, 1 / sqrt(d_k), is missing."),
            (last_only, "Each table row kept only its last pair. Add them all up."),
            (by_key, "Score (i, j) multiplies query i, not query j."),
            (right[::-1], "The table is upside down. The pair (i, j) uses index[i, j]."),
        ]

    cases = [(*draw((n, n), (n, d)), relative_index(n, n, k), 2 * k + 1) for n, k, d, _ in SIZES]
    return compare(yours, cases, answers)


def d_scale(yours: Function) -> str:
    def answers(d_scores: Array, query: Array, key: Array, a_k: Array, index: Array) -> Answers:
        content, position = d_scores * (query @ key.T), d_scores * gather(query @ a_k.T, index)
        right = np.sum(content + position)
        return right, [
            (content.sum(), "The scale multiplies the position term too."),
            (position.sum(), "The scale multiplies the content term too."),
            (
                right / np.sqrt(query.shape[1]),
                "The derivative of s * x by s is x, with no s in it.",
            ),
            (content + position, "The scale feeds every score, so add them all up."),
        ]

    cases = [
        (*draw((n, n), (n, d), (n, d), (2 * k + 1, d)), relative_index(n, n, k))
        for n, k, d, _ in SIZES
    ]
    return compare(yours, cases, answers)


def d_scores_with_dropout(yours: Function) -> str:
    def through_softmax(d_weights: Array, weights: Array) -> Array:
        return np.asarray(weights * (d_weights - (weights * d_weights).sum(axis=1, keepdims=True)))

    def answers(d_dropped: Array, weights: Array, keep: Array, p: float) -> Answers:
        factor = keep / (1 - p)
        right, undropped = (through_softmax(d, weights) for d in (d_dropped * factor, d_dropped))
        after_dropout = "The softmax's gradient needs its own output: the weights before dropout."
        return right, [
            (
                right * (1 - p),
                "The kept weights were divided by 1 - p, so their gradients are too.",
            ),
            (undropped / (1 - p), "A dropped weight feeds nothing, so its gradient is 0."),
            (undropped * factor, "Go in reverse: through the dropout first, then the softmax."),
            (right * keep, "A dropped pair's score still moves the other weights in its row."),
            (d_dropped * factor, "That is d_weights. Now go back through the softmax."),
            (through_softmax(d_dropped * factor, weights * factor), after_dropout),
            (through_softmax(d_dropped, weights * factor), after_dropout),
        ]

    cases = []
    for n, p in [(3, 0.2), (4, 0.4), (6, 0.25)]:
        d_dropped, scores, chance = draw((n, n), (n, n), (n, n))
        weights = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        cases.append((d_dropped, weights, chance > np.quantile(chance, p), p))
    return compare(yours, cases, answers)


def my_gradients(yours: Function) -> str:
    def answers(
        query: Array, key: Array, value: Array, a_k: Array, a_v: Array, d_out: Array
    ) -> Answers:
        return backward(d_out, forward(query, key, value, a_k, a_v)[1])[:5], []

    problem = compare(yours, attention_cases(), answers)
    report = diagnose(attend, yours)
    return problem if report.ok else "\n\n".join(report.findings[1:])  # the first is on `attend`


EXERCISES = [
    row_of,
    pairs_per_row,
    look_one_back,
    my_attention,
    sum_by_row_with_one_hot,
    cached_index,
    padding_mask,
    d_a_k_by_loops,
    d_scale,
    d_scores_with_dropout,
    my_gradients,
]
