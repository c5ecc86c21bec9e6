"""Each family's convention, and what is asked for when a checkpoint leaves it open."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

from relpos.data import read_tables

TABLE = np.arange(14, dtype=np.float32).reshape(7, 2)
BUCKETS = np.arange(32, dtype=np.float32)[:, None] * np.ones(8, np.float32)
W2V = "encoder.layers.{}.self_attn.distance_embedding.weight"
BERT = "encoder.layer.0.attention.self.distance_embedding.weight"
T5 = "{}.block.0.layer.{}.relative_attention_bias.weight"
ENCODER, DECODER = (T5.format(side, "0.SelfAttention") for side in ("encoder", "decoder"))
STACK, LOCAL = ENCODER.removeprefix("encoder."), T5.format("encoder", "0.LocalSelfAttention")
REACH, KIND = "relative_attention_max_distance", "position_embedding_type"


@pytest.fixture
def read(tmp_path):
    """Save one tensor with this config, and read it back."""

    def read(name, config, **options):
        save_file({name: BUCKETS if "bias" in name else TABLE}, tmp_path / "model.safetensors")
        (tmp_path / "config.json").write_text(json.dumps(config))
        (layer,) = read_tables(tmp_path, **options)
        return layer

    return read


def test_without_a_config_the_window_is_asked_for(tmp_path):
    save_file({W2V.format(0): TABLE}, path := tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match=r"7 rows.*--max-distance LEFT RIGHT"):
        read_tables(path)
    assert read_tables(path, max_distance=(5, 1))[0].max_distance == (5, 1)
    with pytest.raises(ValueError, match="needs 73 rows"):
        read_tables(path, max_distance=(64, 8))


def test_bert_is_reversed(tmp_path):
    name = "bert.encoder.layer.0.attention.self.distance_embedding.weight"
    save_file({name: TABLE}, tmp_path / "model.safetensors")
    (layer,) = read_tables(tmp_path)
    assert_array_equal(layer.a_k, TABLE[::-1])
    assert (layer.max_distance, layer.beyond) == ((3, 3), "error")


def test_t5_is_spelt_out_by_offset_and_its_unused_table_ignored(tmp_path):
    buckets = np.arange(32, dtype=np.float32)[:, None] * np.ones(8, np.float32)
    parts = [
        ("encoder", "0.SelfAttention"),
        ("decoder", "0.SelfAttention"),
        ("decoder", "1.EncDecAttention"),
    ]
    save_file({T5.format(*part): buckets for part in parts}, tmp_path / "model.safetensors")
    encoder, decoder = read_tables(tmp_path, max_distance=128)
    assert (encoder.max_distance, decoder.max_distance) == ((128, 128), (128, 0))
    assert encoder.bias[0, [0, 127, 128, 129, 256]].tolist() == [15, 1, 0, 17, 31]
    assert decoder.bias[0, [0, 127, 128]].tolist() == [31, 1, 0]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        (ENCODER, {}),
        (DECODER, {}),
        (ENCODER, {"model_type": "novel"}),
        ("encoder.relative_attention_bias.weight", {"model_type": "novel"}),
        ("encoder.relative_attention_bias.weight", {}),
    ],
)
def test_a_reach_that_no_config_gives_is_asked_for(read, name, config):
    with pytest.raises(ValueError, match="--max-distance LEFT RIGHT"):
        read(name, config)
    expected = read(DECODER if name == DECODER else ENCODER, {REACH: 64}).bias
    assert_array_equal(read(name, config, max_distance=64).bias, expected)


def test_another_model_with_berts_names_must_have_berts_setting_too(read):
    with pytest.raises(ValueError, match=r"'esm' .* is not BERT's method"):
        read(BERT, {"model_type": "esm"})
    assert_array_equal(read(BERT, {"model_type": "esm"}, a_k="*", beyond="clip").a_k, TABLE)
    layer = read(BERT, {"model_type": "esm", "position_embedding_type": "relative_key"})
    assert_array_equal(layer.a_k, TABLE[::-1])


def test_a_known_table_that_a_pattern_picks_is_still_converted(read):
    assert_array_equal(read(BERT, {}, a_k="*").a_k, TABLE[::-1])
    assert read("emb_rel_v", {}, a_v="*").beyond == "zero"
    assert read(DECODER, {REACH: 64}, a_k="*").bias.shape == (8, 65)
    with pytest.raises(ValueError, match="how many lie to the left"):
        read(W2V.format(0), {}, a_k="*")


@pytest.mark.parametrize("kind", ["relative_key", "relative_key_query", None])
def test_bert_says_if_the_key_may_meet_its_table(read, kind):
    assert ("the key meets" in read(BERT, {KIND: kind}).note) == (kind != "relative_key")


def test_ernie_m_is_not_taken_for_wav2vec2_bert(read):
    name = "encoder.layers.0.self_attn.self_attn.distance_embedding.weight"
    layer = read(name, {"model_type": "ernie_m", KIND: "relative_key"}, max_distance=3)
    assert (layer.name, layer.family) == ("encoder.layers.0", "BERT")
    assert_array_equal(layer.a_k, TABLE[::-1])


def test_a_t5_decoder_saved_alone_has_causal_buckets(read):
    expected = read(DECODER, {REACH: 128}).bias
    assert_array_equal(read(STACK, {"model_type": "t5", "is_decoder": True}).bias, expected)


@pytest.mark.parametrize("config", [{}, {"model_type": "t5"}, {"is_decoder": False, REACH: 128}])
def test_half_a_t5_is_the_half_that_the_user_says(read, config):
    decoder, encoder = (read(STACK, config, max_distance=(128, right)) for right in (0, 128))
    assert_array_equal(decoder.bias, read(DECODER, {REACH: 128}).bias)
    assert_array_equal(encoder.bias, read(ENCODER, {REACH: 128}).bias)
    with pytest.raises(ValueError, match=r"--max-distance.*128 128.*128 0"):
        read(STACK, config)


def test_mpnet_uses_32_buckets_however_many_it_has(tmp_path):
    name, path = "encoder.relative_attention_bias.weight", tmp_path / "model.safetensors"
    save_file({name: np.vstack([BUCKETS, 32 + BUCKETS])}, path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mpnet", REACH: 64}))
    (layer,) = read_tables(path)
    assert layer.bias[0, [0, 127, 128, 129, 256]].tolist() == [15, 1, 0, 17, 31]
    assert (layer.family, layer.note[:10]) == ("MPNet", "32 buckets")
    save_file({name: BUCKETS[:16]}, path)
    with pytest.raises(ValueError, match="16 buckets, but MPNet always uses 32"):
        read_tables(path)


def test_t5s_reach_comes_from_the_config_of_its_part_or_else_from_the_user(read):
    config = {"model_type": "musicgen", "text_encoder": {"model_type": "t5", REACH: 64}}
    layer = read(f"text_encoder.{ENCODER}", config)
    assert layer.max_distance == (64, 64)
    assert_array_equal(read(ENCODER, {}, max_distance=64).bias, layer.bias)
    assert read(DECODER, {REACH: 64.0}, max_distance=64).max_distance == (64, 0)


@pytest.mark.parametrize("radius", [5, 130])
def test_long_t5_masks_what_is_past_its_radius(read, radius):
    layer = read(LOCAL, {"model_type": "longt5", "local_radius": radius})
    assert (layer.name, layer.beyond) == ("encoder.block.0", "masked")
    assert layer.max_distance == (radius, radius)
    ends = [5, 21] if radius == 5 else [15, 31]
    assert layer.bias[0, [radius - 1, radius + 1, 0, -1]].tolist() == [1, 17, *ends]


@pytest.mark.parametrize(
    ("name", "config", "options", "message"),
    [
        (ENCODER, {REACH: 128}, {"max_distance": (64, 8)}, r"reaches \(128, 128\)"),
        (ENCODER, {"model_type": "t5"}, {"max_distance": 64}, r"reaches \(128, 128\)"),
        (ENCODER, {}, {"max_distance": (64, 8)}, r"reaches \(64, 64\)"),
        (ENCODER, {}, {"max_distance": (128, 0)}, r"reaches \(128, 128\)"),
        (ENCODER, {REACH: "far"}, {}, f"{REACH} in config.json must be an integer"),
        (
            ENCODER,
            {REACH: 128, "relative_attention_num_buckets": 8},
            {},
            "32 buckets, but the config says 8",
        ),
        (STACK, {REACH: 128, "is_decoder": "false"}, {}, "an encoder's or a decoder's"),
        (LOCAL, {}, {}, "local_radius"),
        (BERT, {"model_type": "mctct", KIND: "relative_key"}, {}, "is not BERT's method"),
        (BERT, {"model_type": "bert", KIND: "absolute"}, {}, "is not BERT's method"),
        (BERT, {}, {"max_distance": 2}, r"reaches \(3, 3\)"),
        ("emb_rel_k", {}, {"beyond": "clip"}, "VITS has 'zero'"),
        (
            W2V.format(0),
            {"left_max_position_embeddings": 4, "right_max_position_embeddings": 2},
            {"max_distance": 3},
            r"reaches \(4, 2\)",
        ),
    ],
)
def test_contradictions_are_refused(read, name, config, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(name, config, **options)
