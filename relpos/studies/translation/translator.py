"""An encoder-decoder, and the search for its best translation.

One embedding serves the source, the target and the output layer.
"""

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


def next_log_probabilities(model: Translator, memory: Array, mask: Array, drafts: Array) -> Array:
    """Of each token that could follow these unfinished translations: ``(drafts, vocabulary)``."""
    x, _ = model.embedding(drafts)
    x, _ = model.decoder(x, memory, mask)
    logits, _ = model.embedding.logits(x[:, -1])
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    logits[:, [PAD, START]] = -np.inf
    too_long = drafts.shape[1] > 2 * mask.sum(axis=1) + 10
    logits[too_long, END + 1 :] = -np.inf
    return logits


def beam_search(
    model: Translator, source: Array, beam: int = 4, penalty: float = 0.6
) -> list[list[int]]:
    """Keep each sentence's `beam` likeliest translations; one that ends keeps its place.

    The winner has the highest log-probability over ``((5 + length) / 6) ** penalty``. A beam
    of 1 is greedy search.
    """
    mask = source != PAD
    memory, _ = model.encoder(model.embedding(source)[0], mask)
    drafts = np.full((len(source), 1), START)
    sentences, totals = np.arange(len(source)), np.zeros(len(source))  # for each unfinished one
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in source]
    while len(sentences):
        scores = next_log_probabilities(model, memory[sentences], mask[sentences], drafts)
        scores = scores + totals[:, None]  # (unfinished, vocabulary)
        length, kept = drafts.shape[1], []
        for sentence in np.unique(sentences):
            rows = np.flatnonzero(sentences == sentence)
            for row, token in _best(scores[rows], beam - len(finished[sentence])):
                if token == END:
                    score = scores[rows[row], END] / ((5 + length) / 6) ** penalty
                    finished[sentence].append((score, drafts[rows[row], 1:].tolist()))
                else:
                    kept.append((rows[row], token))
        parents, tokens = np.array(kept, dtype=int).reshape(-1, 2).T
        drafts = np.column_stack([drafts[parents], tokens])
        sentences, totals = sentences[parents], scores[parents, tokens]
    return [max(candidates)[1] for candidates in finished]


def _best(scores: Array, count: int) -> list[tuple[int, int]]:
    """The places of the `count` largest finite scores."""
    best = np.argpartition(-scores, min(count, scores.size) - 1, axis=None)[:count]
    return [divmod(int(at), scores.shape[1]) for at in best if scores.flat[at] > -np.inf]
