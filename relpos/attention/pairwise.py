"""The paper's own array form (eq. 5, section 3.3): look up a vector for each pair, then contract.

The looked-up vectors fill an (n_q, n_k, d) array for each table, which `vectorised` does without.
Every gradient comes back with all the leading axes, and `api.backward` sums those that are shared.
"""

from collections import namedtuple

import numpy as np

from ..arguments import Array
from ..vectorised import softmax
from .positions import relative_index

Cache = namedtuple("Cache", "inputs scale index content position scores weights")


def forward(
    query: Array,
    key: Array,
    value: Array,
    a_k: Array,
    a_v: Array,
    index: Array | None = None,
    bias: Array | float = 0.0,
    scale: float | None = None,
) -> tuple[Array, Cache]:
    n_q, n_k, k = query.shape[-2], key.shape[-2], a_k.shape[-2] // 2
    index = relative_index(n_q, n_k, k, query_start=n_k - n_q) if index is None else index
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    pair_k = look_up(a_k, index)  # (..., n_q, n_k, d_k)  the paper's a^K_ij
    pair_v = look_up(a_v, index)  # (..., n_q, n_k, d_v)  the paper's a^V_ij

    content = scale * query @ key.mT  # (..., n_q, n_k)  first term of eq. 5
    position = scale * np.einsum("...id,...ijd->...ij", query, pair_k)  # second term
    scores = content + position + bias  # (..., n_q, n_k)
    weights = softmax(scores)  # (..., n_q, n_k)
    out = weights @ value + np.einsum("...ij,...ijd->...id", weights, pair_v)  # eq. 3

    inputs = query, key, value, a_k, a_v
    return out, Cache(inputs, scale, index, content, position, scores, weights)


def backward(d_out: Array, cache: Cache) -> tuple[Array, ...]:
    query, key, value, a_k, a_v = cache.inputs
    scale, index, weights = cache.scale, cache.index, cache.weights
    pair_k, pair_v, rows = look_up(a_k, index), look_up(a_v, index), a_k.shape[-2]

    # Back through eq. 3.
    d_weights = d_out @ value.mT + np.einsum("...id,...ijd->...ij", d_out, pair_v)
    d_value = weights.mT @ d_out  # (..., n_k, d_v)
    d_pair_v = np.einsum("...ij,...id->...ijd", weights, d_out)  # (..., n_q, n_k, d_v)

    # Back through the softmax.
    mean = (weights * d_weights).sum(axis=-1, keepdims=True)  # (..., n_q, 1)
    d_scores = weights * (d_weights - mean)  # (..., n_q, n_k)

    # Back through eq. 5.
    d_query = scale * (d_scores @ key + np.einsum("...ij,...ijd->...id", d_scores, pair_k))
    d_key = scale * d_scores.mT @ query  # (..., n_k, d_k)
    d_pair_k = np.einsum("...ij,...id->...ijd", scale * d_scores, query)  # (..., n_q, n_k, d_k)

    d_a_k = look_up_backward(d_pair_k, index, rows)  # (..., rows, d_k)
    d_a_v = look_up_backward(d_pair_v, index, rows)  # (..., rows, d_v)
    return d_query, d_key, d_value, d_a_k, d_a_v, d_scores


def look_up(table: Array, index: Array) -> Array:
    """``table[index]`` for each head: ``(..., rows, d)`` to ``(..., n_q, n_k, d)``."""
    vectors: Array = table[*_each_head(table.shape[:-2]), index]
    return vectors


def look_up_backward(d_pair: Array, index: Array, rows: int) -> Array:
    """Each table row collects the gradients of all the pairs that looked it up."""
    *leading, _, _, d = d_pair.shape
    d_table = np.zeros((*leading, rows, d), d_pair.dtype)
    # `d_table[index] += d_pair` would keep just one of the pairs that share a row.
    np.add.at(d_table, (*_each_head(d_table.shape[:-2]), index), d_pair)
    return d_table


def _each_head(leading: tuple[int, ...]) -> list[Array]:
    """Indices for the leading axes, which send each head's pairs to that head's table."""
    return [axis[..., None, None] for axis in np.indices(leading, sparse=True)]
