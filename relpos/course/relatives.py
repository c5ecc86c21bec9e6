"""Notebooks 7 and 9: the method's relatives, and the tables of public models."""

import numpy as np

from ..arguments import Array
from ..attention.positions import relative_index
from .feedback import Answers, Function, compare, draw


def alibi_bias(yours: Function) -> str:
    def answers(n: int, slope: float) -> Answers:
        offset = np.arange(n) - np.arange(n)[:, None]
        right = -slope * np.abs(offset)
        return right, [
            (np.where(offset > 0, -np.inf, right), "Leave the mask out: treat both sides alike."),
            (-right, "Distance should lower a score."),
            (-slope * offset, "Use the distance, |j - i|."),
            (slope * offset, "Use the distance, |j - i|."),
        ]

    return compare(yours, [(3, 0.5), (4, 2.0), (6, 0.125)], answers)


def sentence_relations(yours: Function) -> str:
    def answers(sentence: Array, k: int) -> Answers:
        together = sentence[:, None] == sentence
        index, extra = relative_index(len(sentence), len(sentence), k), 2 * k + 1
        return np.where(together, index, extra), [
            (index, "Pairs in different sentences need the extra table row, 2k + 1."),
            (np.where(together, index, 2 * k), "Table row 2k is taken: it serves far keys ahead."),
            (np.where(together, extra, index), "The extra table row is for pairs that span two."),
            (np.where(together, index.T, extra), "That uses i - j. The offset is j - i."),
        ]

    lengths = [([3, 1], 1), ([1, 4, 1], 2), ([2, 5, 1, 2], 3)]
    cases = [(np.repeat(np.arange(len(words)), words), k) for words, k in lengths]
    return compare(yours, cases, answers, indices=True)


def centred_similarity(yours: Function) -> str:
    def cosines(table: Array) -> Array:
        directions = table / np.linalg.norm(table, axis=1, keepdims=True)
        return np.asarray(directions @ directions.T)

    def answers(table: Array) -> Answers:
        centred, mean_row = table - table.mean(axis=0), "The mean row is a mean over axis 0."
        return cosines(centred), [
            (cosines(table), "Subtract the mean row first."),
            (cosines(table - table.mean(axis=1, keepdims=True)), mean_row),
            (cosines(table - table.mean()), mean_row),
            (centred @ centred.T, "Those are dot products. Divide by the lengths of both rows."),
        ]

    return compare(yours, [(table + 1,) for table in draw((3, 2), (5, 4), (7, 9))], answers)


def from_bert(yours: Function) -> str:
    def answers(table: Array, k: int) -> Answers:
        middle = len(table) // 2
        window = table[middle - k : middle + k + 1]
        return window[::-1], [
            (window, "Those are the right table rows, but they still run by i - j."),
            (np.flip(window), "That reverses the columns too. Reverse only the table rows."),
            (table[::-1], "Keep only the 2k + 1 table rows around the middle."),
        ]

    sizes = [(7, 2, 1), (9, 4, 2), (7, 5, 3)]
    return compare(
        yours, [(np.arange(rows * d).reshape(rows, d), k) for rows, d, k in sizes], answers
    )


EXERCISES = [alibi_bias, sentence_relations, centred_similarity, from_bert]
