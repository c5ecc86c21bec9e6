"""An encoder-decoder, and the search for its best translation.

One embedding serves the source, the target and the output layer.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...nn.config import Config
from ...nn.encoder import Encoder
from ...nn.layers import Embedding, cross_entropy
from ...nn.multihead import Trace
from .decoder import Decoder

PAD, START, END = 0, 1, 2
SMOOTHING = 0.1


class Translator:
    """Sentences are rows of tokens: the words, then `END`, then `PAD` to the batch's length."""

    def __init__(self, vocabulary: int, config: Config, rng: Generator) -> None:
        self.embedding = Embedding(vocabulary, config.width, rng)
        self.encoder, self.decoder = Encoder(config, rng), Decoder(config, rng)

    def logits(
        self, source: Array, target: Array, trace: Trace | None = None
    ) -> tuple[Array, Callable[[Array], None]]:
        """Score every word for each real token of `target`, given the true tokens before it."""
        x, source_backward = self.embedding(source)
        memory, encoder_backward = self.encoder(x, source != PAD, trace=trace)
        x, previous_backward = self.embedding(np.insert(target[:, :-1], 0, START, axis=1))
        x, decoder_backward = self.decoder(x, memory, source != PAD, trace=trace)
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
        """Return the loss, and a function that adds its gradient. It makes no use of `rng`."""
        logits, backward = self.logits(source, target)
        loss, d_logits = cross_entropy(logits, target[target != PAD], SMOOTHING)
        return loss, lambda: backward(d_logits)


def padded(sentences: Sequence[Sequence[int]]) -> Array:
    """Make one batch of sentences of any lengths."""
    batch = np.full((len(sentences), max(map(len, sentences)) + 1), PAD)
    for row, sentence in zip(batch, sentences, strict=True):
        row[: len(sentence) + 1] = [*sentence, END]
    return batch


class Drafts:
    """A batch of unfinished translations, with the keys and values of their tokens so far."""

    def __init__(self, model: Translator, source: Array) -> None:
        self.model, self.mask = model, source != PAD
        self.memory, _ = model.encoder(model.embedding(source)[0], self.mask)
        self.past = model.decoder.empty_past(len(source))
        self.tokens = np.full((len(source), 1), START)
        self.limit = 2 * self.mask.sum(axis=1) + 10  # the most tokens each may have

    def log_probabilities(self) -> Array:
        """Of each next token, ``(batch, vocabulary)``. Only the newest token is computed."""
        done = self.tokens.shape[1] - 1
        x, _ = self.model.embedding(self.tokens[:, -1:])
        x, _ = self.model.decoder(x, self.memory, self.mask, past=self.past)
        logits, _ = self.model.embedding.logits(x[:, 0])
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        logits[:, [PAD, START]] = -np.inf
        logits[done >= self.limit, END + 1 :] = -np.inf
        return logits

    def extend(self, parents: Array, tokens: Array) -> None:
        """Keep the translations numbered `parents`, each with one more token."""
        self.tokens = np.column_stack([self.tokens[parents], tokens])
        self.limit = self.limit[parents]
        self.memory, self.mask = self.memory[parents], self.mask[parents]
        for past in chain(*self.past):
            past.key, past.value = past.key[parents], past.value[parents]


def beam_search(
    model: Translator, source: Array, beam: int = 4, penalty: float = 0.6
) -> list[list[int]]:
    """Keep each sentence's `beam` likeliest translations; one that ends keeps its place.

    The winner has the highest log-probability over ``((5 + length) / 6) ** penalty``. A beam
    of 1 is greedy search.
    """
    drafts = Drafts(model, source)
    sentences, totals = np.arange(len(source)), np.zeros(len(source))  # for each unfinished one
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in source]
    while len(sentences):
        scores = totals[:, None] + drafts.log_probabilities()  # (unfinished, vocabulary)
        length, kept = drafts.tokens.shape[1], []
        for sentence in np.unique(sentences):
            rows = np.flatnonzero(sentences == sentence)
            for row, token in _best(scores[rows], beam - len(finished[sentence])):
                if token == END:
                    score = scores[rows[row], END] / ((5 + length) / 6) ** penalty
                    finished[sentence].append((score, drafts.tokens[rows[row], 1:].tolist()))
                else:
                    kept.append((rows[row], token))
        parents, tokens = np.array(kept, dtype=int).reshape(-1, 2).T
        drafts.extend(parents, tokens)
        sentences, totals = sentences[parents], scores[parents, tokens]
    return [max(candidates)[1] for candidates in finished]


def _best(scores: Array, count: int) -> list[tuple[int, int]]:
    """The places of the `count` largest finite scores."""
    best = np.argpartition(-scores, min(count, scores.size) - 1, axis=None)[:count]
    return [divmod(int(at), scores.shape[1]) for at in best if scores.flat[at] > -np.inf]
