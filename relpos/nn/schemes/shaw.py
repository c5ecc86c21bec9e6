"""Shaw et al.: a learned vector for each clipped offset, added to the key and to the value.

::

    r       = clip(j - i, -k, k) + k
    e[i, j] = query[i] . (key[j] + a_k[r]) / sqrt(d)
    out[i]  = sum_j alpha[i, j] * (value[j] + a_v[r])

`relpos.forward` does all of that, so this file only owns the tables.
"""

from numpy.random import Generator

from ...arguments import Array
from ...attention.positions import pad_table
from ...attention.records import Gradients
from ..config import Config
from ..parameter import Parameter
from .interface import Arguments, Backward


class Shaw:
    def __init__(
        self, config: Config, rng: Generator, tables: tuple[str, ...] = ("a_k", "a_v")
    ) -> None:
        rows = 2 * config.max_distance + 1
        shape = (config.heads, rows, config.d) if config.per_head else (rows, config.d)
        self.tables = {name: Parameter(rng.normal(0, 0.02, shape)) for name in tables}
        self.zero_beyond = config.zero_beyond

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        arguments = {"query": query, "key": key}
        for name, table in self.tables.items():
            arguments[name] = pad_table(table.value) if self.zero_beyond else table.value

        def backward(grads: Gradients) -> tuple[Array, Array]:
            for name, table in self.tables.items():
                d_table = getattr(grads, name)
                table.grad += d_table[..., 1:-1, :] if self.zero_beyond else d_table
            return grads.query, grads.key

        return arguments, backward
