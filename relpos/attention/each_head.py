"""Plumbing: run `loops`, which knows of one head only, on every head in turn.

Query, key and value must have the same leading axes. Every gradient comes back with those axes.
"""

from collections import namedtuple

import numpy as np

from .. import loops
from ..arguments import Array

Cache = namedtuple("Cache", "heads inputs index content position scores weights")


def forward(
    query: Array,
    key: Array,
    value: Array,
    a_k: Array,
    a_v: Array,
    index: Array | None,
    bias: Array,
    scale: float,
) -> tuple[Array, Cache]:
    leading, pairs = query.shape[:-2], (*query.shape[:-1], key.shape[-2])
    a_k, a_v = (np.broadcast_to(table, (*leading, *table.shape[-2:])) for table in (a_k, a_v))
    bias = np.broadcast_to(bias, pairs)
    out = np.zeros((*pairs[:-1], value.shape[-1]), query.dtype)
    content, position, scores, weights = np.zeros((4, *pairs), query.dtype)
    used, heads = np.zeros(pairs, int), {}
    for at in np.ndindex(leading):
        rows = None if index is None else np.broadcast_to(index, pairs)[at]
        arrays = query[at], key[at], value[at], a_k[at], a_v[at]
        out[at], head = loops.forward(*arrays, rows, bias[at], scale)
        heads[at], used[at], weights[at] = head, head.index, head.weights
        content[at], position[at], scores[at] = head.content, head.position, head.scores
    inputs = [query, key, value, a_k, a_v, bias]
    return out, Cache(heads, inputs, used, content, position, scores, weights)


def backward(d_out: Array, cache: Cache) -> list[Array]:
    gradients = [np.zeros(x.shape, d_out.dtype) for x in cache.inputs]
    for at, head in cache.heads.items():
        for gradient, share in zip(gradients, loops.backward(d_out[at], head), strict=True):
            gradient[at] = share
    return gradients
