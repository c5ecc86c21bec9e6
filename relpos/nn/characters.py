"""A Transformer encoder that fills in hidden characters. It must look both ways to do so."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..arguments import Array, integer
from ..attention.records import Cache
from .config import Config
from .encoder import Encoder
from .layers import Embedding, Linear, cross_entropy
from .multihead import Trace
from .tasks import BATCH, LENGTH, given_text, hidden_places, normalise


class CharacterModel:
    """The tokens are the characters of `alphabet`, then "any other character", then "hidden"."""

    def __init__(self, alphabet: str, config: Config, rng: Generator) -> None:
        self.alphabet, self.config = alphabet, config
        self.unknown, self.hidden = len(alphabet), len(alphabet) + 1
        self.embedding = Embedding(len(alphabet) + 2, config.width, rng)
        self.encoder = Encoder(config, rng)
        self.head = Linear(config.width, len(alphabet) + 1, rng)
        self.losses: list[float] = []  # training leaves these two; saving does not keep them
        self.held_out = ""

    def __call__(
        self, tokens: Array, hide: Array, rng: Generator | None = None, trace: Trace | None = None
    ) -> tuple[Array, Callable[[Array], None]]:
        """Score every character for each place where `hide` is true. Both are ``(batch, n)``."""
        x, embedding_backward = self.embedding(np.where(hide, self.hidden, tokens))
        x, encoder_backward = self.encoder(x, rng=rng, trace=trace)
        logits, head_backward = self.head(x[hide])

        def backward(d_logits: Array) -> None:
            d_x = np.zeros_like(x)
            d_x[hide] = head_backward(d_logits)
            embedding_backward(encoder_backward(d_x))

        return logits, backward

    def loss(
        self, tokens: Array, hide: Array, rng: Generator | None = None
    ) -> tuple[Array, Callable[[], None]]:
        """Return the loss, and a function that adds its gradient to the parameters."""
        logits, backward = self(tokens, hide, rng)
        loss, d_logits = cross_entropy(logits, tokens[hide])
        return loss, lambda: backward(d_logits)

    def trace(self, tokens: Array, hide: Array) -> Trace:
        """Return each layer's attention call on this batch."""
        trace: Trace = []
        self(tokens, hide, trace=trace)
        return trace

    def evaluate(self, text: str, length: int) -> tuple[float, float]:
        """Return the accuracy and the loss on `text`, read `length` characters at a time."""
        sequences, hide = hidden_places(self.encode(text), length)
        batch = max(1, BATCH * LENGTH // length)
        parts = [slice(start, start + batch) for start in range(0, len(sequences), batch)]
        logits = np.concatenate([self(sequences[part], hide[part])[0] for part in parts])
        targets = sequences[hide]
        right = (logits.argmax(axis=1) == targets) & (targets != self.unknown)
        return float(right.mean()), float(cross_entropy(logits, targets)[0])

    def accuracy(self, length: int = LENGTH, text: str | Path | None = None) -> float:
        """The share of hidden characters that it gets right, reading `length` at a time.

        By default the text is the tenth that training held out.
        """
        if text is None and not self.held_out:
            raise ValueError("a loaded model has no held-out text; give some as text=")
        length = integer("length", length, least=1)
        return self.evaluate(self.held_out if text is None else given_text(text), length)[0]

    def encode(self, text: str) -> Array:
        """One token for each character of ``normalise(text)``."""
        token_of = {character: token for token, character in enumerate(self.alphabet)}
        return np.array([token_of.get(c, self.unknown) for c in normalise(text)], dtype=np.intp)

    def decode(self, tokens: Array) -> str:
        symbols = self.alphabet + "\N{REPLACEMENT CHARACTER}_"
        return "".join(symbols[token] for token in tokens)

    def tokens(self, text: str) -> list[str]:
        """Name each position that the model sees in `text`."""
        return list(normalise(text))

    def attention(self, text: str, hidden: str | None = "_") -> list[Cache]:
        """Return each layer's attention cache for `text`; its arrays are ``(1, heads, n, n)``.

        The character `hidden` stands for one that the model is to fill in.
        """
        return [call.cache() for call in self.trace(*self._read(text, hidden))]

    def fill(self, text: str, hidden: str = "_") -> str:
        """Return `text` with the model's guess in place of each `hidden` character."""
        tokens, hide = self._read(text, hidden)
        filled = np.array(self.tokens(text))
        filled[hide[0]] = list(self.decode(self(tokens, hide)[0].argmax(axis=1)))
        return "".join(filled)

    def _read(self, text: str, hidden: str | None) -> tuple[Array, Array]:
        if not self.tokens(text):
            raise ValueError("the text is empty")
        if hidden and (len(hidden) > 1 or hidden != hidden.lower()):  # it would match nothing
            raise ValueError(f"hidden must be one character, and not a capital; got {hidden!r}")
        return self.encode(text)[None], np.array([[c == hidden for c in self.tokens(text)]])
