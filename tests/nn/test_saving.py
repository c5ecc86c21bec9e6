import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos.nn.characters import CharacterModel
from relpos.nn.config import POSITIONS, Config
from relpos.nn.saving import save

VERSION_1 = Path(__file__).with_name("model_version_1.npz")


@pytest.mark.parametrize("positions", POSITIONS)
def test_a_saved_model_attends_as_before(tmp_path, rng, positions):
    model = CharacterModel("aж\0 ", Config(positions, per_head=True), rng)
    save(model, tmp_path / "model.npz")
    loaded = relpos.nn.load(tmp_path / "model.npz")
    assert loaded.alphabet == model.alphabet
    for ours, theirs in zip(loaded.attention("Aж _z"), model.attention("aж _z"), strict=True):
        assert ours.weights.shape == (1, 4, 5, 5)
        assert_array_equal(ours.weights, theirs.weights)
    assert len(loaded.fill("a_ж")) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


def test_a_file_of_format_version_1_still_opens():
    (cache,) = relpos.nn.load(VERSION_1).attention("ab_")
    assert_allclose(cache.weights[0, 0, 0], [0.291889, 0.36254, 0.345571], atol=1e-5)


def rewritten(path, header=None, **arrays):
    with np.load(VERSION_1) as original:
        changed = json.dumps(json.loads(str(original["header"])) | (header or {}))
        np.savez(path, **dict(original) | {"header": changed} | arrays)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-50]), "cut short"),
        (
            lambda path: path.write_bytes(
                VERSION_1.read_bytes()[:200] + b"?" + VERSION_1.read_bytes()[201:]
            ),
            "damaged",
        ),
        (lambda path: path.write_text(""), "not a relpos model"),
        (lambda path: np.savez(path, weights=np.ones(3)), "not a relpos model"),
        (lambda path: np.savez(path, header=np.array([{}], object)), "not a relpos model"),
        (lambda path: rewritten(path, {"version": 2}), "needs a newer relpos"),
        (lambda path: rewritten(path, {"config": {"heads": 3}}), "header is wrong"),
        (lambda path: rewritten(path, **{"head.bias": np.ones(1)}), "needs head.bias"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, spoil, message):
    spoil(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=message):
        relpos.nn.load(tmp_path / "model.npz")
