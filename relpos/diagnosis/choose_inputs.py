"""Choose the inputs, called probes, that expose the mistakes of one head or of a layer."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array

NAMES = ("query", "key", "value", "a_k", "a_v")
GRADIENTS = tuple(f"d_{name}" for name in NAMES)
LONG = 264  # past 256, where a fixed buffer, a block or an 8-bit index runs out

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
MAY_BE_REFUSED = {ONE_CACHED, SEVERAL_CACHED, MANY_TOKENS}


class Probe(NamedTuple):
    query: Array
    key: Array
    value: Array
    a_k: Array
    a_v: Array
    d_out: Array

    @property
    def size(self) -> tuple[int, int, int]:
        """n, k and d."""
        return self.key.shape[-2], self.a_k.shape[-2] // 2, self.key.shape[-1]

    @property
    def is_magnified(self) -> bool:
        return bool(np.abs(self.query).max() > 100)

    def __str__(self) -> str:
        return "n = {}, k = {}, d = {}".format(*self.size)


def probe(n: int, k: int, d: int, *, n_q: int = 0, d_v: int = 0) -> Probe:
    rng = np.random.default_rng([n, k, d, 0])
    n_q, d_v = n_q or n, d_v or d
    shapes = [(n_q, d), (n, d), (n, d_v), (2 * k + 1, d), (2 * k + 1, d_v), (n_q, d_v)]
    return Probe(*(rng.normal(size=shape) for shape in shapes))


def ordinary_probes() -> list[Probe]:
    """With clipping and without, so that a failure on long sequences hides no other mistake.

    There are few, because JAX compiles each operation again for each new size. Two share their n,
    which exposes an index that is kept for each length.
    """
    sizes = [(6, 2, 4), (4, 1, 6), (4, 5, 2), (7, 2, 3), (1, 1, 2), (3, 2, 4), (21, 6, 8)]
    return [probe(*size) for size in sizes]


def long_probe() -> Probe:
    return probe(LONG, 16, 4)


def with_new(p: Any, *names: str) -> Any:
    """The same probe, with other numbers in these arrays."""
    return p._replace(**{name: np.cos(3 * getattr(p, name)) for name in names})


def magnified(small: Probe) -> Probe:
    """The same, with scores too large for exp, though not for a mask of -10,000."""
    return small._replace(query=1500 * small.query)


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

    probes = [_layer_probe(features, per_head, k) for features in short]
    # A swap of two axes of equal size raises no error.
    probes.append(_layer_probe((BATCH, HEADS), per_head, k, heads=2))
    return probes, [_layer_probe((*f, MANY_TOKENS), per_head, k) for f in dict.fromkeys(long)]


def _layer_probe(features: Features, per_head: bool, k: int, heads: int = 3) -> LayerProbe:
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

    mask = None
    if RIGHT_PADDING in features or LEFT_PADDING in features:
        mask = np.ones((batch, n_k), bool)
        mask[0, slice(n_k // 3) if LEFT_PADDING in features else slice(-(n_k // 3), None)] = False
    return LayerProbe(query, key, value, a_k, a_v, heads, mask, features)
