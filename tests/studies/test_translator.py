from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relpos.nn.config import Config
from relpos.nn.layers import cross_entropy
from relpos.nn.parameter import parameters
from relpos.nn.schemes import SCHEMES
from relpos.nn.training import fit
from relpos.studies.translation.translator import (
    END,
    PAD,
    START,
    Translator,
    beam_search,
    next_log_probabilities,
    padded,
)

SMALL = Config(max_distance=2, width=16, heads=2, feed_forward=16)
SOURCES = [[3, 4, 5, 6, 7, 3], [8], [5, 5, 4]]


def random_model(positions="shaw", vocabulary=9, seed=0):
    rng = np.random.default_rng(seed)
    model = Translator(vocabulary, replace(SMALL, positions=positions), rng)
    for parameter in parameters(model).values():
        parameter.value = parameter.value + rng.normal(0, 0.3, parameter.value.shape)
    return model


@pytest.mark.parametrize("positions", SCHEMES)
def test_decoding_a_token_at_a_time_gives_the_probabilities_of_training(positions, rng):
    model, source, target = random_model(positions), padded(SOURCES), rng.integers(3, 9, (3, 6))
    logits = model.logits(source, target)[0].reshape(3, 6, -1)
    expected = logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))
    memory, _ = model.encoder(model.embedding(source)[0], source != PAD)
    for step in range(6):
        drafts = np.insert(target[:, :step], 0, START, axis=1)
        found = next_log_probabilities(model, memory, source != PAD, drafts)
        assert_allclose(found[:, END:], expected[:, step, END:], atol=1e-12)


@pytest.mark.parametrize(
    "positions", ["shaw", "sinusoidal", "t5", "rope", "alibi", "transformer-xl"]
)
def test_padding_and_batch_mates_change_nothing(positions):
    model, targets = random_model(positions), SOURCES[::-1]
    alone = [
        model.logits(padded([s]), padded([t]))[0] for s, t in zip(SOURCES, targets, strict=True)
    ]
    assert_allclose(model.logits(padded(SOURCES), padded(targets))[0], np.vstack(alone), atol=1e-12)
    for beam in (1, 4):
        one_by_one = [beam_search(model, padded([s]), beam)[0] for s in SOURCES]
        assert beam_search(model, padded(SOURCES), beam) == one_by_one


@pytest.mark.parametrize("seed", range(3))
def test_a_beam_of_one_is_greedy(seed):
    model = random_model(seed=seed)
    results = beam_search(model, padded(SOURCES), beam=1)
    for source, result in zip(SOURCES, results, strict=True):
        logits, _ = model.logits(padded([source]), padded([result]))
        assert (END + logits[:-1, END:].argmax(axis=1)).tolist() == result
    assert not {PAD, START, END} & {token for result in results for token in result}


@pytest.mark.parametrize(("seed", "penalty"), list(product(range(3), [0, 0.6, 5])))
def test_a_beam_wide_enough_finds_the_best_penalised_translation(seed, penalty):
    model, source = random_model(vocabulary=4, seed=seed), padded([[3]])  # one word: 15 candidates

    def score(words):
        target = padded([words])
        mean = cross_entropy(model.logits(source, target)[0], target[0])[0]
        return -mean * target.size / ((5 + target.size) / 6) ** penalty

    best = max(([3] * n for n in range(15)), key=score)
    assert beam_search(model, source, beam=15, penalty=penalty) == [best]


def test_it_learns_to_reverse(rng):
    def sentences(count):
        return [rng.integers(3, 9, rng.integers(2, 5)).tolist() for _ in range(count)]

    def batches():
        while True:
            sources = sentences(32)
            yield padded(sources), padded([source[::-1] for source in sources])

    model = Translator(9, Config(max_distance=4, width=32, feed_forward=32, layers=1), rng)
    fit(model, batches(), 300, 1e-2, rng)
    sources = sentences(50)
    outputs = beam_search(model, padded(sources))
    assert (
        np.mean([out == source[::-1] for out, source in zip(outputs, sources, strict=True)]) >= 0.9
    )
