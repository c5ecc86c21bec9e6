"""An encoder-decoder. One embedding serves the source, the target and the output layer."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...nn.config import Config
from ...nn.encoder import Encoder
from ...nn.layers import Embedding, cross_entropy
from ...nn.multihead import Trace
from .decoder import Decoder

PAD, START, END = 0, 1, 2


class Translator:
    """Sentences are rows of tokens: the words, then `END`, then `PAD` to the batch's length."""

    def __init__(
        self, vocabulary: int, config: Config, rng: Generator, smoothing: float = 0.1
    ) -> None:
        self.smoothing = smoothing
        self.embedding = Embedding(vocabulary, config.width, rng)
        self.encoder, self.decoder = Encoder(config, rng), Decoder(config, rng)

    def logits(
        self,
        source: Array,
        target: Array,
        rng: Generator | None = None,
        trace: Trace | None = None,
    ) -> tuple[Array, Callable[[Array], None]]:
        """Score every word for each real token of `target`, given the true tokens before it."""
        x, source_backward = self.embedding(source)
        memory, encoder_backward = self.encoder(x, source != PAD, rng, trace)
        x, previous_backward = self.embedding(np.insert(target[:, :-1], 0, START, axis=1))
        x, decoder_backward = self.decoder(x, memory, source != PAD, rng, trace=trace)
        logits, logits_backward = self.embedding.logits(x[target != PAD])

        def backward(d_logits: Array) -> None:
            d_x = np.zeros_like(x)
            d_x[target != PAD] = logits_backward(d_logits)
            d_x, d_memory = decoder_backward(d_x)
            previous_backward(d_x)
            source_backward(encoder_backward(d_memory))

        return logits, backward

    def loss(
        self, source: Array, target: Array, rng: Generator | None = None
    ) -> tuple[Array, Callable[[], None]]:
        """Return the loss, and a function that adds its gradient to the parameters."""
        logits, backward = self.logits(source, target, rng)
        loss, d_logits = cross_entropy(logits, target[target != PAD], self.smoothing)
        return loss, lambda: backward(d_logits)


def padded(sentences: Sequence[Sequence[int]]) -> Array:
    """Make one batch of sentences of any lengths."""
    batch = np.full((len(sentences), max(map(len, sentences)) + 1), PAD)
    for row, sentence in zip(batch, sentences, strict=True):
        row[: len(sentence) + 1] = [*sentence, END]
    return batch
