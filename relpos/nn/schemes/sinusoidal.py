"""The original Transformer's absolute positions: fixed waves, added once to the input.

::

    x[i, 2m]     += sin(i / 10000 ** (2m / width))
    x[i, 2m + 1] += cos(i / 10000 ** (2m / width))

Attention itself is plain. Adding a constant leaves the gradient as it is.
"""

import numpy as np
from numpy.random import Generator

from ...arguments import Array, integer
from ..config import Config
from ..layers import Backward
from .interface import AddPositions


def sinusoids(n: int, width: int, *, start: int = 0) -> Array:
    """Encode the `n` positions from `start`, which may be negative: ``(n, width)``.

    >>> sinusoids(3, 2).round(2)
    array([[ 0.  ,  1.  ],
           [ 0.84,  0.54],
           [ 0.91, -0.42]])
    """
    n, width = integer("n", n, least=0), integer("width", width, least=1)
    angle = angles(n, width, integer("start", start), base=10_000)
    waves = np.empty((n, width))
    waves[:, 0::2] = np.sin(angle)
    waves[:, 1::2] = np.cos(angle[:, : width // 2])  # an odd width ends on a sine
    return waves


def angles(n: int, width: int, start: int, base: float) -> Array:
    """Each position's angle in each pair of columns, ``(n, width / 2)``; later pairs are slower."""
    if abs(start) + n > 2**53:
        raise ValueError(f"start={start} is too far for float64 to tell the positions apart")
    angle: Array = np.arange(start, start + n)[:, None] / base ** (np.arange(0, width, 2) / width)
    return angle


def fixed_waves(config: Config, rng: Generator) -> AddPositions:
    return add_sinusoids


def add_sinusoids(x: Array) -> tuple[Array, Backward]:
    """`x` is ``(batch, n, width)``."""
    return x + sinusoids(*x.shape[1:]).astype(x.dtype), lambda d_out: d_out
