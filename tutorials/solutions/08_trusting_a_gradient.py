"""Solutions for tutorial 8."""

import numpy as np

import relpos


def slope(f, x):
    return f(x + 1e-30j).imag / 1e-30


def revealing_sizes():
    return 4, 1, 2


def hunted_gradients(query, key, value, a_k, a_v, d_out):
    _, cache = relpos.forward(query, key, value, a_k, a_v)
    weights, index, scale = cache.weights, cache.index, query.shape[1] ** -0.5
    # First bug: a weight multiplies the row of a_v as well as the value.
    d_weights = d_out @ value.T + relpos.gather(d_out @ a_v.T, index)
    mean = (weights * d_weights).sum(axis=1, keepdims=True)
    d_scores = weights * (d_weights - mean)
    from_table = np.einsum("ij,ijd->id", d_scores, a_k[index])
    d_query = scale * (d_scores @ key + from_table)
    d_a_k, d_a_v = np.zeros_like(a_k), np.zeros_like(a_v)
    # Second bug: += through a repeated index kept one pair for each table row.
    np.add.at(d_a_k, index, scale * d_scores[..., None] * query[:, None])
    np.add.at(d_a_v, index, weights[..., None] * d_out[:, None])
    return d_query, scale * d_scores.T @ query, weights.T @ d_out, d_a_k, d_a_v
