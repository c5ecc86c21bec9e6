"""RoPE with Shaw's clipping: a key more than k places away is scored as if it were k away.

RoPE turns the query by i and the key by j, which is the same as turning the query alone by i - j::

    e[i, j] = turned(query[i], clip(i - j, -k, k)) . key[j] / sqrt(d)

Within k places this is RoPE's score. Further pairs get a bias, which takes RoPE's score away and
puts the clipped one in its place. Nothing is learned, so a trained RoPE model can be clipped too.
"""

from typing import ClassVar

from numpy.random import Generator

from ...arguments import Array
from ...attention.positions import offsets
from ...attention.records import Gradients
from ..config import Config
from .interface import Arguments, Backward
from .rope import BASE, RoPE, turn
from .sinusoidal import angles


class ClippedRoPE:
    terms: ClassVar = {
        "content": "turned query · turned key, scaled: RoPE’s score",
        "bias": "zero within k places; beyond, the score at the clipped offset less RoPE’s",
        "bias_name": "clipping",
        "note": "Queries and keys are turned by their positions, and far offsets are clipped.",
    }

    def __init__(self, config: Config, rng: Generator) -> None:
        self.rope, self.k = RoPE(config, rng), config.max_distance

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        n_q, (n_k, d) = query.shape[-2], key.shape[-2:]
        scale, offset, angle_k = d**-0.5, offsets(n_q, n_k, None), angles(1, d, self.k, BASE)
        far = abs(offset) > self.k  # (n_q, n_k)
        sides = [(offset < -self.k, angle_k), (offset > self.k, -angle_k)]

        turned, rope_backward = self.rope(query, key, causal)
        change = far * -(turned["query"] @ turned["key"].mT)  # (batch, heads, n_q, n_k)
        for pairs, angle in sides:
            change += pairs * (turn(query, angle) @ key.mT)

        def backward(grads: Gradients) -> tuple[Array, Array]:
            assert grads.bias is not None
            d_change = scale * grads.bias
            d_turned_query = grads.query - (far * d_change) @ turned["key"]
            d_turned_key = grads.key - (far * d_change).mT @ turned["query"]
            d_query, d_key = rope_backward(grads._replace(query=d_turned_query, key=d_turned_key))
            for pairs, angle in sides:
                d_query += turn((pairs * d_change) @ key, -angle)
                d_key += (pairs * d_change).mT @ turn(query, angle)
            return d_query, d_key

        return turned | {"bias": scale * change}, backward
