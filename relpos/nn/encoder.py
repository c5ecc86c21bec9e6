"""Pre-norm Transformer blocks, causal if the task is. Their arrays are ``(batch, n, width)``.

Dropout is applied only if a pass is given an `rng`. A `trace` collects the attention calls.
"""

from numpy.random import Generator

from ..arguments import Array
from . import schemes
from .config import Config
from .layers import Backward, FeedForward, LayerNorm, dropout
from .multihead import Attention, Trace


class EncoderBlock:
    """``x += attention(norm(x))``, then ``x += feed_forward(norm(x))``."""

    def __init__(self, config: Config, rng: Generator) -> None:
        self.attention_norm = LayerNorm(config.width)
        scheme = schemes.find(config.positions).in_attention
        self.attention = Attention(config, scheme, rng, config.causal)
        self.feed_forward_norm = LayerNorm(config.width)
        self.feed_forward = FeedForward(config.width, config.feed_forward, rng)
        self.dropout = config.dropout

    def __call__(
        self, x: Array, mask: Array | None, rng: Generator | None, trace: Trace | None
    ) -> tuple[Array, Backward]:
        normal, norm_1_backward = self.attention_norm(x)
        attended, attention_backward = self.attention(normal, normal, mask, trace=trace)
        attended, dropout_1_backward = dropout(attended, self.dropout, rng)
        x = x + attended

        normal, norm_2_backward = self.feed_forward_norm(x)
        fed, feed_forward_backward = self.feed_forward(normal)
        fed, dropout_2_backward = dropout(fed, self.dropout, rng)
        x = x + fed

        def backward(d_x: Array) -> Array:
            d_normal = feed_forward_backward(dropout_2_backward(d_x))
            d_x = d_x + norm_2_backward(d_normal)

            d_as_query, d_as_source = attention_backward(dropout_1_backward(d_x))
            d_x = d_x + norm_1_backward(d_as_query + d_as_source)  # `normal` was used twice
            return d_x

        return x, backward


class Encoder:
    """Embedded tokens in, one vector for each token out."""

    def __init__(self, config: Config, rng: Generator) -> None:
        self.add_positions = schemes.find(config.positions).on_input(config, rng)
        self.blocks = [EncoderBlock(config, rng) for _ in range(config.layers)]
        self.norm = LayerNorm(config.width)
        self.dropout = config.dropout

    def __call__(
        self,
        x: Array,
        mask: Array | None = None,  # (batch, n)  false at padding
        rng: Generator | None = None,
        trace: Trace | None = None,
    ) -> tuple[Array, Backward]:
        if self.add_positions:
            x, positions_backward = self.add_positions(x)
        x, dropout_backward = dropout(x, self.dropout, rng)
        block_backwards = []
        for block in self.blocks:
            x, block_backward = block(x, mask, rng, trace)
            block_backwards.append(block_backward)
        out, norm_backward = self.norm(x)

        def backward(d_out: Array) -> Array:
            d_x = norm_backward(d_out)
            for block_backward in reversed(block_backwards):
                d_x = block_backward(d_x)
            d_x = dropout_backward(d_x)
            return positions_backward(d_x) if self.add_positions else d_x

        return out, backward
