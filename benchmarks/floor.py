"""The work that no tuning of `blocked` can remove: NumPy's matrix products, and one `exp`."""

from collections.abc import Callable
from itertools import product
from threading import Event

import numpy as np

import relpos
from relpos.attention import blocked, threads


def floor(arrays: list[np.ndarray], d_out: np.ndarray) -> Callable[[], None]:
    """Return a function that does just that work, on the same tiles and threads as `blocked`.

    Both passes need six products with a number for each pair, and six with a number for each table
    row. Nothing is computed twice, looked up, added or stored, so the results mean nothing.
    """
    query, key, value, a_k, a_v = arrays
    groups = relpos.forward(*arrays, method="blocked")[1].groups
    count, starts = min(threads.available(), len(groups)), range(0, query.shape[-2], blocked.BLOCK)

    def work(thread: int, _: Event) -> None:
        for heads, start in product(groups[thread::count], starts):
            block = (*heads, slice(start, start + blocked.BLOCK))
            for left, right, table in [(query[block], key, a_k), (d_out[block], value, a_v)]:
                by_pair = left @ right[heads].mT
                by_pair @ right[heads]
                by_pair.mT @ left

                stacked = left.reshape(-1, left.shape[-1])
                by_row = stacked @ table.T
                by_row @ table
                by_row.T @ stacked
            np.exp(by_pair, out=by_pair)

    return lambda: threads.run(work, count)
