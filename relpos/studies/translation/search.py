"""Translate one token at a time, keeping the keys and values of the tokens so far."""

from itertools import chain

import numpy as np

from ...arguments import Array
from .translator import END, PAD, START, Translator


class Drafts:
    """A batch of unfinished translations."""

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


def greedy(model: Translator, source: Array) -> list[list[int]]:
    """Take the likeliest token at each step."""
    drafts, unfinished = Drafts(model, source), np.arange(len(source))
    results: list[list[int]] = [[] for _ in source]
    while len(unfinished):
        tokens = drafts.log_probabilities().argmax(axis=1)
        for row in np.flatnonzero(tokens == END):
            results[unfinished[row]] = drafts.tokens[row, 1:].tolist()
        going = np.flatnonzero(tokens != END)
        drafts.extend(going, tokens[going])
        unfinished = unfinished[going]
    return results


def beam_search(
    model: Translator, source: Array, beam: int = 4, penalty: float = 0.6
) -> list[list[int]]:
    """Keep each sentence's `beam` likeliest translations; one that ends keeps its place.

    The winner has the highest log-probability over ``((5 + length) / 6) ** penalty``.
    """
    if beam < 1:
        raise ValueError(f"beam must be at least 1, got {beam}")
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
