"""Solutions for tutorial 3."""

import numpy as np


def sum_by_row_with_one_hot(by_pair, index, rows):
    return np.einsum("ij,ijr->ir", by_pair, np.eye(rows)[index])


def cached_index(n_q, n_k, k):
    i, j = np.arange(n_k - n_q, n_k), np.arange(n_k)
    return np.clip(j - i[:, None], -k, k) + k


def padding_mask(lengths, n):
    return np.arange(n) < lengths[:, None, None, None]
