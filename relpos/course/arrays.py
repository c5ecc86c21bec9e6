"""Notebooks 3 and 8: attention as arrays, and in blocks."""

import numpy as np

from ..arguments import Array
from ..attention.positions import relative_index, sum_by_row
from .feedback import Answers, Function, compare, draw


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


def log_sum_exp(yours: Function) -> str:
    def shifted(scores: Array, by: Array | float) -> Array:
        return np.asarray(by + np.log(np.exp(scores.T - by).sum(axis=0)))

    def answers(scores: Array) -> Answers:
        largest = scores.max(axis=1)
        right = shifted(scores, largest)
        return right, [
            (shifted(scores, 0), "exp overflowed. Subtract each query's largest score first."),
            (shifted(scores, largest.max()), "Each query needs its own largest score."),
            (right - largest, "Add the largest score back at the end."),
            (right[:, None], "Drop the last axis, which has size 1."),
        ]

    small, wide, tall = draw((2, 3), (3, 5), (4, 2))
    extremes = np.array([[1000], [-1000], [0]])
    return compare(yours, [(small,), (wide + extremes,), (tall - 1000,)], answers)


def narrowest_band(yours: Function) -> str:
    def answers(first: int, last: int, k: int, n: int) -> Answers:
        low, high = first - k + 1, last + k
        left, right = max(low, 0), min(high, n)
        wide_left, wide_right = max(low - 1, 0), min(high + 1, n)
        too_wide = "That is too wide: an offset of exactly -k or +k uses an end row too."
        return (left, right), [
            ((wide_left, wide_right), too_wide),
            ((wide_left, right), too_wide),
            ((left, wide_right), too_wide),
            ((low, high), "Keep the band within the keys, from 0 to n."),
            ((left, min(high, n - 1)), "The key at high is outside the band, so high may be n."),
        ]

    cases = [(10, 13, 3, 30), (0, 5, 2, 17), (16, 23, 4, 24), (7, 8, 1, 12)]
    return compare(yours, cases, answers, indices=True)


EXERCISES = [sum_by_row_with_one_hot, cached_index, padding_mask, log_sum_exp, narrowest_band]
