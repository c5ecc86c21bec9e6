"""Solutions for tutorial 11."""

import numpy as np


def centred_similarity(table):
    # Not for Piper: its common vector sets near pairs apart from far ones.
    centred = table - table.mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return directions @ directions.T


def from_bert(table, k):
    middle = len(table) // 2
    return table[middle - k : middle + k + 1][::-1]


def disguise(query, key, a_k):
    # The order of a dot product's terms does not matter, so shift the columns.
    return tuple(np.roll(array, 1, axis=1) for array in (query, key, a_k))
