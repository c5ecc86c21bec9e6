"""Solutions for tutorial 4."""

import numpy as np

import relpos


def d_a_k_by_loops(d_scores, query, index, rows):
    n, d_k = query.shape
    d_a_k = np.zeros((rows, d_k))
    for i in range(n):
        for j in range(n):
            d_a_k[index[i, j]] += d_scores[i, j] * query[i] / np.sqrt(d_k)
    return d_a_k


def d_scale(d_scores, query, key, a_k, index):
    # The scale feeds every score, and multiplies both of its terms.
    content, position = query @ key.T, relpos.gather(query @ a_k.T, index)
    return np.sum(d_scores * (content + position))


def d_scores_with_dropout(d_dropped, weights, keep, p):
    # Dropout multiplies each weight by a number, and so does its gradient.
    d_weights = d_dropped * keep / (1 - p)
    # A dropped pair still gets a gradient: its score is in every denominator.
    mean = (weights * d_weights).sum(axis=1, keepdims=True)
    return weights * (d_weights - mean)


def my_gradients(query, key, value, a_k, a_v, d_out):
    (n, d_k), rows = query.shape, len(a_k)
    scale, index = d_k**-0.5, relpos.relative_index(n, n, rows // 2)
    scores = scale * (query @ key.T + relpos.gather(query @ a_k.T, index))
    exps = np.exp(scores - scores.max(axis=1, keepdims=True))
    weights = exps / exps.sum(axis=1, keepdims=True)

    d_weights = d_out @ value.T + relpos.gather(d_out @ a_v.T, index)
    mean = (weights * d_weights).sum(axis=1, keepdims=True)
    d_scores = weights * (d_weights - mean)
    d_table_scores = relpos.sum_by_row(d_scores, index, rows)
    return (
        scale * (d_scores @ key + d_table_scores @ a_k),
        scale * d_scores.T @ query,
        weights.T @ d_out,
        scale * d_table_scores.T @ query,
        relpos.sum_by_row(weights, index, rows).T @ d_out,
    )
