"""What users stored with relpos 0.2.0 still opens, and computes what it did then."""

import pickle

import pytest
from numpy.testing import assert_allclose

import relpos
from relpos import nn
from tests.released.write_fixtures import HERE, PHRASE

MODELS = pickle.loads((HERE / "models_0.2.0.pickle").read_bytes())
CACHES = pickle.loads((HERE / "caches_0.2.0.pickle").read_bytes())


@pytest.mark.parametrize(("model", "weights", "filled", "accuracy"), MODELS)
def test_a_pickled_model(model, weights, filled, accuracy):
    assert_allclose(model.attention(PHRASE)[0].weights, weights, atol=1e-5)
    assert model.fill(PHRASE) == filled
    assert model.accuracy() == pytest.approx(accuracy)


def test_a_model_file_of_version_2():
    _, weights, filled, _ = MODELS[1]
    model = nn.load(HERE / "model_version_2.npz")
    assert_allclose(model.attention(PHRASE)[0].weights, weights, atol=1e-5)
    assert model.fill(PHRASE) == filled


@pytest.mark.parametrize(("name", "cache", "d_out", "grads"), CACHES, ids=[c[0] for c in CACHES])
def test_a_pickled_cache(name, cache, d_out, grads):
    backward = getattr(relpos, name, relpos).backward  # of one of the two files, or of the library
    for found, expected in zip(backward(d_out, cache), grads, strict=True):
        if expected is not None:
            assert_allclose(found, expected, atol=1e-12)
