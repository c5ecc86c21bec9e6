"""Solutions for tutorial 6."""

import numpy as np


def what_a_k_does(query, a_k):
    terms = query @ a_k.T / np.sqrt(query.shape[1])
    return terms - terms.mean(axis=1, keepdims=True)


def disguise(query, key, a_k):
    # A dot product does not care about the order of its terms, so move the columns along.
    return tuple(np.roll(array, 1, axis=1) for array in (query, key, a_k))
