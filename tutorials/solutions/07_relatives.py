"""Solutions for tutorial 7."""

import numpy as np

import relpos


def alibi_bias(n, slope):
    return -slope * np.abs(np.arange(n) - np.arange(n)[:, None])


def sentence_relations(sentence, k):
    n = len(sentence)
    return np.where(sentence[:, None] == sentence, relpos.relative_index(n, n, k), 2 * k + 1)
