"""Plumbing: the public helpers that go from pairs (i, j) to table rows, and back."""

import numpy as np
from numpy.typing import ArrayLike

from .. import vectorised
from ..arguments import Array, MaxDistance, first_query, integer, matrices, row_index, window


def relative_index(
    n_q: int, n_k: int, max_distance: MaxDistance, *, query_start: int | None = None
) -> Array:
    """Give each pair (i, j) its table row: the offset j - i, clipped, counted from the left.

    `max_distance` is the paper's k, or ``(left, right)``. `query_start` is the position of the
    first query among the keys. By default the last query sits at the last key.

    >>> relative_index(3, 3, 1)
    array([[1, 2, 2],
           [0, 1, 2],
           [0, 0, 1]])
    """
    left, right = window(max_distance)
    offset = offsets(n_q, n_k, query_start, limit=max(left, right))
    index: Array = np.clip(offset, -left, right) + left
    return index


def gather(by_row: ArrayLike, index: ArrayLike) -> Array:
    """Hand each pair the number that its query holds for its row: ``by_row[i, index[i, j]]``.

    Takes ``(..., n_q, rows)`` to ``(..., n_q, n_k)``.

    >>> gather([[10, 20, 30]], [[0, 0, 1, 2]])
    array([[10, 10, 20, 30]])
    """
    by_row = matrices("by_row", by_row)
    index = row_index("index", index, rows=by_row.shape[-1])
    _check_match("by_row", by_row, index, axes=slice(-1))  # (..., n_q)
    return vectorised.gather(by_row, index)


def sum_by_row(by_pair: ArrayLike, index: ArrayLike, rows: int) -> Array:
    """Add up, for each query, the pairs that share a table row: the adjoint of `gather`.

    Takes ``(..., n_q, n_k)`` to ``(..., n_q, rows)``.

    >>> sum_by_row([[1.0, 2.0, 4.0, 8.0]], [[0, 0, 1, 2]], rows=3)
    array([[3., 4., 8.]])
    """
    by_pair = matrices("by_pair", by_pair)
    rows = integer("rows", rows, least=0)
    index = row_index("index", index, rows)
    _check_match("by_pair", by_pair, index, axes=slice(None))
    by_pair = by_pair.astype(np.result_type(by_pair, 1.0), copy=False)
    by_pair, index = np.broadcast_arrays(by_pair, index)
    return vectorised.sum_by_row(by_pair, index, rows)


def pad_table(table: ArrayLike) -> Array:
    """Add a zero row at each end, so that pairs beyond the window get nothing from the table.

    This widens ``max_distance`` by one on each side. The gradient of the real rows is
    ``[..., 1:-1, :]`` of the padded table's.

    >>> pad_table([[1], [2], [3]]).ravel()
    array([0, 1, 2, 3, 0])
    """
    table = matrices("table", table)
    return np.pad(table, [(0, 0)] * (table.ndim - 2) + [(1, 1), (0, 0)])


def offsets(n_q: int, n_k: int, query_start: int | None = None, limit: int = 2**62) -> Array:
    """Return j - i for each pair, ``(n_q, n_k)``. Offsets larger than `limit` may be shortened."""
    n_q, n_k = integer("n_q", n_q, least=0), integer("n_k", n_k, least=0)
    start = first_query(n_q, n_k, query_start)
    start = min(max(start, -n_q - limit), n_k + limit)  # so that any Python integer fits in int64
    return np.arange(n_k) - np.arange(start, start + n_q)[:, None]


def _check_match(name: str, array: Array, index: Array, axes: slice) -> None:
    try:
        np.broadcast_shapes(array.shape[axes], index.shape[axes])
    except ValueError:
        raise ValueError(
            f"{name} has shape {array.shape}, which does not match index, {index.shape}; "
            "index is (..., n_q, n_k)"
        ) from None
