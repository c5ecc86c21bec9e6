"""Every layer and every model passes `gradcheck`, for its inputs and all its parameters."""

from dataclasses import replace

import numpy as np
import pytest

import relpos
from relpos.nn import layers
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.multihead import Attention
from relpos.nn.parameter import parameters
from relpos.nn.schemes import SCHEMES
from relpos.studies.pointer.model import Pointer
from relpos.studies.translation.translator import Translator, padded

TINY = Config(max_distance=1, layers=1, width=4, heads=2, feed_forward=3)


def check(layer, call, method="central", **inputs):
    """`call(**inputs)` returns the output, and a backward that returns the inputs' gradients."""
    learned, rng = parameters(layer), np.random.default_rng(0)

    def forward(**arrays):
        for name, parameter in learned.items():
            parameter.value, parameter.grad = arrays[name], np.zeros_like(arrays[name])
        return call(*(arrays[name] for name in inputs))

    def backward(d_out, back):
        given = back(d_out)
        grads = dict(zip(inputs, given if isinstance(given, tuple) else [given], strict=False))
        return grads | {name: parameter.grad for name, parameter in learned.items()}

    # Parameters start at zero or one, where a missing term would not show.
    start = {name: p.value + rng.normal(0, 0.3, p.value.shape) for name, p in learned.items()}
    report = relpos.gradcheck(forward, backward, start | inputs, method=method)
    assert report, report


def check_model(model, *batch):
    """Move each parameter along one random direction. A wrong entry changes the slope along it."""
    learned, rng = parameters(model), np.random.default_rng(0)
    start = {name: p.value + rng.normal(0, 0.3, p.value.shape) for name, p in learned.items()}
    direction = {name: rng.normal(size=p.value.shape) for name, p in learned.items()}

    def forward(**steps):
        for name, parameter in learned.items():
            parameter.value = start[name] + steps[name] * direction[name]
            parameter.grad = np.zeros_like(start[name])
        return model.loss(*batch, np.random.default_rng(1))

    def backward(d_loss, back):
        back()
        return {name: d_loss * np.sum(p.grad * direction[name]) for name, p in learned.items()}

    report = relpos.gradcheck(forward, backward, dict.fromkeys(learned, 0.0), step=1e-6)
    assert report, report


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: layers.Linear(4, 5, rng),
        lambda rng: layers.LayerNorm(4),
        lambda rng: layers.FeedForward(4, 5, rng),
        lambda rng: lambda x: layers.dropout(x, 0.3, np.random.default_rng(0)),
    ],
    ids=["linear", "layer norm", "feed-forward", "dropout"],
)
def test_simple_layers(make, rng):
    layer = make(rng)
    check(layer, layer, "complex", x=rng.normal(size=(2, 3, 4)))


def test_embedding_with_repeated_tokens_and_as_the_output_layer(rng):
    layer = layers.Embedding(5, 4, rng)
    check(layer, lambda: layer(np.array([[1, 3, 1], [0, 1, 3]])), "complex")
    layer = layers.Embedding(5, 4, rng)
    check(layer, layer.logits, "complex", x=rng.normal(size=(3, 4)))


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy(rng, smoothing):
    logits, targets = rng.normal(size=(3, 5)), np.array([4, 0, 4])

    def call(logits):
        loss, d_logits = layers.cross_entropy(logits, targets, smoothing)
        return loss, lambda d_loss: d_loss * d_logits

    check(None, call, "complex", logits=logits)
    wanted = (1 - smoothing) * np.eye(5)[targets] + smoothing / 5
    log_p = np.log(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))
    assert call(logits)[0] == pytest.approx(-np.sum(wanted * log_p) / 3)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"per_head": True},
        {"zero_beyond": True},
        *(
            {"positions": name}
            for name in ("t5", "rope", "clipped-rope", "alibi", "transformer-xl")
        ),
        {"window": 2},
    ],
    ids=str,
)
def test_causal_attention_with_fewer_queries_than_keys(rng, change):
    config, mask = replace(TINY, **change), np.arange(5) != [[1], [3]]
    layer = Attention(config, SCHEMES[config.positions].in_attention, rng, causal=True)
    x, source = rng.normal(size=(2, 3, 4)), rng.normal(size=(2, 5, 4))
    check(layer, lambda x, source: layer(x, source, mask), x=x, source=source)


@pytest.mark.parametrize("positions", SCHEMES)
def test_the_character_model(rng, positions):
    model = CharacterModel(
        "abc", replace(TINY, positions=positions, layers=1 + (positions == "shaw")), rng
    )
    check_model(model, *rng.integers(-1, 3, size=(2, 2, 5)))  # -1 is hidden, or has no answer


def test_the_pointer_with_dropout(rng):
    words, links = (
        np.array([[1, 2, 3, 2], [3, 1, 2, 0]]),
        np.array([[0, 0, 1, 0], [0, 1, 1, 3], [1, 0, 2, 1]]),
    )
    check_model(Pointer(4, 2, replace(TINY, dropout=0.2), True, rng), words, links)


@pytest.mark.parametrize(
    "positions", ["shaw", "sinusoidal", "learned", "t5", "rope", "alibi", "transformer-xl"]
)
def test_the_translator_with_padding(rng, positions):
    config = replace(TINY, positions=positions, layers=1 + (positions == "shaw"))
    model = Translator(6, config, rng)
    check_model(model, padded([[3, 4, 5, 3], [5]]), padded([[4], [5, 3, 3]]))
