"""The arithmetic of `vectorised`, on one small tile of the pairs at a time.

A softmax needs a whole row of scores, but only one row. So take a block of queries and finish it.
Its weights are kept while they fit in `KEPT_BYTES`, and the backward pass computes the rest again.
Beyond that fixed amount and one copy of the inputs, memory grows with n, not n².

Keys far to the left of a whole block all use the table's first row, and keys far to the right
its last. Only the band between needs an index::

             first row |    band     | last row
    query    0 0 0 0 0 | 0 1 2 3 4 4 | 4 4 4 4 4
    query    0 0 0 0 0 | 0 0 1 2 3 4 | 4 4 4 4 4

Outside the band, then, this is plain attention to keys and values with an end row added.

A tile is one block of queries, for a group of heads. This file is written for speed: to learn the
method, read `loops.py` or `vectorised.py`.
"""

import itertools
import math
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from threading import Event
from typing import NamedTuple

import numpy as np

from ..arguments import Array
from ..vectorised import sum_to_shape
from . import threads
from .bands import Band, Graph, band_for
from .records import SEQUENCES, BlockedCache, Gradients, Heads, Inputs, part

BLOCK = 128  # queries in a tile
SMALL_TILE = 2**17  # pairs; a smaller tile is not worth handing to another thread
LARGE_TILE = 2**18  # pairs; a larger tile no longer fits in the processor's cache
KEPT_BYTES = 2**25  # of weights, for all the heads of a call together

# Linux's malloc gives freed memory back to the system, and fetching it again for the next call can
# take as long as the arithmetic. Once it has freed a large array, it keeps twice that size at hand.
np.empty(30 * 2**20, np.uint8)  # never written to, so it takes no real memory

Weights = namedtuple("Weights", "weights row_weights")  # what is kept of a tile


class Tile(NamedTuple):
    """A block of queries, for one group of heads, as far as its weights."""

    queries: slice
    keys: slice  # all that the block can see
    near: slice  # those of them in the band
    band: Band | Graph
    key: Array  # (..., keys, d_k)  outside the band, with an end row of a_k added
    value: Array  # (..., keys, d_v)  likewise with a_v
    weights: Array  # (..., block, keys)
    row_weights: Array | None  # (..., block, rows)  of the band alone, if there is an a_v


def forward(inputs: Inputs) -> tuple[Array, BlockedCache]:
    available = threads.available()
    groups = _groups(inputs, available)
    count = min(available, len(groups))  # of threads
    out = np.empty((*inputs.pairs[:-1], inputs.value.shape[-1]), inputs.query.dtype)
    bands = lru_cache(4)(band_for)  # all but the end blocks have the same band
    room = _room_for_weights(inputs)
    kept: list[list[Tile | Weights]] = [[] for _ in groups]

    def work(thread: int, stop: Event) -> None:
        for group in range(thread, len(groups), count):
            heads = groups[group]
            x = inputs.of_heads(heads) if len(groups) > 1 else inputs
            for tile in _tiles(x, bands, room=room[heads]):
                if stop.is_set():
                    return
                mixed = np.matmul(tile.weights, tile.value, out=out[*heads, tile.queries])
                if tile.row_weights is not None:
                    mixed += _times(tile.row_weights, x.a_v)
                if x.pairs[-2] <= BLOCK:  # the only tile is kept whole, to save indexing again
                    kept[group].append(tile)
                elif tile.queries.stop <= room.shape[-2]:
                    kept[group].append(Weights(tile.weights, tile.row_weights))

    threads.run(work, count)
    return out, BlockedCache(inputs, groups, kept)


def backward(d_out: Array, cache: BlockedCache) -> Gradients:
    inputs, groups = cache.inputs, cache.groups
    bands = lru_cache(4)(band_for)
    *leading, n_q, _ = inputs.pairs
    allocate = np.empty if n_q else np.zeros  # with no queries, no tile fills them
    totals = {name: allocate(getattr(inputs, name).shape, d_out.dtype) for name in SEQUENCES}
    for name, shape in inputs.given.items():
        if name not in SEQUENCES:
            totals[name] = np.zeros(shape, d_out.dtype)

    # Heads may share a table or a bias. Each extra thread sums its share of such a gradient in an
    # array of its own. With a large shared bias, there is room for fewer threads.
    shared = [name for name in totals if list(totals[name].shape[:-2]) != leading]
    room_for = 1 + KEPT_BYTES // max(sum(totals[name].nbytes for name in shared), 1)
    count = min(threads.available(), len(groups), room_for)
    shares = [totals]
    for _ in range(count - 1):
        shares.append(totals | {name: np.zeros_like(totals[name]) for name in shared})

    def work(thread: int, stop: Event) -> None:
        for group in range(thread, len(groups), count):
            heads, kept = groups[group], cache.kept[group]
            x = inputs.of_heads(heads) if len(groups) > 1 else inputs
            d = Gradients(**{name: part(d_x, heads) for name, d_x in shares[thread].items()})
            for tile in kept if n_q <= BLOCK else _tiles(x, bands, kept=kept):
                if stop.is_set():
                    return
                _tile_backward(x, tile, d_out[*heads, tile.queries], d)

    threads.run(work, count)
    for share in shares[1:]:
        for name in shared:
            totals[name] += share[name]
    return Gradients(**totals)


