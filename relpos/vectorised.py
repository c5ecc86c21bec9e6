"""Relative position attention and its gradients, as array code, for any number of heads.

From Shaw, Uszkoreit and Vaswani, "Self-Attention with Relative Position Representations" (2018).
Two learned tables, a^K and a^V, hold a vector for each offset j - i from -k to k::

    r_ij     = clip(j - i, -k, k) + k                               the table row for the pair
    e_ij     = (query_i . key_j + query_i . a^K[r_ij]) / sqrt(d_k)  the score (eq. 5)
    alpha_ij = exp(e_ij) / sum_m exp(e_im)                          the weight
    out_i    = sum_j alpha_ij (value_j + a^V[r_ij])                 the output (eq. 3)

A query meets only 2k + 1 table rows, however many keys there are. So we need no vector for each
pair: multiply by a^K and then `gather`; `sum_by_row` the weights and then multiply by a^V.

This file needs only NumPy, and checks nothing. Run it to try this example, in which all the keys
are the same, and a^K alone makes each query copy the value one place before it:

>>> query, key, value = np.ones((4, 1)), np.ones((4, 1)), np.array([[10], [20], [30], [40]])
>>> a_k = np.array([[0], [9], [0], [0], [0]])  # k = 2: the offsets -2, -1, 0, 1, 2
>>> out, cache = forward(query, key, value, a_k, a_v=np.zeros((5, 1)))
>>> out.ravel().round()  # the first query has nothing before it, and takes the mean
array([25., 10., 20., 30.])
>>> d_query, d_key, d_value, d_a_k, d_a_v = backward(np.ones((4, 1)), cache)[:5]
>>> d_a_v.ravel().round(2)  # the total weight that each table row was given
array([0.  , 3.  , 0.25, 0.25, 0.5 ])
"""

from collections import namedtuple
from copy import deepcopy

import numpy as np

Array = np.ndarray
Cache = namedtuple("Cache", "inputs scale index content position scores weights row_weights")
Gradients = namedtuple("Gradients", "query key value a_k a_v bias")


def forward(
    query: Array,  # (..., n_q, d_k)  "..." is any leading axes, such as batch and head
    key: Array,  # (..., n_k, d_k)
    value: Array,  # (..., n_k, d_v)
    a_k: Array,  # (2k + 1, d_k), or with leading axes for a table per head
    a_v: Array,  # (2k + 1, d_v), likewise
    index: Array | None = None,  # (..., n_q, n_k)  table rows, in place of the clipped offsets
    bias: Array | float = 0.0,  # (..., n_q, n_k)  added to the scores; -inf hides a key
    scale: float | None = None,  # in place of 1 / sqrt(d_k)
) -> tuple[Array, Cache]:
    """Return the output, (..., n_q, d_v), and what `backward` needs."""
    n_q, n_k, rows = query.shape[-2], key.shape[-2], a_k.shape[-2]
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    if index is None:
        k = rows // 2
        i, j = np.arange(n_k - n_q, n_k), np.arange(n_k)  # fewer queries are the last tokens
        index = np.clip(j - i[:, None], -k, k) + k  # (n_q, n_k)  r_ij

    content = scale * query @ key.mT  # (..., n_q, n_k)  first term of eq. 5
    table_scores = scale * query @ a_k.mT  # (..., n_q, rows)  each query against each offset
    position = gather(table_scores, index)  # (..., n_q, n_k)  second term of eq. 5
    scores = content + position + bias  # (..., n_q, n_k)  e_ij
    weights = softmax(scores)  # (..., n_q, n_k)  alpha_ij
    row_weights = sum_by_row(weights, index, rows)  # (..., n_q, rows)  the weight on each offset
    out = weights @ value + row_weights @ a_v  # (..., n_q, d_v)  eq. 3

    # Backward needs these as they are now, whatever the caller changes in the meantime.
    inputs = query, key, value, a_k, a_v
    inputs, scale, index = deepcopy((inputs, scale, index))
    weights.flags.writeable = row_weights.flags.writeable = False
    return out, Cache(inputs, scale, index, content, position, scores, weights, row_weights)


def backward(d_out: Array, cache: Cache) -> Gradients:
    """From d_out, the gradient of a loss with respect to the output, find those of the inputs."""
    query, key, value, a_k, a_v = cache.inputs
    scale, index, weights = cache.scale, cache.index, cache.weights

    # Back through eq. 3. Where forward has `sum_by_row`, backward has `gather`.
    d_value = weights.mT @ d_out  # (..., n_k, d_v)
    d_a_v = cache.row_weights.mT @ d_out  # (..., rows, d_v)
    d_weights = d_out @ value.mT + gather(d_out @ a_v.mT, index)  # (..., n_q, n_k)

    # Back through the softmax. Raising one score takes weight from all the others.
    mean = (weights * d_weights).sum(axis=-1, keepdims=True)  # (..., n_q, 1)
    d_scores = weights * (d_weights - mean)  # (..., n_q, n_k)  also the gradient of `bias`

    # Back through eq. 5. Where forward has `gather`, backward has `sum_by_row`.
    d_table_scores = sum_by_row(d_scores, index, a_k.shape[-2])  # (..., n_q, rows)
    d_query = scale * (d_scores @ key + d_table_scores @ a_k)  # (..., n_q, d_k)
    d_key = scale * d_scores.mT @ query  # (..., n_k, d_k)
    d_a_k = scale * d_table_scores.mT @ query  # (..., rows, d_k)

    gradients = zip((d_query, d_key, d_value, d_a_k, d_a_v), cache.inputs, strict=True)
    summed = [sum_to_shape(d_x, x.shape) for d_x, x in gradients]
    return Gradients._make([*summed, d_scores])


def gather(by_row: Array, index: Array) -> Array:
    """by_pair[i, j] = by_row[i, index[i, j]]"""
    axes = max(by_row.ndim, np.ndim(index))  # take_along_axis wants as many axes in both
    by_row, index = np.array(by_row, ndmin=axes), np.array(index, ndmin=axes)
    return np.take_along_axis(by_row, index, axis=-1)


def sum_by_row(by_pair: Array, index: Array, rows: int) -> Array:
    """by_row[i, index[i, j]] += by_pair[i, j]"""
    precise = np.result_type(by_pair, np.float64)  # long sums lose digits in float32
    by_row = np.zeros((*by_pair.shape[:-1], rows), precise)
    places: tuple[Array, ...] = np.indices(by_pair.shape, sparse=True)
    *heads, i, _ = places
    index = np.broadcast_to(index, by_pair.shape)
    # `by_row[*heads, i, index] += by_pair` would keep just one of the pairs that share a row.
    np.add.at(by_row, (*heads, i, index), by_pair.astype(precise))
    return by_row.astype(by_pair.dtype)


def softmax(scores: Array) -> Array:
    """Each query's weights sum to 1, or are all zero if every key is hidden."""
    peak = scores.real.max(axis=-1, keepdims=True, initial=-np.inf)
    exps = np.exp(scores - np.where(peak == -np.inf, 0, peak))  # the same weights; no overflow
    total = exps.sum(axis=-1, keepdims=True)
    weights: Array = exps / np.where(total == 0, 1, total)
    return weights


def sum_to_shape(gradient: Array, shape: tuple[int, ...]) -> Array:
    """An input that is shared, as a table is by the heads, gets the sum of their gradients."""
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    shared = tuple(axis for axis, size in enumerate(padded) if size != gradient.shape[axis])
    return (gradient.sum(shared) if shared else gradient).reshape(shape)


if __name__ == "__main__":
    import doctest

    doctest.testmod(verbose=True)
