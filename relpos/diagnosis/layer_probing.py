"""Inputs for a whole layer: each feature alone, and every combination of them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..arguments import Array
from .probing import LONG

BATCH = "a batch"
HEADS = "several heads"
PER_HEAD = "tables that differ between heads"
RIGHT_PADDING = "padding on the right"
LEFT_PADDING = "padding on the left"
CAUSAL = "a causal mask"
ONE_CACHED = "a cached call of one query"
SEVERAL_CACHED = "a cached call of several queries"
MANY_TOKENS = f"{LONG} tokens"
Features = tuple[str, ...]


class LayerProbe(NamedTuple):
    query: Array  # (batch, n_q, heads * d)
    key: Array  # (batch, n_k, heads * d)
    value: Array
    a_k: Array  # (2k + 1, d) or (heads, 2k + 1, d)
    a_v: Array
    heads: int
    mask: Array | None  # (batch, n_k), true for real tokens
    features: Features

    @property
    def size(self) -> tuple[int, int, int]:
        """n, k and d."""
        return self.key.shape[1], self.a_k.shape[-2] // 2, self.a_k.shape[-1]

    def __str__(self) -> str:
        (batch, n_q, _), (n_k, k, d) = self.query.shape, self.size
        return f"batch = {batch}, heads = {self.heads}, n_q = {n_q}, n_k = {n_k}, k = {k}, d = {d}"


def layer_probes(
    per_head: bool, mask: bool, causal: bool, k: int
) -> tuple[list[LayerProbe], list[LayerProbe]]:
    """Return the short probes, those with the fewest features first, and the long ones."""
    batches = [(), (BATCH,)]
    heads = [(), (HEADS,), (HEADS, PER_HEAD)] if per_head else [(), (HEADS,)]
    padding = [(), (RIGHT_PADDING,), (LEFT_PADDING,)] if mask else [()]
    order = [(), (CAUSAL,), (CAUSAL, ONE_CACHED), (CAUSAL, SEVERAL_CACHED)] if causal else [()]
    short = sorted((sum(parts, ()) for parts in product(batches, heads, padding, order)), key=len)
    alone = [features for features in (*padding[1:], *order[1:]) if features != (LEFT_PADDING,)]
    together = (BATCH, *heads[-1], *padding[-1])
    long = [*alone, together, together + order[-1]]

    probes = [_probe(features, per_head, k) for features in short]
    probes.append(_probe((BATCH, HEADS), per_head, k, heads=2))  # a swap of equal axes still runs
    return probes, [_probe((*f, MANY_TOKENS), per_head, k) for f in dict.fromkeys(long)]


def _probe(features: Features, per_head: bool, k: int, heads: int = 3) -> LayerProbe:
    """No two sizes are equal, so that no axis can stand in for another."""
    rng, d = np.random.default_rng(0), 8
    batch, heads = 2 if BATCH in features else 1, heads if HEADS in features else 1
    n_k = LONG if MANY_TOKENS in features else 5 + batch
    n_q = 1 if ONE_CACHED in features else 4 if SEVERAL_CACHED in features else n_k
    query, key, value = (rng.normal(size=(batch, n, heads * d)) for n in (n_q, n_k, n_k))

    tables = rng.normal(size=(2, heads, 2 * k + 1, d))
    if PER_HEAD not in features:
        tables[:] = tables[:, :1]
    a_k, a_v = tables if per_head else tables[:, 0]

    mask = None
    if RIGHT_PADDING in features or LEFT_PADDING in features:
        mask = np.ones((batch, n_k), bool)
        mask[0, slice(n_k // 3) if LEFT_PADDING in features else slice(-(n_k // 3), None)] = False
    return LayerProbe(query, key, value, a_k, a_v, heads, mask, features)