def _tile_backward(x: Inputs, tile: Tile, d_out: Array, d: Gradients) -> None:
    """Add this tile's terms to the gradients."""
    weights, near, band = tile.weights, tile.near, tile.band
    d_out = np.ascontiguousarray(d_out)  # once, and not for each product with a table

    # Back through eq. 3.
    _add_to_keys(d.value, tile, weights, d_out)
    d_scores: Array = d_out @ tile.value.mT  # d_weights, for now
    if d.a_v is not None and tile.row_weights is not None:
        d_scores[..., near] += band.gather(_times(d_out, x.a_v.mT))
        _add_to_table(d.a_v, tile.row_weights, weights, near, d_out)

    # Back through the softmax, in place.
    d_scores -= np.vecdot(weights, d_scores)[..., None]
    d_scores *= weights
    if d.bias is not None:
        d_bias = part(d.bias, (), tile.queries, tile.keys)
        d_bias += sum_to_shape(d_scores, d_bias.shape)

    # Back through eq. 5.
    query = x.scale * x.query[..., tile.queries, :]
    _add_to_keys(d.key, tile, d_scores, query)
    d_block = np.matmul(d_scores, tile.key, out=d.query[..., tile.queries, :])
    if d.a_k is not None:
        d_table_scores = band.sum_by_row(d_scores[..., near])
        d_block += _times(d_table_scores, x.a_k)
        _add_to_table(d.a_k, d_table_scores, d_scores, near, query)
    d_block *= x.scale


def _add_to_keys(gradient: Array, tile: Tile, by_pair: Array, vectors: Array) -> None:
    """Add ``by_pair.mT @ vectors`` to d_key or d_value. The first block starts the sum."""
    if tile.queries.start == 0:
        np.matmul(by_pair.mT, vectors, out=gradient[..., tile.keys, :])
        gradient[..., tile.keys.stop :, :] = 0
    else:
        gradient[..., tile.keys, :] += by_pair.mT @ vectors


def _add_to_table(
    d_table: Array, by_row: Array, by_pair: Array, near: slice, vectors: Array
) -> None:
    """Add ``by_row.mT @ vectors`` for the band; the pairs outside it go to the end rows."""
    if near.stop - near.start < by_pair.shape[-1]:
        by_row = by_row.copy()
        by_row[..., 0] += _row_sums(by_pair[..., : near.start])
        by_row[..., -1] += _row_sums(by_pair[..., near.stop :])
    if d_table.ndim == 2:  # one product also sums over the heads
        by_row, vectors = _stacked(by_row), _stacked(vectors)
    d_table += sum_to_shape(by_row.mT @ vectors, d_table.shape)


def _tiles(
    x: Inputs, bands: Callable[..., Band], room: Array | None = None, kept: Sequence[Weights] = ()
) -> Iterator[Tile]:
    """Yield the tiles of one group of heads. Each is valid until the next is asked for.

    Forward has the first tiles' weights written in `room`, and backward passes them as `kept`.
    """
    n_q, n_k = x.pairs[-2:]
    key, value = x.key, x.value
    before = 0  # where the last tile's band began
    for start, found in itertools.zip_longest(range(0, n_q, BLOCK), kept):
        queries = slice(start, min(start + BLOCK, n_q))
        first, stop = x.query_start + queries.start, x.query_start + queries.stop  # as positions
        keys = _within(0, stop if x.causal else n_k, n_k)
        band: Band | Graph
        if x.relations is None:
            near = _within(first - x.left, stop + x.right, keys.stop)
            shape = (stop - first, near.stop - near.start)
            band = bands(*shape, first - near.start, x.left, x.right, x.query.dtype)
        else:
            near, band = keys, Graph(part(x.relations, (), queries, keys), x.a_k.shape[-2])

        if key is x.key and near != keys:  # begin as if every key lay to the right of the band
            key, value = x.key + x.a_k[..., -1:, :], x.value + x.a_v[..., -1:, :]
        if key is not x.key:
            _move_band(key, x.key, x.a_k, before, near)
            _move_band(value, x.value, x.a_v, before, near)
            before = near.start

        if found is None:
            out = None
            if room is not None and queries.stop <= room.shape[-2]:
                out = room[..., queries, keys]
            found = _weights(x, queries, near, band, key[..., keys, :], out)
        yield Tile(queries, keys, near, band, key[..., keys, :], value[..., keys, :], *found)


