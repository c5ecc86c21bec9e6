"""Choose the inputs, called probes, that expose the mistakes of one head or of a layer."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array

NAMES = ("query", "key", "value", "a_k", "a_v")
GRADIENTS = tuple(f"d_{name}" for name in NAMES)
LONG = 264  # past 256, where a fixed buffer, a block or an 8-bit index runs out

# n, k and d, with clipping and without. There are few, because JAX compiles again for each size.
# Two share their n, which exposes an index that is kept for each length.
SIZES = [(6, 2, 4), (4, 1, 6), (4, 5, 2), (7, 2, 3), (1, 1, 2), (3, 2, 4), (21, 6, 8)]

Features = tuple[str, ...]  # what a probe for a layer has, of these:
BATCH = "a batch"
HEADS = "several heads"
PER_HEAD = "tables that differ between heads"
RIGHT_PADDING = "padding on the right"
LEFT_PADDING = "padding on the left"
CAUSAL = "a causal mask"
ONE_CACHED = "a cached call of one query"
SEVERAL_CACHED = "a cached call of several queries"
MANY_TOKENS = f"{LONG} tokens"
OPTIONAL = {ONE_CACHED, SEVERAL_CACHED, MANY_TOKENS}  # a layer may refuse these


class Probe(NamedTuple):
    query: Array  # (n_q, d), or for a layer (batch, n_q, heads * d)
    key: Array
    value: Array
    a_k: Array  # (2k + 1, d), or for a layer perhaps (heads, 2k + 1, d)
    a_v: Array
    d_out: Array
    heads: int = 1
    mask: Array | None = None  # (batch, n_k), true for real tokens
    features: Features = ()

    @property
    def size(self) -> tuple[int, int, int]:
        """n, k and d."""
        return self.key.shape[-2], self.a_k.shape[-2] // 2, self.a_k.shape[-1]

    @property
    def is_magnified(self) -> bool:
        return bool(np.abs(self.query).max() > 100)

    def changed(self, change: Callable[[Array], Array], *names: str) -> "Probe":
        arrays: dict[str, Any] = {name: change(getattr(self, name)) for name in names}
        return self._replace(**arrays)

    def zeroed(self, *names: str) -> "Probe":
        return self.changed(np.zeros_like, *names)

    def renewed(self, *names: str) -> "Probe":
        """The same, with other numbers in these arrays."""
        return self.changed(lambda array: np.cos(3 * array), *names)

    def __str__(self) -> str:
        sizes = "n = {}, k = {}, d = {}".format(*self.size)
        if self.query.ndim == 2:
            return sizes
        return f"batch = {len(self.key)}, heads = {self.heads}, n_q = {len(self.query[0])}, {sizes}"


def probe(n: int, k: int, d: int, *, n_q: int = 0, d_v: int = 0) -> Probe:
    rng = np.random.default_rng([n, k, d, 0])
    n_q, d_v = n_q or n, d_v or d
    shapes = [(n_q, d), (n, d), (n, d_v), (2 * k + 1, d), (2 * k + 1, d_v), (n_q, d_v)]
    query, key, value, a_k, a_v, d_out = (rng.normal(size=shape) for shape in shapes)
    return Probe(query, key, value, a_k, a_v, d_out)


def magnified(small: Probe) -> Probe:
    """The same, with scores too large for exp, though not for a mask of -10,000."""
    return small._replace(query=1500 * small.query)


def layer_probes(
    per_head: bool, mask: bool, causal: bool, k: int
) -> tuple[list[Probe], list[Probe]]:
    """Return the short probes, those with the fewest features first, and the long ones."""
    heads = [(), (HEADS,), (HEADS, PER_HEAD)] if per_head else [(), (HEADS,)]
    padding = [(), (RIGHT_PADDING,), (LEFT_PADDING,)] if mask else [()]
    order = [(), (CAUSAL,), (CAUSAL, ONE_CACHED), (CAUSAL, SEVERAL_CACHED)] if causal else [()]
    short = [sum(parts, ()) for parts in product([(), (BATCH,)], heads, padding, order)]
    together = (BATCH, *heads[-1], *padding[-1])
    long = dict.fromkeys([*padding[1:2], *order[1:], together, together + order[-1]])

    probes = [_layer_probe(features, per_head, k) for features in sorted(short, key=len)]
    # A swap of two axes of equal size raises no error.
    probes.append(_layer_probe((BATCH, HEADS), per_head, k, heads=2))
    return probes, [_layer_probe((*features, MANY_TOKENS), per_head, k) for features in long]


def _layer_probe(features: Features, per_head: bool, k: int, heads: int = 3) -> Probe:
    """No two sizes are equal, so that no axis can stand in for another."""
    rng, d = np.random.default_rng(0), 8
    batch = 2 if BATCH in features else 1
    heads = heads if HEADS in features else 1
    n_k = LONG if MANY_TOKENS in features else 5 + batch
    n_q = 1 if ONE_CACHED in features else 4 if SEVERAL_CACHED in features else n_k
    query, key, value = (rng.normal(size=(batch, n, heads * d)) for n in (n_q, n_k, n_k))

    tables = rng.normal(size=(2, heads, 2 * k + 1, d))
    if PER_HEAD not in features:
        tables[:] = tables[:, :1]
    a_k, a_v = tables if per_head else tables[:, 0]

    real = np.ones((batch, n_k), bool)
    real[0, : n_k // 3] = LEFT_PADDING not in features
    real[0, -(n_k // 3) :] = RIGHT_PADDING not in features
    mask = None if real.all() else real
    return Probe(query, key, value, a_k, a_v, np.zeros_like(query), heads, mask, features)
