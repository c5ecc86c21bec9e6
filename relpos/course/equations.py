"""Notebooks 1 and 2: the index matrix and the two equations."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import forward
from ..attention.positions import relative_index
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


EXERCISES = [row_of, pairs_per_row, look_one_back, my_attention]
