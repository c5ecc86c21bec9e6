"""Plumbing: the records that pass between the argument checks, the methods and the caller."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..arguments import Array

ALL = slice(None)
Heads = tuple[slice, ...]  # a range on each leading axis
SEQUENCES = ("query", "key", "value")
PER_PAIR = ("index", "content_scores", "position_scores", "scores", "weights")  # fields of Cache


@dataclass(frozen=True)
class Inputs:
    """Copies of one call's arguments: checked, of one dtype, and with nothing left to default."""

    query: Array  # (..., n_q, d_k)  these three have the same leading axes
    key: Array  # (..., n_k, d_k)
    value: Array  # (..., n_k, d_v)
    a_k: Array  # (..., rows, d_k)  zeros if it was not given
    a_v: Array  # (..., rows, d_v)  likewise
    scale: float
    left: int
    right: int
    query_start: int
    causal: bool
    relations: Array | None  # (..., n_q, n_k)  in these three, any axis may have length 1
    mask: Array | None  # (..., n_q, n_k)
    bias: Array  # (..., n_q, n_k)  zeros if it was not given
    given: dict[str, tuple[int, ...]]  # the shape of each differentiable argument that was given

    @property
    def pairs(self) -> tuple[int, ...]:
        """The shape ``(..., n_q, n_k)``."""
        return (*self.query.shape[:-1], self.key.shape[-2])

    def masked_bias(self, queries: slice = ALL, keys: slice = ALL) -> Array:
        """The additive term of each pair in these ranges: its bias, or -inf if it is masked."""
        bias = part(self.bias, (), queries, keys)
        if self.mask is not None:
            bias = np.where(part(self.mask, (), queries, keys), bias, -np.inf)
        if self.causal:
            i, j = range(self.pairs[-2])[queries], range(self.pairs[-1])[keys]
            diagonal = min(max(self.query_start + i.start - j.start, -len(i)), len(j))
            bias = np.where(np.tri(len(i), len(j), diagonal, bool), bias, -np.inf)
        return bias

    def of_heads(self, heads: Heads) -> "Inputs":
        """The same call for some of the heads only."""
        arrays = {name: getattr(self, name) for name in (*self.given, "relations", "mask")}
        parts: dict[str, Any] = {n: part(x, heads) for n, x in arrays.items() if x is not None}
        return replace(self, **parts)


def part(array: Array, heads: Heads, queries: slice = ALL, keys: slice = ALL) -> Array:
    """The view that these ranges pick, aligned from the right. An axis of length 1 stays whole."""
    ranges = zip(reversed(array.shape), (keys, queries, *reversed(heads)), strict=False)
    return array[..., *reversed([ALL if length == 1 else wanted for length, wanted in ranges])]


@dataclass(frozen=True)
class Cache:
    """What the forward pass leaves for the backward pass. Each array is ``(..., n_q, n_k)``."""

    method: str
    inputs: Inputs = field(repr=False)
    index: Array
    content_scores: Array
    position_scores: Array
    scores: Array
    weights: Array
    saved: Any = field(default=None, repr=False)  # the method's own cache, for its backward pass
    # For the explorer: see "Other schemes" in docs/pictures.md
    terms: Mapping[str, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class BlockedCache:
    """What `blocked` leaves: the inputs, and as many weights as it has room for."""

    inputs: Inputs = field(repr=False)
    groups: list[Heads] = field(repr=False)
    kept: list[list[Any]] = field(repr=False)  # for each group, the weights of its first tiles
    method: str = "blocked"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f'the cache of method="blocked" has no {name!r}: it keeps no (n_q, n_k) arrays; '
            'use method="vectorised" to read them'
        )


class Gradients(NamedTuple):
    """The gradient of each input, in that input's shape; None for one that was not given."""

    query: Array
    key: Array
    value: Array
    a_k: Array | None = None
    a_v: Array | None = None
    bias: Array | None = None
