"""A model that points from a verb to its subject and to its object.

Each word asks one query for each role. All the queries meet the same keys and the same a^K, so
any liking for an offset that differs between roles lies in ``query @ a_k.T``.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...attention import api
from ...attention.records import Cache
from ...nn.config import Config
from ...nn.encoder import Encoder
from ...nn.layers import Embedding, Linear
from ...nn.multihead import join_heads, split_heads
from ...nn.parameter import Parameter

PAD, UNKNOWN = 0, 1


class Pointer:
    def __init__(
        self, vocabulary: int, roles: int, config: Config, table: bool, rng: Generator
    ) -> None:
        self.roles = roles
        width, rows = config.width, 2 * config.max_distance + 1
        self.embedding, self.encoder = Embedding(vocabulary, width, rng), Encoder(config, rng)
        self.query, self.key = Linear(width, roles * width, rng), Linear(width, width, rng)
        self.a_k = Parameter(rng.normal(0, 0.02, (rows, width))) if table else None

    def __call__(
        self, words: Array, rng: Generator | None = None
    ) -> tuple[Cache, Callable[[Array], None]]:
        """It points with ``cache.weights``, ``(batch, roles, n, n)``; backward takes d_weights."""
        x, embedding_backward = self.embedding(words)
        x, encoder_backward = self.encoder(x, words != PAD, rng)
        query, query_backward = self.query(x)
        key, key_backward = self.key(x)
        _, cache = api.forward(
            split_heads(query, self.roles),
            key[:, None],
            np.eye(words.shape[1], dtype=x.dtype),  # with these values, the output is the weights
            self.a_k.value if self.a_k else None,
            mask=(words != PAD)[:, None, None],
        )
        assert isinstance(cache, Cache)

        def backward(d_weights: Array) -> None:
            grads = api.backward(d_weights, cache)
            if self.a_k and grads.a_k is not None:
                self.a_k.grad += grads.a_k
            d_x = query_backward(join_heads(grads.query))
            embedding_backward(encoder_backward(d_x + key_backward(grads.key[:, 0])))

        return cache, backward

    def loss(
        self, words: Array, links: Array, rng: Generator | None = None
    ) -> tuple[Array, Callable[[], None]]:
        """Each row of `links` is a right answer: (sentence, role, verb, dependent)."""
        cache, backward = self(words, rng)
        right = cache.weights[*links.T] + 1e-12
        d_weights = np.zeros_like(cache.weights)
        d_weights[*links.T] = -1 / (len(links) * right)
        return -np.log(right).mean(), lambda: backward(d_weights)
