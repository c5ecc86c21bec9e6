"""Inputs that expose the mistakes of one head."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ..arguments import Array

NAMES = ("query", "key", "value", "a_k", "a_v")
GRADIENTS = tuple(f"d_{name}" for name in NAMES)
LONG = 264  # past 256, where a fixed buffer, a block or an 8-bit index runs out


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


def probe(n: int, k: int, d: int, seed: int = 0, *, n_q: int = 0, d_v: int = 0) -> Probe:
    rng, n_q, d_v = np.random.default_rng([n, k, d, seed]), n_q or n, d_v or d
    shapes = [(n_q, d), (n, d), (n, d_v), (2 * k + 1, d), (2 * k + 1, d_v), (n_q, d_v)]
    return Probe(*(rng.normal(size=shape).round(2) for shape in shapes))


def ordinary_probes() -> list[Probe]:
    """With clipping and without, so that a failure on long sequences hides no other mistake."""
    sizes = [(6, 2, 4), (7, 2, 3), (3, 2, 4), (4, 5, 2), (5, 1, 4), (9, 3, 8), (24, 6, 8)]
    return [probe(*size) for size in [*sizes, (1, 1, 2)]]


def long_probe() -> Probe:
    return probe(LONG, 16, 4)


def magnified(small: Probe) -> Probe:
    """The same, with scores too large for exp, though not for a mask of -10,000."""
    return small._replace(query=1500 * small.query)


@cache
def small_probes() -> list[Probe]:
    """Probes of small whole numbers, smallest first; then the same with large scores."""
    sizes = sorted(product(range(1, 6), (1, 2), (1, 2)), key=lambda size: (sum(size), size))
    probes = [
        Probe(*(np.clip(2 * array, -2, 2).round() + 0.0 for array in probe(*size, seed)))
        for size in sizes
        for seed in range(4)
    ]
    return [*probes, *map(magnified, probes)]
