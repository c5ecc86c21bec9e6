"""ALiBi: take from each score in proportion to the distance, at a fixed slope for each head.

::

    e[i, j] = query[i] . key[j] / sqrt(d) - slope[head] * |j - i|

Nothing is learned. It was made for causal models, as in the task `next`. Without a causal mask it
cannot tell left from right, because offsets -1 and +1 lose the same.

The authors' slopes always end at 1/256. A lone head would get just that one, which does nothing
in a short text, so it takes `config.slope`.
"""

from typing import ClassVar

import numpy as np
from numpy.random import Generator

from ...arguments import Array, integer
from ...attention.positions import offsets
from ..config import Config
from .interface import Arguments, Backward, unchanged


class ALiBi:
    lone_slope = 1 / 256  # for schemes that were pickled before relpos 0.4.0
    terms: ClassVar = {
        "bias": "−slope × |j − i|, with a fixed slope for each head",
    }

    def __init__(self, config: Config, rng: Generator) -> None:
        self.heads, self.lone_slope = config.heads, config.slope

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        bias = alibi_bias(self.heads, query.shape[-2], key.shape[-2])
        if self.heads == 1:
            bias *= self.lone_slope / slopes(1)
        return {"query": query, "key": key, "bias": bias}, unchanged


def alibi_bias(heads: int, n_q: int, n_k: int, *, query_start: int | None = None) -> Array:
    """Return ``-slope * |j - i|`` for each head and pair: ``(heads, n_q, n_k)``.

    `query_start` is the position of the first query among the keys. By default the last query
    sits at the last key.

    >>> alibi_bias(8, 1, 4)[0]
    array([[-1.5, -1. , -0.5,  0. ]])
    """
    distance = np.abs(offsets(n_q, n_k, query_start))
    bias: Array = slopes(integer("heads", heads, least=1))[:, None, None] * -distance
    return bias


def slopes(heads: int) -> Array:
    """Equal ratios down to 1/256 for a power of two; any further heads fall between those."""
    power = 2 ** (heads.bit_length() - 1)  # the largest power of two that is not over `heads`
    steps = np.concatenate([np.arange(power) + 1, np.arange(heads - power) + 0.5])
    slope: Array = 2 ** (-8 * steps / power)
    return slope
