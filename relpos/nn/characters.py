"""The character model: a small Transformer that gives an answer at each place of a text."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from ..arguments import Array, integer
from ..attention.records import Cache
from . import examples, schemes, tasks
from .config import Config
from .encoder import Encoder
from .examples import NO_ANSWER, Batch, Example, Saved
from .layers import Embedding, Linear, cross_entropy
from .multihead import Trace
from .parameter import parameters
from .schemes.interface import MakeScheme
from .schemes.t5 import T5
from .tasks import BATCH, HIDDEN, LENGTH, Task, given_text, name_of, normalise

LONGEST = 4096  # characters at a time, where positions need an array with a number for each pair
MOST_PAIRS = 8 * LONGEST**2  # for all heads and layers, when their weights are kept
Text = str | Path | None
Positions = str | MakeScheme | None


class CharacterModel:
    """The tokens are the characters of `alphabet`, then "any other character", then "hidden"."""

    def __init__(self, alphabet: str, config: Config, rng: Generator) -> None:
        self.alphabet, self.config, self.unknown = alphabet, config, len(alphabet)
        self.embedding = Embedding(len(alphabet) + 2, config.width, rng)
        self.encoder = Encoder(config, rng)
        self.head = Linear(config.width, len(alphabet) + 1, rng)
        self.losses: list[float] = []  # training leaves these two; saving does not keep them
        self.held_out = ""

    @property
    def task(self) -> Task:
        return tasks.find(self.config.task)

    @cached_property
    def characters(self) -> str:
        """For a puzzle: those that its texts may have."""
        assert self.task.puzzle
        _, in_texts = examples.survey(self.task.puzzle, self.config.length)
        return in_texts

    def __call__(
        self, tokens: Array, asked: Array, rng: Generator | None = None, trace: Trace | None = None
    ) -> tuple[Array, Callable[[Array], None]]:
        """Score every character for each place where `asked` is true. Both are ``(batch, n)``."""
        self.check_length(tokens.shape[1])
        x, embedding_backward = self.embedding(tokens)
        x, encoder_backward = self.encoder(x, rng=rng, trace=trace)
        logits, head_backward = self.head(x[asked])

        def backward(d_logits: Array) -> None:
            d_x = np.zeros_like(x)
            d_x[asked] = head_backward(d_logits)
            embedding_backward(encoder_backward(d_x))

        return logits, backward

    def loss(
        self, tokens: Array, answers: Array, rng: Generator | None = None
    ) -> tuple[Array, Callable[[], None]]:
        """Return the loss, and a function that adds its gradient to the parameters."""
        asked = answers != NO_ANSWER
        logits, backward = self(tokens, asked, rng)
        loss, d_logits = cross_entropy(logits, answers[asked])
        return loss, lambda: backward(d_logits)

    def trace(self, tokens: Array) -> Trace:
        """Return each layer's attention call on this batch."""
        trace: Trace = []
        self(tokens, np.zeros(tokens.shape, bool), trace=trace)
        return trace

    def evaluate(self, tokens: Array, answers: Array) -> tuple[float, float]:
        """Return the accuracy and the loss on any number of sequences."""
        asked, size = answers != NO_ANSWER, max(1, BATCH * LENGTH // tokens.shape[1])
        parts = [slice(start, start + size) for start in range(0, len(tokens), size)]
        with threadpool_limits(1, "blas"):  # for the same reason as in training
            logits = np.concatenate([self(tokens[part], asked[part])[0] for part in parts])
        right = (logits.argmax(axis=1) == answers[asked]) & (answers[asked] != self.unknown)
        return float(right.mean()), float(cross_entropy(logits, answers[asked])[0])

    def batches(self, text: str, rng: Generator) -> Iterator[Batch]:
        """Yield batches for ever: new puzzles, or random stretches of `text`."""
        task, length, tokens = self.task, self.config.length, self.encode(text)
        while True:
            if task.puzzle:
                questions, answers = examples.pose(task.puzzle, self.alphabet, BATCH, length, rng)
            else:
                questions, answers = tasks.random_stretches(task, tokens, length, rng)
            if (answers != NO_ANSWER).any():  # with no answer there is no loss
                yield questions, answers

    def exam(self, length: int | None = None, text: Text = None, seed: int = 0) -> Batch:
        """Sequences that it was not trained on, with their answers. Every model gets the same."""
        task, length, rng = self.task, self._length(length), np.random.default_rng(seed)
        if task.puzzle:
            if text is not None:
                raise ValueError(f"the puzzle {task.name} writes its own text; leave text out")
            if isinstance(task.puzzle, Saved):
                raise task.puzzle.missing()
            count = tasks.MAX_TESTED // length
            questions, answers = examples.pose(task.puzzle, self.alphabet, count, length, rng)
        else:
            if text is None and not self.held_out:
                raise ValueError("a loaded model has no held-out text; give some as text=")
            tokens = self.encode(self.held_out if text is None else given_text(text))
            questions, answers = tasks.even_stretches(task, tokens, length, rng)
        if (answers == NO_ANSWER).all():
            raise ValueError(f"too little text to test at length {length}: no place has an answer")
        return questions, answers

    def accuracy(
        self,
        length: int | None = None,
        text: Text = None,
        *,
        positions: Positions = None,
        window: int | None = None,
    ) -> float:
        """The share of answers that it gets right, reading `length` characters at a time.

        By default that is the length of training, and the text is the tenth that was held out.
        For this measurement only, `positions` swaps in another scheme that has the same
        parameters, and `window` hides the keys that are that many places away or more.
        """
        return self.changed(positions, window).evaluate(*self.exam(length, text))[0]

    def bits(
        self,
        length: int | None = None,
        text: Text = None,
        *,
        positions: Positions = None,
        window: int | None = None,
    ) -> float:
        """The loss in bits for each answer, measured as `accuracy` is. Lower is better."""
        return self.changed(positions, window).evaluate(*self.exam(length, text))[1] / math.log(2)

    def can_read(self, length: int) -> bool:
        """A table of absolute positions ends at the length of training."""
        return self.config.positions != "learned" or length <= self.config.length

    def changed(self, positions: Positions = None, window: int | None = None) -> Self:
        """A model with the same parameters, in which positions enter differently."""
        model = copy(self)
        if positions is not None:
            model.config = replace(model.config, positions=positions)
            model.encoder = Encoder(model.config, np.random.default_rng(0))
            ours, theirs = parameters(self), parameters(model)
            shapes = {name: parameter.value.shape for name, parameter in ours.items()}
            if shapes != {name: parameter.value.shape for name, parameter in theirs.items()}:
                raise ValueError(
                    "positions= swaps only schemes with the same parameters, such as rope and "
                    f"clipped-rope, but {name_of(self.config.positions)} and "
                    f"{name_of(positions)} learn different ones"
                )
            for name, parameter in theirs.items():
                parameter.value = ours[name].value
        if window is not None:
            model.config = replace(model.config, window=integer("window", window, least=1))
            model.encoder = copy(model.encoder)
            model.encoder.blocks = [copy(block) for block in model.encoder.blocks]
            for block in model.encoder.blocks:
                block.attention = copy(block.attention)
                block.attention.window = model.config.window
        return model

    def example(self, length: int | None = None, seed: int = 0) -> Example:
        """A new text of its puzzle, and the right answers, with a space where there is none."""
        if not self.task.puzzle:
            raise ValueError(f"example is for puzzles; the task {self.task.name} reads a text")
        return examples.write(self.task.puzzle, self._length(length), np.random.default_rng(seed))

    def predict(self, text: str) -> str:
        """The model's answer at each character of `text`, also where the task has none."""
        if self.config.task == "fill":
            raise ValueError("this model fills in hidden characters; call fill, not predict")
        tokens = self._read(text, None)
        return self.decode(self(tokens, np.ones(tokens.shape, bool))[0].argmax(axis=1))

    def fill(self, text: str, hidden: str = "_") -> str:
        """Return `text` with the model's guess in place of each `hidden` character."""
        if self.config.task != "fill":
            raise ValueError(f"this model's task is {self.task.name}; call predict, not fill")
        tokens, filled = self._read(text, hidden), np.array(self.tokens(text))
        guesses = self(tokens, tokens == HIDDEN)[0].argmax(axis=1)
        filled[tokens[0] == HIDDEN] = list(self.decode(guesses))
        return "".join(filled)

    def attention(self, text: str, hidden: str | None = "_") -> list[Cache]:
        """Return each layer's attention cache for `text`; its arrays are ``(1, heads, n, n)``.

        In the task "fill", the character `hidden` stands for one that the model is to fill in.
        """
        tokens = self._read(text, hidden if self.config.task == "fill" else None)
        heads = self.config.layers * self.config.heads
        if tokens.size > (most := min(LONGEST, math.isqrt(MOST_PAIRS // heads))):
            raise ValueError(
                f"attention keeps a weight for each pair of places, so this model's limit is "
                f"{most:,} characters; got {tokens.size:,}. Give it a part of the text"
            )
        terms = self._terms(tokens.size)
        return [replace(call.cache(), terms=terms) for call in self.trace(tokens)]

    def _terms(self, n: int) -> dict[str, Any]:
        """What the explorer says of the scheme, on a text of n characters."""
        scheme = self.encoder.blocks[0].attention.positions
        terms = dict(getattr(scheme, "terms", None) or {})
        positions = self.config.positions
        summary = f"{schemes.SCHEMES[positions].summary}." if isinstance(positions, str) else ""
        terms["note"] = f"The scheme is “{name_of(positions)}”. {terms.get('note', summary)}"
        if isinstance(scheme, T5):
            terms["buckets"] = scheme.buckets(n, n, self.config.causal)
        return terms

    def tokens(self, text: str) -> list[str]:
        """Name each position that the model sees."""
        if callable(self.config.task):  # a user's puzzle is taken as it is
            return list(text)
        if self.config.task == "next":  # a last space matters to what comes next
            return list(normalise(text))
        return list(normalise(text).strip())

    def encode(self, text: str) -> Array:
        token_of = {character: token for token, character in enumerate(self.alphabet)}
        return np.array([token_of.get(c, self.unknown) for c in self.tokens(text)], dtype=np.intp)

    def decode(self, tokens: Array, blank: str = "_") -> str:
        """`blank` stands for a hidden token, or for no answer."""
        symbols = self.alphabet + "\N{REPLACEMENT CHARACTER}" + blank
        return "".join(symbols[token] for token in tokens)

    def _read(self, text: str, hidden: str | None) -> Array:
        characters = self.tokens(text)
        if not characters:
            raise ValueError("the text is empty")
        if hidden and (len(hidden) > 1 or hidden != hidden.lower()):  # it would match nothing
            raise ValueError(f"hidden must be one character, and not a capital; got {hidden!r}")
        if self.task.puzzle and (strange := [c for c in characters if c not in self.characters]):
            raise ValueError(f"this puzzle has only {self.characters!r}; got {strange[0]!r}")
        return np.where([c == hidden for c in characters], HIDDEN, self.encode(text))[None]

    def _length(self, length: int | None) -> int:
        length = self.config.length if length is None else length
        return integer("length", length, least=1, most=tasks.MAX_TESTED)

    def check_length(self, n: int) -> None:
        if n > LONGEST and (self.config.window or schemes.find(self.config.positions).per_pair):
            cause = "a window" if self.config.window else self.config.positions
            raise ValueError(
                f"{cause} needs a number for each pair of places, so the limit is {LONGEST:,} "
                f"characters at a time; got {n:,}"
            )
