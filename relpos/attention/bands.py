"""For `blocked`: `gather` and `sum_by_row` on the pairs of one tile that need an index."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..arguments import Array
from ..vectorised import gather, sum_by_row
from .positions import relative_index

SHORT = 33  # queries, keys or table rows; up to here, a product is the fastest way to sum


class Band:
    """`gather` and `sum_by_row` for one band, with the indexing worked out once for all heads."""

    uses_row: Array | None = None  # (n_q, n_k, rows)  zeros and ones, for a short band only

    def __init__(self, n_q: int, n_k: int, start: int, left: int, right: int, dtype: Any) -> None:
        self.rows = rows = left + right + 1
        index = relative_index(n_q, n_k, (left, right), query_start=start)
        # Where each pair finds its number in a flattened (n_q, rows) array, and the reverse.
        # The reverse is unique between the end rows, where an offset belongs to one key or none.
        self.row_of_pair = index + rows * np.arange(n_q)[:, None]
        self.pair_of_row = np.full(n_q * rows, -1)
        self.pair_of_row[self.row_of_pair] = np.arange(n_q * n_k).reshape(n_q, n_k)
        self.has_pair = (self.pair_of_row >= 0).astype(dtype)
        self.ends = {row: (index == row).astype(dtype) for row in (0, rows - 1)}
        if max(n_q, n_k, rows) <= SHORT:
            self.uses_row = np.eye(rows, dtype=dtype)[index]

    def gather(self, by_row: Array) -> Array:
        return _flat(by_row).take(self.row_of_pair, axis=-1, mode="wrap")  # the fastest mode

    def sum_by_row(self, by_pair: Array) -> Array:
        if not by_pair.size:
            return np.zeros((*by_pair.shape[:-1], self.rows), by_pair.dtype)
        if self.uses_row is not None:  # for each query, (heads, n_k) @ (n_k, rows)
            by_row: Array = np.empty((*by_pair.shape[:-1], self.rows), by_pair.dtype)
            np.matmul(_by_query(by_pair), self.uses_row, out=_by_query(by_row))
            return by_row
        by_row = _flat(by_pair).take(self.pair_of_row, axis=-1, mode="wrap")
        by_row *= self.has_pair
        by_row = by_row.reshape(*by_pair.shape[:-1], self.rows)
        for row, members in self.ends.items():
            by_row[..., row] = np.vecdot(by_pair, members)
        return by_row


_reused = lru_cache(8)(Band)  # training asks for the same short band at every step


def band_for(n_q: int, n_k: int, start: int, left: int, right: int, dtype: Any) -> Band:
    make = _reused if max(n_q, n_k, left + right + 1) <= SHORT else Band
    return make(n_q, n_k, start, left, right, dtype)


class Graph:
    """With `relations` there is no pattern to use, and every key is in the band."""

    def __init__(self, index: Array, rows: int) -> None:
        self.gather = partial(gather, index=index)
        self.sum_by_row = partial(sum_by_row, index=index, rows=rows)


def _by_query(array: Array) -> Array:
    return array.reshape(-1, *array.shape[-2:]).swapaxes(0, 1)


def _flat(array: Array) -> Array:
    return array.reshape(*array.shape[:-2], math.prod(array.shape[-2:]))
