"""One small call for each option of `forward`, shared by `relpos check` and `relpos vectors`.

Sizes all differ, tables are not zero and clipping is active, so that no common bug can hide.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from ..attention.positions import pad_table


class Example(NamedTuple):
    name: str
    description: str
    inputs: dict[str, Any]  # the differentiable arguments
    options: dict[str, Any]


def examples() -> list[Example]:
    rng = np.random.default_rng(0)

    def draw(**changes: tuple[int, ...] | None) -> dict[str, Array]:
        usual = {"query": (4, 2), "key": (4, 2), "value": (4, 5), "a_k": (3, 2), "a_v": (3, 5)}
        shapes = usual | changes
        return {name: rng.normal(size=shape).round(2) for name, shape in shapes.items() if shape}

    def with_rows(rows: int) -> dict[str, Array]:
        return draw(a_k=(rows, 2), a_v=(rows, 5))

    heads = {"query": (6, 4, 2), "key": (6, 4, 2), "value": (6, 4, 5)}
    padded = draw()
    padded |= {name: pad_table(padded[name]) for name in ("a_k", "a_v")}
    biased = draw(bias=(4, 4))
    biased["bias"][0, 2] = -np.inf
    mask = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 0, 1]], dtype=bool)
    cached = {"key": (6, 2), "value": (6, 5)}
    return [
        Example("both-tables", "the paper's method, k = 1", draw(), {}),
        Example("key-only", "no a_v", draw(a_v=None), {}),
        Example("value-only", "no a_k", draw(a_k=None), {}),
        Example("no-tables", "plain attention", draw(a_k=None, a_v=None), {}),
        Example("k-zero", "one row: the gradient of a_k is zero", with_rows(1), {}),
        Example("k-beyond-n", "nothing is clipped; the end rows are unused", with_rows(9), {}),
        Example("asymmetric", "2 to the left, 0 to the right", draw(), {"max_distance": (2, 0)}),
        Example("zero-beyond-window", "a zero row at each end of the tables", padded, {}),
        Example("causal", "no key after its query", draw(), {"causal": True}),
        Example("cached", "the last query sits at the last key", draw(**cached), {"causal": True}),
        Example("query-start", "the first query sits at key 1", draw(**cached), {"query_start": 1}),
        Example("mask", "query 1 has nothing to attend to", draw(), {"mask": mask}),
        Example("bias", "added after scaling; one entry is -inf", biased, {}),
        Example("scale", "multiplies both terms", draw(), {"scale": 1.5}),
        Example("relations", "a graph", with_rows(6), {"relations": rng.integers(6, size=(4, 4))}),
        Example("shared-tables", "six heads, one pair of tables", draw(**heads), {}),
        Example(
            "per-head-tables",
            "tables for each head",
            draw(**heads, a_k=(6, 3, 2), a_v=(6, 3, 5)),
            {},
        ),
        Example("broadcast", "six heads share the keys and values", draw(query=(6, 4, 2)), {}),
    ]
