import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.saving import save
from relpos.nn.schemes import SCHEMES

VERSION_1 = Path(__file__).with_name("model_version_1.npz")


@pytest.mark.parametrize("positions", SCHEMES)
def test_a_saved_model_attends_as_before(tmp_path, rng, positions):
    model = CharacterModel("aж\0 ", Config(positions, per_head=True, reach=9), rng)
    save(model, tmp_path / "model.npz")
    loaded = relpos.nn.load(tmp_path / "model.npz")
    assert (loaded.alphabet, loaded.config) == (model.alphabet, model.config)
    for ours, theirs in zip(loaded.attention("Aж _z"), model.attention("aж _z"), strict=True):
        assert ours.weights.shape == (1, 4, 5, 5)
        assert_array_equal(ours.weights, theirs.weights)
    assert len(loaded.fill("a_ж")) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


def test_a_file_of_format_version_1_still_opens():
    (cache,) = relpos.nn.load(VERSION_1).attention("ab_")
    assert_allclose(cache.weights[0, 0, 0], [0.291889, 0.36254, 0.345571], atol=1e-5)


def test_a_t5_model_of_format_version_1_keeps_its_reach_of_128():
    """Both files were written by relpos 0.1.0."""
    model = relpos.nn.load(VERSION_1.with_name("t5_version_1.npz"))
    weights = model.attention("ab_" * 50)[-1].weights[0, :, [0, 75, 149]]
    assert_allclose(weights, np.load(VERSION_1.with_name("t5_version_1_weights.npy")), rtol=1e-4)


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
        (lambda path: rewritten(path, {"version": 5}), "needs a newer relpos"),
        (lambda path: rewritten(path, {"config": {"heads": 3}}), "header is wrong"),
        (lambda path: rewritten(path, **{"head.bias": np.ones(1)}), "needs head.bias"),
        (
            lambda path: rewritten(path, **{"head.bias": np.load(VERSION_1)["head.bias"] * np.nan}),
            "head.bias holds NaN",
        ),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, spoil, message):
    spoil(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=message):
        relpos.nn.load(tmp_path / "model.npz")


def test_a_flipped_bit_in_the_zip_directory_is_reported_or_harmless(tmp_path):
    original, path = VERSION_1.read_bytes(), tmp_path / "model.npz"
    expected = relpos.nn.load(VERSION_1).attention("ab_")[0].weights
    directory, errors = original.index(b"PK\1\2"), []
    for at in [*range(directory, directory + 60), *range(len(original) - 22, len(original))]:
        for bit in (1, 64):
            path.write_bytes(original[:at] + bytes([original[at] ^ bit]) + original[at + 1 :])
            try:
                assert_array_equal(relpos.nn.load(path).attention("ab_")[0].weights, expected)
            except ValueError as error:
                errors.append(str(error))
    assert errors
    assert all(str(path) in error and "\n" not in error for error in errors)


def test_a_model_that_diverged_does_not_replace_a_good_file(tmp_path, rng):
    model = CharacterModel("ab", Config(), rng)
    model.head.bias.value[0] = np.nan
    (tmp_path / "model.npz").write_text("earlier")
    with pytest.raises(ValueError, match="holds NaN"):
        save(model, tmp_path / "model.npz")
    assert (tmp_path / "model.npz").read_text() == "earlier"
