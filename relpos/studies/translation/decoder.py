"""A pre-norm Transformer decoder: `encoder`, but causal, and attending to an encoder's output too.

That output is the `memory`, ``(batch, n_source, width)``. Its mask is false at padding. The
decoder's own padding comes last, so the causal mask already hides it.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...nn import schemes
from ...nn.config import Config
from ...nn.layers import FeedForward, LayerNorm
from ...nn.multihead import Attention, Trace
from ...nn.schemes.interface import NoPositions

Backward = Callable[[Array], tuple[Array, Array]]  # d_out to d_x, d_memory


class DecoderBlock:
    """``x += attention(norm(x))``, ``x += cross(norm(x), memory)``, then the feed-forward layer."""

    def __init__(self, config: Config, rng: Generator) -> None:
        scheme = schemes.find(config.positions).in_attention
        self.attention_norm = LayerNorm(config.width)
        self.attention = Attention(config, scheme, rng, causal=True)
        self.cross_norm = LayerNorm(config.width)
        self.cross = Attention(config, NoPositions, rng)  # two sentences have no offset
        self.feed_forward_norm = LayerNorm(config.width)
        self.feed_forward = FeedForward(config.width, config.feed_forward, rng)

    def __call__(
        self, x: Array, memory: Array, mask: Array, trace: Trace | None
    ) -> tuple[Array, Backward]:
        normal, norm_1_backward = self.attention_norm(x)
        attended, attention_backward = self.attention(normal, normal, None, trace)
        x = x + attended

        normal, norm_2_backward = self.cross_norm(x)
        recalled, cross_backward = self.cross(normal, memory, mask, trace)
        x = x + recalled

        normal, norm_3_backward = self.feed_forward_norm(x)
        fed, feed_forward_backward = self.feed_forward(normal)
        x = x + fed

        def backward(d_x: Array) -> tuple[Array, Array]:
            d_normal = feed_forward_backward(d_x)
            d_x = d_x + norm_3_backward(d_normal)

            d_normal, d_memory = cross_backward(d_x)
            d_x = d_x + norm_2_backward(d_normal)

            d_as_query, d_as_source = attention_backward(d_x)
            d_x = d_x + norm_1_backward(d_as_query + d_as_source)
            return d_x, d_memory

        return x, backward


class Decoder:
    def __init__(self, config: Config, rng: Generator) -> None:
        self.add_positions = schemes.find(config.positions).on_input(config, rng)
        self.blocks = [DecoderBlock(config, rng) for _ in range(config.layers)]
        self.norm = LayerNorm(config.width)

    def __call__(
        self, x: Array, memory: Array, mask: Array, trace: Trace | None = None
    ) -> tuple[Array, Backward]:
        if self.add_positions:
            x, positions_backward = self.add_positions(x)
        block_backwards = []
        for block in self.blocks:
            x, block_backward = block(x, memory, mask, trace)
            block_backwards.append(block_backward)
        out, norm_backward = self.norm(x)

        def backward(d_out: Array) -> tuple[Array, Array]:
            d_x, d_memory = norm_backward(d_out), np.zeros_like(memory)
            for block_backward in reversed(block_backwards):
                d_x, d_memory_in_block = block_backward(d_x)
                d_memory += d_memory_in_block
            return positions_backward(d_x) if self.add_positions else d_x, d_memory

        return out, backward
