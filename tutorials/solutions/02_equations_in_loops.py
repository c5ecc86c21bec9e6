"""Solutions for tutorial 2."""

import numpy as np


def look_one_back(k, query):
    # With k = 1, row 0 would serve every earlier word, and the previous one could not stand out.
    a_k = np.zeros((2 * k + 1, len(query)))
    a_k[k - 1] = 20 * query / (query @ query)
    return a_k


def my_attention(query, key, value, a_k, a_v):
    (n, d_k), k = query.shape, len(a_k) // 2
    out = np.zeros((n, value.shape[1]))
    for i in range(n):
        rows = [max(-k, min(k, j - i)) + k for j in range(n)]
        scores = np.array([query[i] @ (key[j] + a_k[rows[j]]) for j in range(n)]) / np.sqrt(d_k)
        exps = np.exp(scores - scores.max())
        for j in range(n):
            out[i] += exps[j] / exps.sum() * (value[j] + a_v[rows[j]])
    return out