def _weights(
    x: Inputs, queries: slice, near: slice, band: Band | Graph, key: Array, out: Array | None
) -> Weights:
    """Eq. 5 and the softmax, for one tile."""
    weights = _scores(x, queries, near, band, key, out)
    totals = _exp_in_place(weights)
    if not np.all((totals > 1e-20) & (totals < 1e30)):  # seldom: subtract each row's peak first
        weights = _scores(x, queries, near, band, key, out)
        weights -= weights.max(axis=-1, keepdims=True, initial=np.finfo(weights.dtype).min)
        totals = _exp_in_place(weights)
    weights *= 1 / np.maximum(totals, 1e-20)[..., None]  # a wholly masked row stays zero
    return Weights(weights, band.sum_by_row(weights[..., near]) if "a_v" in x.given else None)


def _scores(
    x: Inputs, queries: slice, near: slice, band: Band | Graph, key: Array, out: Array | None
) -> Array:
    query, n_k = x.scale * x.query[..., queries, :], key.shape[-2]
    scores: Array = np.matmul(query, key.mT, out=out)  # (..., block, keys)
    if "a_k" in x.given:
        scores[..., near] += band.gather(_times(query, x.a_k.mT))
    if x.mask is not None or "bias" in x.given:
        scores += x.masked_bias(queries, slice(n_k))
    elif x.causal:  # the whole block sees the keys that come before it
        later = _within(x.query_start + queries.start, n_k, n_k)
        scores[..., later] += x.masked_bias(queries, later)
    return scores


def _exp_in_place(scores: Array) -> Array:
    """Return the sum of each row."""
    with np.errstate(over="ignore", invalid="ignore"):
        return _row_sums(np.exp(scores, out=scores))


def _move_band(shifted: Array, vectors: Array, table: Array, before: int, near: slice) -> None:
    """Update the keys or values with their end rows, as the band moves right from `before`."""
    passed = slice(before, near.start)
    shifted[..., passed, :] = vectors[..., passed, :] + table[..., :1, :]
    shifted[..., near, :] = vectors[..., near, :]


def _within(start: int, stop: int, length: int) -> slice:
    return slice(min(max(start, 0), length), min(max(stop, 0), length))


def _room_for_weights(x: Inputs) -> Array:
    """One array for all that are kept: the system is slow to hand out many small ones."""
    *leading, n_q, n_k = x.pairs
    if n_q > BLOCK:  # a single block is always kept, as its size is linear in n
        per_query = math.prod(leading) * (n_k + x.a_k.shape[-2]) * x.query.itemsize
        n_q = min(n_q, KEPT_BYTES // max(per_query, 1))
    return np.empty((*leading, n_q, n_k), x.query.dtype)


def _groups(x: Inputs, thread_count: int) -> list[Heads]:
    """Split the leading axes into a group for each thread, or more if tiles would be large."""
    *leading, n_q, n_k = x.pairs
    per_head = max(1, min(n_q, BLOCK) * max(n_k, x.key.shape[-1] + x.value.shape[-1]))
    per_thread = math.ceil(math.prod(leading) / thread_count)
    room = min(max(per_thread, SMALL_TILE // per_head), LARGE_TILE // per_head)  # heads in a group
    ranges = []
    for length in reversed(leading):
        step = max(1, min(length, room))
        ranges.append([slice(start, start + step) for start in range(0, length, step)])
        room //= step
    return list(itertools.product(*reversed(ranges)))


# Faster spellings of simple things.


def _row_sums(array: Array) -> Array:
    return array @ np.ones(array.shape[-1], array.dtype)


def _times(array: Array, table: Array) -> Array:
    """``array @ table``, as one large product if the heads share the table."""
    if table.ndim > 2:
        return array @ table
    return (_stacked(array) @ table).reshape(*array.shape[:-1], table.shape[-1])


def _stacked(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])
