"""The arithmetic of `vectorised`, on one small tile of the pairs at a time.

A softmax needs a whole row of scores but only one row. So take a block of queries, and as many
heads as fit in the processor's cache; finish that tile, and forget its weights. The backward
pass computes them again. Memory grows with n, not n², and the work stays in the cache.
"""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .positions import Array, gather, sum_by_row
from .records import BlockedCache, Gradients, Inputs, sum_to_shape

BLOCK = 128  # queries in a tile
TILE = 2**17  # pairs in a tile, where there are heads enough to choose

Heads = tuple[slice, ...]  # a range on each leading axis


def forward(x: Inputs) -> tuple[Array, BlockedCache]:
    out = np.empty((*x.pairs[:-1], x.value.shape[-1]), x.query.dtype)
    groups, kept = _groups(x), []

    def tile(block: Block, heads: Heads) -> tuple[Array, Array | None] | None:
        weights, row_weights = _weights(x, block, heads)
        mixed = out[*heads, block.queries]  # (..., block, d_v)
        np.matmul(weights, x.value[*heads, block.keys], out=mixed)
        if row_weights is not None:
            mixed += _times(row_weights, _part(x.a_v, heads))
        return (weights, row_weights) if x.pairs[-2] <= BLOCK else None  # one block: keep it

    with _threads(len(groups)) as each:
        for block in _blocks(x):
            kept = [result for result in each(partial(tile, block), groups) if result]
    return out, BlockedCache(x, kept)


def backward(d_out: Array, cache: BlockedCache) -> Gradients:
    x, dtype = cache.inputs, d_out.dtype
    d_query, d_key, d_value = (np.zeros(a.shape, dtype) for a in (x.query, x.key, x.value))
    shared = {n: np.zeros(x.given[n], dtype) for n in ("a_k", "a_v", "bias") if n in x.given}
    groups = _groups(x)

    def tile(block: Block, heads: Heads, kept: Any) -> dict[str, Array]:
        i, j = (*heads, block.queries), (*heads, block.keys)
        a_k, a_v = _part(x.a_k, heads), _part(x.a_v, heads)
        weights, row_weights = kept or _weights(x, block, heads)
        shares = {}

        # Back through eq. 3.
        d_value[j] += weights.mT @ d_out[i]
        d_scores = d_out[i] @ x.value[j].mT  # d_weights for now
        if row_weights is not None:
            block.add_gathered(d_scores, _times(d_out[i], a_v.mT), heads)
            shares["a_v"] = _table_gradient(row_weights, d_out[i], a_v)

        # Back through the softmax, in place.
        d_scores -= np.vecdot(weights, d_scores)[..., None]
        d_scores *= weights
        if "bias" in shared:
            shares["bias"] = d_scores.copy()

        # Back through eq. 5.
        d_scores *= x.scale
        d_key[j] += d_scores.mT @ x.query[i]
        np.matmul(d_scores, x.key[j], out=d_query[i])
        if "a_k" in shared:
            d_table_scores = block.sum_by_row(d_scores, heads)
            d_query[i] += _times(d_table_scores, a_k)
            shares["a_k"] = _table_gradient(d_table_scores, x.query[i], a_k)
        return shares

    with _threads(len(groups)) as each:
        for block in _blocks(x):
            results = each(partial(tile, block), groups, cache.kept or itertools.repeat(None))
            # Heads may share a table or a bias. Their shares are added here, in a fixed order,
            # so that the sum does not depend on which thread finishes first.
            for heads, shares in zip(groups, results, strict=True):
                for name, share in shares.items():
                    pairs = (block.queries, block.keys) if name == "bias" else ()
                    total = _part(shared[name], heads, *pairs)
                    total += sum_to_shape(share, total.shape)
    return Gradients(d_query, d_key, d_value, *map(shared.get, ("a_k", "a_v", "bias")))


def _weights(x: Inputs, block: "Block", heads: Heads) -> tuple[Array, Array | None]:
    """One tile's weights and, if there is an `a_v`, their sums by table row."""
    query = x.query[*heads, block.queries]
    scores = query @ x.key[*heads, block.keys].mT  # (..., block, keys)
    if "a_k" in x.given:
        block.add_gathered(scores, _times(query, _part(x.a_k, heads).mT), heads)
    scores *= x.scale
    if block.bias is not None:
        scores += _part(block.bias, heads)

    # Softmax in place. The floors leave a wholly masked row at zero.
    scores -= scores.max(axis=-1, keepdims=True, initial=np.finfo(scores.dtype).min)
    weights = np.exp(scores, out=scores)
    weights *= 1 / np.maximum(_row_sums(weights), 1)[..., None]
    return weights, block.sum_by_row(weights, heads) if "a_v" in x.given else None


