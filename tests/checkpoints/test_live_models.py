"""A live model's tables are those of its saved file, and those that its attention uses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos.data import read_tables
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config


def untrained(rng, **settings):
    model = CharacterModel("ab", Config(width=8, heads=2, layers=2, **settings), rng)
    for block in model.encoder.blocks:
        if table := getattr(block.attention.positions, "table", None):  # T5's starts at zero
            table.value[:] = rng.normal(size=table.value.shape)
    return model


@pytest.mark.parametrize("per_head", [False, True])
def test_shaws_tables(tmp_path, rng, per_head):
    model = untrained(rng, per_head=per_head)
    relpos.nn.save(model, tmp_path / "model.npz")
    layers = zip(read_tables(model), read_tables(tmp_path), model.attention("ab"), strict=True)
    for live, saved, cache in layers:
        assert live.a_k.shape == ((2, 17, 4) if per_head else (17, 4))
        assert_array_equal(live.a_k, saved.a_k)
        assert_array_equal(live.a_v, cache.inputs.a_v.reshape(live.a_v.shape))
    live.a_k[:] = 0
    assert read_tables(model)[-1].a_k.any()  # it was a copy


@pytest.mark.parametrize("task", ["fill", "next"])
@pytest.mark.parametrize("settings", [{}, {"reach": 20}], ids=str)
def test_t5s_bias_is_what_the_model_adds_to_its_scores(rng, task, settings):
    model = untrained(rng, positions="t5", task=task, **settings)
    for layer, cache in zip(read_tables(model), model.attention("a" * 40), strict=True):
        bias = layer.bias[:, relpos.relative_index(40, 40, layer.max_distance)]
        assert_allclose(bias, np.squeeze(cache.inputs.bias))


def test_refusals(rng):
    with pytest.raises(ValueError, match="has no tables: its positions are rope"):
        read_tables(untrained(rng, positions="rope"))
    with pytest.raises(ValueError, match="leave them out"):
        read_tables(untrained(rng), a_k="*")
    with pytest.raises(TypeError, match="got dict; save any other model as safetensors"):
        read_tables({})
