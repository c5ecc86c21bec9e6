"""Solutions for tutorial 6."""

import numpy as np


def what_a_k_does(query, a_k):
    terms = query @ a_k.T / np.sqrt(query.shape[1])
    return terms - terms.mean(axis=1, keepdims=True)


def disguise(query, key, a_k):
    # Any rotation would do. The simplest turns every vector round.
    return -query, -key, -a_k
