"""Tables under names of the user's own."""

import json
import re

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

from relpos.data import read_tables

TABLE = np.arange(14, dtype=np.float32).reshape(7, 2)
MINE = {
    "words.weight": np.ones((2001, 2), np.float32),
    **{f"blocks.{n}.rel_k.weight": TABLE + n for n in (10, 2)},
    **{f"blocks.{n}.rel_v.weight": -TABLE - n for n in (10, 2)},
}


def save(path, tensors):
    if path.suffix == ".npz":
        np.savez_compressed(path, **tensors)
    elif path.suffix == ".onnx":
        stored = [onnx.numpy_helper.from_array(array, name) for name, array in tensors.items()]
        onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], stored)), path)
    else:
        save_file(tensors, path)
    return path


@pytest.fixture(params=["safetensors", "onnx", "npz"])
def mine(request, tmp_path):
    return save(tmp_path / f"mine.{request.param}", MINE)


def test_named_tables_are_paired_by_layer(mine):
    layers = read_tables(mine, a_k="*rel_k*", a_v="blocks.*.rel_v.weight", beyond="zero")
    assert [layer.name for layer in layers] == [f"blocks.{n}.rel_*.weight" for n in (2, 10)]
    for layer, n in zip(layers, (2, 10), strict=True):
        assert (layer.family, layer.max_distance, layer.beyond) == ("custom", (3, 3), "zero")
        assert_array_equal(layer.a_k, TABLE + n, strict=True)
        assert_array_equal(layer.a_v, -TABLE - n, strict=True)


def test_a_refusal_offers_patterns_that_work(mine):
    with pytest.raises(ValueError, match=r"These may be tables.*--a-k") as refused:
        read_tables(mine)
    a_k, a_v = re.findall("'(.*?)'", str(refused.value))
    assert len(read_tables(mine, a_k=a_k, a_v=a_v)) == 2


@pytest.mark.parametrize(
    ("name", "lead"), [("Er", "may be tables: '[*].Er'. Name"), ("T", "among: '[*].T', 'relu.w'")]
)
def test_the_leads_are_the_telling_names_or_else_all(tmp_path, name, lead):
    path = save(tmp_path / "m.npz", dict.fromkeys([f"0.{name}", f"1.{name}", "relu.w"], TABLE))
    with pytest.raises(ValueError, match=lead):
        read_tables(path)


def test_a_sharded_model_gives_leads_from_its_index_alone(tmp_path):
    index = {"weight_map": dict.fromkeys(MINE, "absent.safetensors")}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(ValueError, match=r"'blocks\.\*\.rel_k\.weight', "):
        read_tables(tmp_path)


def test_one_table_tied_tables_and_a_table_for_each_head(tmp_path):
    path = save(tmp_path / "m.npz", {"e[0]": np.ones((1, 3, 6, 2), ">f8")})
    (layer,) = read_tables(path, a_v="e[0]", max_distance=(5, 0))
    assert (layer.a_k, layer.a_v.shape, layer.a_v.dtype) == (None, (3, 6, 2), np.float64)
    assert layer.beyond == "clip"
    (tied,) = read_tables(path, a_k="e*", a_v="e*", max_distance=(5, 0))
    assert (tied.name, tied.a_k.shape) == ("e[0]", tied.a_v.shape)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"a_k": "rel_k"}, "a_k='rel_k' matches no tensor.*These may be tables"),
        ({"a_k": "*k", "a_v": ""}, "a_v='' matches no tensor"),
        ({"a_k": "*k", "a_v": "1.rel_v"}, "do not pair up"),
        ({"a_k": "*k", "a_v": "*v"}, "do not pair up"),  # layers 0 and 1, with layers 1 and 2
        ({"a_k": "0.rel_k", "a_v": "even"}, "a_k has 7 rows and a_v has 6"),
        ({"a_k": "even"}, "--max-distance LEFT RIGHT"),
        ({"a_k": "*k", "max_distance": 2}, "needs 5 rows"),
        ({"a_k": "*k", "beyond": "wrap"}, "beyond must be"),
        ({"a_k": TABLE}, "a_k must be a pattern"),
    ],
)
def test_refusals(tmp_path, options, message):
    tensors = dict.fromkeys(["0.rel_k", "1.rel_k", "1.rel_v", "2.rel_v"], TABLE)
    with pytest.raises((ValueError, TypeError), match=message):
        read_tables(save(tmp_path / "m.npz", tensors | {"even": TABLE[:6]}), **options)
