"""What users stored with relpos 0.2.0 and 0.3.0 still opens, and computes what it did then."""

import pickle

import pytest
from numpy.testing import assert_allclose

import relpos
from relpos import nn
from tests.released.write_fixtures import HERE, PHRASE
from tests.released.write_fixtures_0_3 import computed


def unpickled(name):
    return pickle.loads((HERE / f"{name}.pickle").read_bytes())


MODELS, TASK_MODELS = unpickled("models_0.2.0"), unpickled("models_0.3.0")
CACHES = unpickled("caches_0.2.0") + unpickled("caches_0.3.0")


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


@pytest.mark.parametrize(("pickled", "text", "weights", "logits"), TASK_MODELS, ids=range(10))
def test_a_model_of_0_3_0_as_a_pickle_as_a_file_and_saved_again(
    pickled, text, weights, logits, tmp_path
):
    models, config = [pickled, pickle.loads(pickle.dumps(pickled))], pickled.config
    if isinstance(config.positions, str):
        models.append(nn.load(HERE / "models_0.3.0" / f"{config.task}_{config.positions}.npz"))
        for model in (models[0], models[-1]):
            nn.save(model, tmp_path / "again.npz")
            models.append(nn.load(tmp_path / "again.npz"))
    for model in models:
        found_weights, found_logits = computed(model, text)
        assert_allclose(found_weights, weights, atol=1e-5)
        assert_allclose(found_logits, logits, atol=1e-4)
        assert 0 < model.bits(text=text * 40 if pickled.held_out else None) < 5


@pytest.mark.parametrize(("name", "cache", "d_out", "grads"), CACHES, ids=[c[0] for c in CACHES])
def test_a_pickled_cache(name, cache, d_out, grads):
    backward = getattr(relpos, name, relpos).backward  # of one of the two files, or of the library
    for found, expected in zip(backward(d_out, cache), grads, strict=True):
        if expected is not None:
            assert_allclose(found, expected, atol=1e-12)
