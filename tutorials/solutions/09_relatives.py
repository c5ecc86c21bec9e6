"""Solutions for tutorial 9."""

import numpy as np

import relpos


def alibi_bias(n, slope):
    return -slope * np.abs(np.arange(n) - np.arange(n)[:, None])


def sentence_relations(sentence, k):
    index = relpos.relative_index(len(sentence), len(sentence), k)
    return np.where(sentence[:, None] == sentence, index, 2 * k + 1)
