"""The first attention layer of a real Piper voice, against onnxruntime. Downloads 64 MB."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos.data.sources import locate
from relpos.studies.checkpoints import PIPER

pytestmark = pytest.mark.peers
OUTPUTS = [f"/enc_p/encoder/attn_layers.0/{n}_output_0" for n in ("Softmax", "conv_o/Conv")]
PHONEMES = np.array([1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 62, 0, 2])


@pytest.fixture(scope="module")
def voice():
    """The voice's weights and first tables, and onnxruntime's attention weights and output."""
    runtime = pytest.importorskip("onnxruntime", reason="needs the peers extra")
    try:
        (path,) = locate(PIPER, bool).files
    except OSError as error:
        pytest.skip(f"the voice cannot be had: {error}")
    model = onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in OUTPUTS)
    feed = {
        "input": PHONEMES[None],
        "input_lengths": np.array([len(PHONEMES)]),
        "scales": np.float32([0, 1, 0]),
    }
    weights, out = runtime.InferenceSession(model.SerializeToString()).run(OUTPUTS, feed)
    tensors = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer
    }
    return tensors, relpos.data.read_tables(path)[0], weights[0], out[0].T


def first_layer(tensors, layer, prepare, method):
    def project(x, name):
        weight, bias = (tensors[f"{layer.name}.conv_{name}.{part}"] for part in ("weight", "bias"))
        return x @ weight[..., 0].T + bias

    x = tensors["sid"][PHONEMES] * 192**0.5  # the export gave the phoneme embedding this name
    query, key, value = (project(x, name).reshape(-1, 2, 96).swapaxes(0, 1) for name in "qkv")
    out, cache = relpos.forward(
        query, key, value, prepare(layer.a_k), prepare(layer.a_v), method=method
    )
    return project(out.swapaxes(0, 1).reshape(-1, 192), "o"), cache


def test_the_first_layer_matches_onnxruntime(voice, method):
    tensors, layer, weights, expected = voice
    out, cache = first_layer(tensors, layer, relpos.pad_table, method)
    assert_allclose(out, expected, rtol=0, atol=1e-5)
    if method != "blocked":
        assert_allclose(cache.weights, weights, rtol=0, atol=1e-5)


def test_clipping_in_place_of_zeros_does_not(voice):
    tensors, layer, _, expected = voice
    assert np.abs(first_layer(tensors, layer, np.asarray, "vectorised")[0] - expected).max() > 0.1
