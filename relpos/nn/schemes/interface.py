"""What a position scheme is.

Each self-attention layer makes its own, as ``scheme = Class(config, rng)``, and calls it with
the queries ``(batch, heads, n_q, d)`` and keys ``(batch, heads, n_k, d)``::

    arguments, backward = scheme(query, key, causal)
    out, cache = relpos.forward(value=value, causal=causal, **arguments)
    d_query, d_key = backward(relpos.backward(d_out, cache))

`backward` also adds to the gradients of the scheme's parameters. The keys start at position 0, and
the last query sits at the last key. Our models have n_q = n_k; cached decoding has fewer queries.

A dict `terms`, if the scheme has one, tells the explorer what the terms of its score are.

Absolute positions are added to the input instead, once: ``x, backward = add(x)``.
"""

from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from ...arguments import Array
from ...attention.records import Gradients
from ..config import Config

Arguments = dict[str, Any]  # for relpos.forward: query, key, and whatever carries the positions
Backward = Callable[[Gradients], tuple[Array, Array]]
Scheme = Callable[[Array, Array, bool], tuple[Arguments, Backward]]
AddPositions = Callable[[Array], tuple[Array, Callable[[Array], Array]]]
MakeScheme = Callable[[Config, Generator], Scheme]


class NoPositions:
    """The least that a scheme can be: the queries and keys go through as they are."""

    def __init__(self, config: Config, rng: Generator) -> None:
        pass

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        return {"query": query, "key": key}, unchanged


def unchanged(grads: Gradients) -> tuple[Array, Array]:
    """The backward pass of a scheme that learns nothing and leaves the queries and keys alone."""
    return grads.query, grads.key
