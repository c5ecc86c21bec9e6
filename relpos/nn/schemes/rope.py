"""RoPE: turn each query and key by an angle that grows with its position.

A vector of d numbers is d / 2 points in a plane. At position i, point m turns by i * theta[m]::

    theta[m] = base ** (-2m / d)
    (x, y)  -> (x cos - y sin, x sin + y cos)
    e[i, j]  = turned(query[i], i) . turned(key[j], j) / sqrt(d)

A dot product sees only the angle between two points, so the score depends on j - i and not on i.
Nothing is learned, and the values are left alone.
"""

import math
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ...arguments import Array, finite, integer, numbers
from ...attention.records import Gradients
from ..config import Config
from .interface import Arguments, Backward
from .sinusoidal import angles

BASE = 10_000


class RoPE:
    terms: ClassVar = {
        "content": "turned query · turned key, scaled",
        "note": "Queries and keys are turned by their positions, so the content holds the offset.",
    }

    def __init__(self, config: Config, rng: Generator) -> None:
        if config.d % 2:
            raise ValueError(f"RoPE turns pairs, so a head's width must be even, got {config.d}")

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        n_q, (n_k, d) = query.shape[-2], key.shape[-2:]
        key_angle = angles(n_k, d, start=0, base=BASE)  # (n_k, d / 2)
        query_angle = key_angle[n_k - n_q :]  # (n_q, d / 2)

        def backward(grads: Gradients) -> tuple[Array, Array]:
            # A rotation's transpose is its inverse, so the gradients turn back.
            return turn(grads.query, -query_angle), turn(grads.key, -key_angle)

        return {"query": turn(query, query_angle), "key": turn(key, key_angle)}, backward


def turn(vectors: Array, angle: Array, interleaved: bool = True) -> Array:
    """Turn each of the points in ``(..., n, d)`` by its angle, ``(n, d / 2)``."""
    half = vectors.shape[-1] // 2
    xs, ys = np.s_[0::2, 1::2] if interleaved else np.s_[:half, half:]  # the columns of x and of y
    x, y = vectors[..., xs], vectors[..., ys]
    cos, sin = np.cos(angle).astype(vectors.dtype), np.sin(angle).astype(vectors.dtype)
    turned = np.empty_like(vectors)
    turned[..., xs] = x * cos - y * sin
    turned[..., ys] = x * sin + y * cos
    return turned


def rotate(x: ArrayLike, *, start: int = 0, base: float = BASE, interleaved: bool = True) -> Array:
    """Apply RoPE to queries or keys, ``(..., n, d)``, of which the first is at position `start`.

    A point is two neighbouring columns, as in RoFormer and GPT-J. With ``interleaved=False`` it is
    columns m and m + d / 2, as in Llama. float32 stays float32.

    >>> rotate([[1, 0], [1, 0], [1, 0]]).round(2)
    array([[ 1.  ,  0.  ],
           [ 0.54,  0.84],
           [-0.42,  0.91]])
    """
    x = numbers("x", x)
    if x.ndim < 2 or x.shape[-1] % 2:
        raise ValueError(f"x must have shape (..., n, d) with an even d, got {x.shape}")
    if not isinstance(base, Real) or not 0 < float(base) < math.inf:
        raise ValueError(f"base must be a positive number, got {base!r}")
    if not isinstance(interleaved, bool | np.bool_):
        raise TypeError(f"interleaved must be True or False, got {interleaved!r}")
    x = finite("x", x, np.result_type(x, np.float32) if x.dtype.kind in "fc" else np.float64)
    n, d = x.shape[-2:]
    return turn(x, angles(n, d, integer("start", start), float(base)), interleaved)
