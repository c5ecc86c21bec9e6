"""Transformer-XL: Shaw's key-side term, with a table that is computed from sinusoids.

::

    a_k[j - i] = sinusoids(i - j) @ projection
    e[i, j]    = ((query[i] + u) . key[j] + (query[i] + v) . a_k[j - i]) / sqrt(d)

u and v are learned: what every query of a head likes in a key, and in an offset. Regrouped, the
score is what `relpos.forward` computes, with a bias::

    e[i, j]    = (query[i] + v) . (key[j] + a_k[j - i]) / sqrt(d) + (u - v) . key[j] / sqrt(d)

The table has a row for every offset, however far. To test on longer text, its authors clamp the
offset (`clamp_len` in their code), which is Shaw's clipping: `ClampedXL` does that.

This is its position scheme alone, without its memory of earlier segments.
"""

import sys
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...attention.records import Gradients
from ..config import Config
from ..parameter import Parameter
from .interface import Arguments, Backward
from .sinusoidal import sinusoids


class TransformerXL:
    furthest = sys.maxsize  # the largest distance that has a row of its own
    terms: ClassVar = {
        "content": "(query + v) · key, scaled",
        "position": "(query + v) · a^K[r], scaled",
        "bias": "(u − v) · key, scaled; the same for every query",
        "bias_name": "key bias",
        "note": "Each row of a^K is computed from sinusoids of its offset. u and v are learned.",
    }

    def __init__(self, config: Config, rng: Generator) -> None:
        heads, width, d = config.heads, config.width, config.d
        self.projection = Parameter(rng.uniform(-1, 1, (heads, width, d)) / np.sqrt(width))
        self.u = Parameter(np.zeros((heads, 1, d)))
        self.v = Parameter(np.zeros((heads, 1, d)))

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        u, v, (_, width, d) = self.u.value, self.v.value, self.projection.value.shape
        scale = d**-0.5
        left = min(key.shape[-2] - 1, self.furthest)
        right = min(query.shape[-2] - 1, self.furthest)
        waves = sinusoids(left + right + 1, width, start=-right)  # (rows, width)  by i - j
        waves = waves[::-1].astype(query.dtype)  # (rows, width)  by j - i
        arguments = {
            "query": query + v,
            "key": key,
            "a_k": waves @ self.projection.value,  # (heads, rows, d)
            "max_distance": (left, right),
            "bias": scale * (u - v) @ key.mT,  # (batch, heads, 1, n_k)
        }

        def backward(grads: Gradients) -> tuple[Array, Array]:
            assert grads.a_k is not None
            assert grads.bias is not None
            self.projection.grad += waves.T @ grads.a_k
            d_u = scale * (grads.bias @ key).sum(axis=0)  # (heads, 1, d)
            self.u.grad += d_u
            self.v.grad += grads.query.sum(axis=0).sum(axis=1, keepdims=True) - d_u
            return grads.query, grads.key + scale * grads.bias.mT @ (u - v)

        return arguments, backward


class ClampedXL(TransformerXL):
    """It trains as Transformer-XL does. In a longer text, far pairs get the last trained row."""

    def __init__(self, config: Config, rng: Generator) -> None:
        super().__init__(config, rng)
        self.furthest = config.length - 1
