"""Solutions for tutorial 10."""

import numpy as np


def log_sum_exp(scores):
    peak = scores.max(axis=1)
    return peak + np.log(np.exp(scores - peak[:, None]).sum(axis=1))


def narrowest_band(first, last, k, n):
    # Key first - k is already k behind the first query, and key last + k is
    # already k ahead of the last.
    return max(first - k + 1, 0), min(last + k, n)