class Block:
    """Consecutive queries, the keys that they can see, and `gather` and `sum_by_row` for them.

    Keys far to the left of the whole block all use the table's first row, and keys far to the
    right its last. Only the band between needs an index::

                 first row  |      band       |  last row
        query    0 0 0 0 0 0 1 2 3 4 4 4 4 4 4 4 4 4 4 4
        query    0 0 0 0 0 0 0 1 2 3 4 4 4 4 4 4 4 4 4 4
    """

    def __init__(self, x: Inputs, queries: slice) -> None:
        first, last = x.query_start + queries.start, x.query_start + queries.stop - 1
        n_keys = min(max(last + 1, 0), x.pairs[-1]) if x.causal else x.pairs[-1]
        self.queries, self.keys, self.rows = queries, slice(0, n_keys), x.a_k.shape[-2]
        biased = x.causal or x.mask is not None or "bias" in x.given
        self.bias = x.masked_bias(queries, self.keys) if biased else None
        self.labelled = x.relations is not None
        if self.labelled:  # a graph has no band
            self.index = x.index(queries, self.keys)
            return

        start = min(max(first - x.left, 0), n_keys)
        self.band = slice(start, min(max(last + x.right + 1, start), n_keys))
        index = x.index(queries, self.band)  # (block, band)
        n, width = index.shape
        # Where each pair finds its number in a flattened (block, rows) array, and the reverse.
        # The reverse is unique between the end rows, where each offset belongs to one key.
        self.row_of_pair = index + self.rows * np.arange(n)[:, None]
        self.pair_of_row = np.full(n * self.rows, -1)
        self.pair_of_row[self.row_of_pair] = np.arange(n * width).reshape(n, width)
        self.ends = [(row, (index == row).astype(x.query.dtype)) for row in (0, self.rows - 1)]

    def add_gathered(self, by_pair: Array, by_row: Array, heads: Heads) -> None:
        """``by_pair += gather(by_row, index)``."""
        if self.labelled:
            by_pair += gather(by_row, _part(self.index, heads))
            return
        by_pair[..., : self.band.start] += by_row[..., :1]
        by_pair[..., self.band] += _flat(by_row).take(self.row_of_pair, axis=-1, mode="wrap")
        by_pair[..., self.band.stop :] += by_row[..., -1:]

    def sum_by_row(self, by_pair: Array, heads: Heads) -> Array:
        """``sum_by_row(by_pair, index, rows)``."""
        if self.labelled:
            return sum_by_row(by_pair, _part(self.index, heads), self.rows)
        band = by_pair[..., self.band]
        by_row = np.zeros((*band.shape[:-1], self.rows), band.dtype)
        if band.size:
            _flat(band).take(self.pair_of_row, axis=-1, out=_flat(by_row), mode="wrap")
            _flat(by_row)[...] *= (self.pair_of_row >= 0).astype(band.dtype)
            for row, members in self.ends:
                by_row[..., row] = np.vecdot(band, members)
        by_row[..., 0] += _row_sums(by_pair[..., : self.band.start])
        by_row[..., -1] += _row_sums(by_pair[..., self.band.stop :])
        return by_row


def _blocks(x: Inputs) -> Iterator[Block]:
    n_q = x.pairs[-2]
    return (Block(x, slice(i, min(i + BLOCK, n_q))) for i in range(0, n_q, BLOCK))


def _groups(x: Inputs) -> list[Heads]:
    """Split the leading axes into groups of heads, each with about `TILE` pairs to a block."""
    *leading, n_q, n_k = x.pairs
    room = TILE // max(1, min(n_q, BLOCK) * max(n_k, x.query.shape[-1]))
    ranges = []
    for length in reversed(leading):
        step = max(1, min(length, room))
        ranges.append([slice(start, start + step) for start in range(0, length, step)])
        room //= step
    return list(itertools.product(*reversed(ranges)))


def _part(
    array: Array, heads: Heads, rows: slice = slice(None), columns: slice = slice(None)
) -> Array:
    """The view of `array` that these heads use; an axis that is broadcast stays whole."""
    ranges = (*heads, rows, columns)[len(heads) + 2 - array.ndim :]
    return array[
        *(slice(None) if n == 1 else r for n, r in zip(array.shape, ranges, strict=True)), ...
    ]


def _flat(array: Array) -> Array:
    return array.reshape(*array.shape[:-2], array.shape[-2] * array.shape[-1])


def _stacked(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _row_sums(array: Array) -> Array:
    return array @ np.ones(array.shape[-1], array.dtype)  # several times faster than sum


def _times(array: Array, table: Array) -> Array:
    """``array @ table``; one large product, not one for each head, if they share the table."""
    if table.ndim > 2:
        return array @ table
    return (_stacked(array) @ table).reshape(*array.shape[:-1], table.shape[-1])


def _table_gradient(by_row: Array, vectors: Array, table: Array) -> Array:
    """``by_row.mT @ vectors``; summed over the heads in the same product if they share the table."""
    return by_row.mT @ vectors if table.ndim > 2 else _stacked(by_row).T @ _stacked(vectors)


_BLAS_SETTING = threading.Lock()  # the setting is the process's, so one call changes it at a time


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _threads(tasks: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that takes over BLAS's threads, so that exp and the rest use them too."""
    count = min(tasks, max((library["num_threads"] for library in _blas().info()), default=1))
    if count < 2:
        yield map
        return
    with _BLAS_SETTING, _blas().limit(limits=1), ThreadPoolExecutor(count) as pool:
        yield pool.map
