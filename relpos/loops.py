"""Relative position attention and its gradients, for one head, one pair (i, j) at a time.

From Shaw, Uszkoreit and Vaswani, "Self-Attention with Relative Position Representations" (2018).
Plain attention does not see where a key is. So two learned tables, a^K and a^V (the paper's w^K
and w^V), hold a vector for each offset j - i from -k to k. Offsets beyond k share the end rows::

    r_ij     = clip(j - i, -k, k) + k                     the table row for query i and key j
    e_ij     = query_i . (key_j + a^K[r_ij]) / sqrt(d_k)  the score (eq. 4; multiplied out, eq. 5)
    alpha_ij = exp(e_ij) / sum_m exp(e_im)                the weight
    out_i    = sum_j alpha_ij (value_j + a^V[r_ij])       the output (eq. 3)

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
Cache = namedtuple("Cache", "inputs scale index content position scores weights")
Gradients = namedtuple("Gradients", "query key value a_k a_v bias")


def relative_index(n_q: int, n_k: int, k: int) -> Array:
    """The table row of each pair. With fewer queries than keys, the queries are the last tokens."""
    index = np.zeros((n_q, n_k), int)
    for i in range(n_q):
        for j in range(n_k):
            offset = j - (i + n_k - n_q)  # simply j - i when n_q == n_k
            clipped = max(-k, min(k, offset))
            index[i, j] = clipped + k  # row 0 is the offset -k
    return index


def forward(
    query: Array,  # (n_q, d_k)
    key: Array,  # (n_k, d_k)
    value: Array,  # (n_k, d_v)
    a_k: Array,  # (2k + 1, d_k)
    a_v: Array,  # (2k + 1, d_v)
    index: Array | None = None,  # (n_q, n_k)  table rows, in place of the clipped offsets
    bias: Array | float = 0.0,  # (n_q, n_k)  added to the scores; -inf hides a key
    scale: float | None = None,  # in place of 1 / sqrt(d_k)
) -> tuple[Array, Cache]:
    """Return the output, (n_q, d_v), and what `backward` needs."""
    (n_q, d_k), (n_k, d_v) = query.shape, value.shape
    index = relative_index(n_q, n_k, k=len(a_k) // 2) if index is None else index
    scale = d_k**-0.5 if scale is None else scale
    inputs = query, key, value, a_k, a_v
    dtype = np.result_type(*inputs, bias, scale, 1.0)
    bias = np.broadcast_to(bias, (n_q, n_k))
    content, position, scores, weights = np.zeros((4, n_q, n_k), dtype)
    out = np.zeros((n_q, d_v), dtype)

    for i in range(n_q):
        # How well does each key suit the query, by what it holds and by where it is? (eq. 5)
        for j in range(n_k):
            content[i, j] = scale * (query[i] @ key[j])
            position[i, j] = scale * (query[i] @ a_k[index[i, j]])
            scores[i, j] = content[i, j] + position[i, j] + bias[i, j]

        # Softmax. Taking away the largest score changes no weight and keeps exp finite.
        peak = scores[i].real.max(initial=-np.inf)
        if peak == -np.inf:
            continue  # every key is hidden: the weights and the output stay zero
        exps = np.exp(scores[i] - peak)
        weights[i] = exps / exps.sum()

        # Mix the values, each with a vector that says where it came from. (eq. 3)
        for j in range(n_k):
            out[i] += weights[i, j] * (value[j] + a_v[index[i, j]])

    # Backward needs these as they are now, whatever the caller changes in the meantime.
    inputs, scale, index = deepcopy((inputs, scale, index))
    weights.flags.writeable = False
    return out, Cache(inputs, scale, index, content, position, scores, weights)


def backward(d_out: Array, cache: Cache) -> Gradients:
    """From d_out, the gradient of a loss with respect to the output, find those of the inputs."""
    query, key, value, a_k, a_v = inputs = cache.inputs
    scale, index, weights = cache.scale, cache.index, cache.weights
    n_q, n_k = weights.shape
    d_query, d_key, d_value, d_a_k, d_a_v = (np.zeros(x.shape, weights.dtype) for x in inputs)
    d_weights, d_scores = np.zeros((2, n_q, n_k), weights.dtype)

    for i in range(n_q):
        # Back through eq. 3. Many pairs share a table row, so its gradient is a sum.
        for j in range(n_k):
            d_weights[i, j] = d_out[i] @ (value[j] + a_v[index[i, j]])
            d_value[j] += weights[i, j] * d_out[i]
            d_a_v[index[i, j]] += weights[i, j] * d_out[i]

        # Back through the softmax. Raising one score takes weight from all the others.
        mean = weights[i] @ d_weights[i]
        for j in range(n_k):
            d_scores[i, j] = weights[i, j] * (d_weights[i, j] - mean)

        # Back through eq. 5.
        for j in range(n_k):
            d_query[i] += scale * d_scores[i, j] * (key[j] + a_k[index[i, j]])
            d_key[j] += scale * d_scores[i, j] * query[i]
            d_a_k[index[i, j]] += scale * d_scores[i, j] * query[i]

    return Gradients(d_query, d_key, d_value, d_a_k, d_a_v, bias=d_scores)


if __name__ == "__main__":
    import doctest

    doctest.testmod(verbose=True)
