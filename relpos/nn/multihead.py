"""Multi-head attention: four projections and a position scheme around `relpos.forward`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from ..arguments import Array
from ..attention import api
from ..attention.positions import offsets
from ..attention.records import Cache
from .config import Config
from .layers import Linear
from .schemes.interface import Arguments, MakeScheme

METHOD = "blocked"  # the fastest; all the methods give the same numbers


class Attention:
    window: int | None = None  # for layers that relpos 0.2.0 pickled

    def __init__(
        self, config: Config, scheme: MakeScheme, rng: Generator, causal: bool = False
    ) -> None:
        self.heads, self.causal, self.window = config.heads, causal, config.window
        self.query = Linear(config.width, config.width, rng)
        self.key = Linear(config.width, config.width, rng)
        self.value = Linear(config.width, config.width, rng)
        self.out = Linear(config.width, config.width, rng)
        self.positions = scheme(config, rng)

    def __call__(
        self,
        x: Array,  # (batch, n_q, width)  makes the queries
        source: Array,  # (batch, n_k, width)  makes the keys and values
        mask: Array | None = None,  # (batch, n_k)  false at padding
        trace: "Trace | None" = None,  # gets a record of this call
    ) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
        query, query_backward = self.query(x)
        key, key_backward = self.key(source)
        value, value_backward = self.value(source)
        query, key, value = (split_heads(y, self.heads) for y in (query, key, value))

        arguments, positions_backward = self.positions(query, key, self.causal)
        arguments = arguments | {"value": value, "causal": self.causal}
        if mask is not None:
            arguments["mask"] = mask[:, None, None, :]
        if self.window is not None:
            near = abs(offsets(query.shape[-2], key.shape[-2], None)) < self.window
            arguments["mask"] = arguments.get("mask", True) & near
        if trace is not None:
            trace.append(Call(self, query, key, arguments))
        mixed, cache = api.forward(**arguments, method=METHOD)  # (batch, heads, n_q, d)
        out, out_backward = self.out(join_heads(mixed))

        def backward(d_out: Array) -> tuple[Array, Array]:
            grads = api.backward(split_heads(out_backward(d_out), self.heads), cache)
            d_query, d_key = positions_backward(grads)
            d_x = query_backward(join_heads(d_query))
            d_source = key_backward(join_heads(d_key)) + value_backward(join_heads(grads.value))
            return d_x, d_source

        return out, backward


def split_heads(x: Array, heads: int) -> Array:
    """``(batch, n, width)`` to ``(batch, heads, n, d)``."""
    batch, n, width = x.shape
    return x.reshape(batch, n, heads, width // heads).swapaxes(1, 2)


def join_heads(x: Array) -> Array:
    """``(batch, heads, n, d)`` to ``(batch, n, width)``."""
    batch, heads, n, d = x.shape
    return x.swapaxes(1, 2).reshape(batch, n, heads * d)


class Call(NamedTuple):
    """One call of an attention layer, kept so that it can be looked into afterwards."""

    layer: Attention
    query: Array  # as they were before the scheme
    key: Array
    arguments: Arguments  # what `relpos.forward` was given

    def cache(self) -> Cache:
        """Repeat the call by the method that keeps its scores and weights."""
        _, cache = api.forward(**self.arguments, method="vectorised", max_bytes=math.inf)
        assert isinstance(cache, Cache)
        return cache


Trace = list[Call]
