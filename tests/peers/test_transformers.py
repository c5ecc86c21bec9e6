"""The attention modules of transformers, with random weights in float64.

Each test saves the module, reads its tables back with `read_tables` where that applies, and
compares the output and the gradients of the input, the projections and the tables.
"""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file

import relpos

pytestmark = pytest.mark.peers
BATCH, N, HEADS, D = 2, 11, 3, 4


def modeling(name):
    return import_module(f"transformers.models.{name}.modeling_{name}")


def numpy(tensor):
    return tensor.detach().numpy()


def close(ours, theirs, tolerance=1e-10):
    assert_allclose(ours, numpy(theirs), rtol=0, atol=tolerance, equal_nan=False)


def randomised(torch, module):
    torch.manual_seed(0)
    for parameter in module.double().eval().parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return module


def compare(torch, module, projections, call=None, tolerance=1e-10, **options):
    """Check the output and every projection's gradient; return our gradients for the tables."""
    *inputs, output = (getattr(module, name) for name in projections)
    x = torch.randn(BATCH, N, HEADS * D, dtype=torch.float64, requires_grad=True)
    expected = (call or module)(x)[0]
    expected.backward(d_y := torch.randn_like(expected))

    def split(array):
        return array.reshape(BATCH, N, HEADS, D).swapaxes(1, 2)

    def join(array):
        return array.swapaxes(1, 2).reshape(BATCH, N, HEADS * D)

    out, cache = relpos.forward(*(split(numpy(layer(x))) for layer in inputs), **options)
    close(numpy(output(torch.tensor(join(out)))), expected, tolerance)
    grads = relpos.backward(split(numpy(d_y @ output.weight)), cache)
    d_x = 0
    for layer, gradient in zip(inputs, grads, strict=False):
        close(np.einsum("bno,bni->oi", join(gradient), numpy(x)), layer.weight.grad, tolerance)
        d_x += join(gradient) @ numpy(layer.weight)
    close(d_x, x.grad, tolerance)
    return grads


def tables_of(module, prefix, config, folder):
    tensors = {f"{prefix}.{name}": numpy(tensor) for name, tensor in module.state_dict().items()}
    save_file(tensors, folder / "model.safetensors")
    config.save_pretrained(folder)
    (layer,) = relpos.data.read_tables(folder)
    return layer


def test_wav2vec2_bert(torch, transformers, method, tmp_path):
    config = transformers.Wav2Vec2BertConfig(
        hidden_size=HEADS * D,
        num_attention_heads=HEADS,
        position_embeddings_type="relative_key",
        left_max_position_embeddings=5,
        right_max_position_embeddings=2,
        attn_implementation="sdpa",  # which keeps float64 through the softmax
    )
    module = randomised(torch, modeling("wav2vec2_bert").Wav2Vec2BertSelfAttention(config))
    layer = tables_of(module, "encoder.layers.0.self_attn", config, tmp_path)
    names = ["linear_q", "linear_k", "linear_v", "linear_out"]
    grads = compare(
        torch, module, names, a_k=layer.a_k, max_distance=layer.max_distance, method=method
    )
    close(grads.a_k, module.distance_embedding.weight.grad)


def test_vits(torch, transformers, method, tmp_path):
    config = transformers.VitsConfig(
        hidden_size=HEADS * D, num_attention_heads=HEADS, window_size=2
    )
    module = randomised(torch, modeling("vits").VitsAttention(config))
    layer = tables_of(module, "text_encoder.encoder.layers.0.attention", config, tmp_path)
    tables = {"a_k": relpos.pad_table(layer.a_k), "a_v": relpos.pad_table(layer.a_v)}
    grads = compare(
        torch, module, ["q_proj", "k_proj", "v_proj", "out_proj"], **tables, method=method
    )
    close(grads.a_k[1:-1], module.emb_rel_k.grad[0])
    close(grads.a_v[1:-1], module.emb_rel_v.grad[0])


@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize(("buckets", "reach"), [(32, 128), (8, 20), (64, 256)])
def test_t5_buckets(torch, transformers, bidirectional, buckets, reach):
    offset = torch.arange(300) - torch.arange(300)[:, None]
    theirs = modeling("t5").T5Attention._relative_position_bucket(
        offset, bidirectional, buckets, reach
    )
    ours = relpos.nn.t5_buckets(
        300, 300, bidirectional=bidirectional, buckets=buckets, max_distance=reach
    )
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize("side", ["encoder", "decoder"])
def test_t5_layer(torch, transformers, method, side, tmp_path):
    causal = side == "decoder"
    config = transformers.T5Config(
        d_model=HEADS * D,
        d_kv=D,
        num_heads=HEADS,
        is_decoder=causal,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=7,
        attn_implementation="sdpa",  # its eager softmax is in float32
    )
    module = randomised(torch, modeling("t5").T5Attention(config, True, layer_idx=0))
    layer = tables_of(module, f"{side}.block.0.layer.0.SelfAttention", config, tmp_path)
    bias = layer.bias[:, relpos.relative_index(N, N, layer.max_distance)]
    hidden = torch.full((1, 1, N, N), -torch.inf if causal else 0, dtype=torch.float64).triu(1)
    grads = compare(
        torch,
        module,
        "qkvo",
        lambda x: module(x, hidden),
        bias=bias,
        scale=1,
        causal=causal,
        method=method,
    )
    buckets = relpos.nn.t5_buckets(N, N, bidirectional=not causal, buckets=8, max_distance=7)
    close(
        relpos.sum_by_row(grads.bias, buckets, 8).sum(axis=1).T,
        module.relative_attention_bias.weight.grad,
    )


T5_SIZES = {
    "vocab_size": 8,
    "d_model": HEADS * D,
    "d_kv": D,
    "d_ff": 4,
    "num_heads": HEADS,
    "num_layers": 2,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 7,
}


def by_pair(layer, n=N):
    return layer.bias[:, relpos.relative_index(n, n, layer.max_distance)]


@pytest.mark.parametrize("name", ["T5", "MT5", "UMT5"])
def test_whole_models_like_t5(torch, transformers, name, tmp_path):
    config = getattr(transformers, f"{name}Config")(**T5_SIZES)
    model = randomised(torch, getattr(transformers, f"{name}Model")(config))
    model.save_pretrained(tmp_path)
    layers = relpos.data.read_tables(tmp_path)
    assert len(layers) == (4 if name == "UMT5" else 2)
    for layer in layers:
        theirs = model.get_submodule(f"{layer.name}.layer.0.SelfAttention").compute_bias(N, N)
        close(by_pair(layer), theirs[0])


def test_a_t5_decoder_saved_alone(torch, transformers, tmp_path):
    config = transformers.T5Config(**T5_SIZES, is_decoder=True)
    stack = randomised(torch, modeling("t5").T5Stack(config))
    stack.save_pretrained(tmp_path)
    (layer,) = relpos.data.read_tables(tmp_path)
    close(by_pair(layer), stack.block[0].layer[0].SelfAttention.compute_bias(N, N)[0])


def test_a_t5_decoder_beside_the_whole_models_config(torch, transformers, tmp_path):
    config = transformers.T5Config(**T5_SIZES)
    decoder = randomised(torch, transformers.T5Model(config)).decoder
    decoder.save_pretrained(tmp_path)
    config.save_pretrained(tmp_path)
    (layer,) = relpos.data.read_tables(tmp_path, max_distance=(7, 0))
    close(by_pair(layer), decoder.block[0].layer[0].SelfAttention.compute_bias(N, N)[0])
    with pytest.raises(ValueError, match="7 0 for a decoder"):
        relpos.data.read_tables(tmp_path)


@pytest.mark.parametrize("radius", [3, 9])
def test_long_t5(torch, transformers, radius, tmp_path):
    config = transformers.LongT5Config(**T5_SIZES, local_radius=radius)
    model = randomised(torch, transformers.LongT5EncoderModel(config))
    model.save_pretrained(tmp_path)
    (layer,) = relpos.data.read_tables(tmp_path)
    module = model.get_submodule(f"{layer.name}.layer.0.LocalSelfAttention")
    mask = modeling("longt5")._get_local_attention_mask(torch.ones(BATCH, N), radius + 1, "cpu")
    near = np.abs(np.arange(N) - np.arange(N)[:, None]) <= layer.max_distance[0]
    options = {"bias": by_pair(layer), "mask": near, "scale": 1}
    compare(torch, module, "qkvo", lambda x: module(x, mask), 1e-4, **options)  # float32 softmax


@pytest.mark.parametrize("buckets", [32, 64])
def test_mpnet(torch, transformers, buckets, tmp_path):
    config = transformers.MPNetConfig(
        vocab_size=8,
        hidden_size=HEADS * D,
        num_attention_heads=HEADS,
        num_hidden_layers=1,
        relative_attention_num_buckets=buckets,
    )
    model = randomised(torch, transformers.MPNetModel(config))
    model.save_pretrained(tmp_path)
    (layer,) = relpos.data.read_tables(tmp_path)
    close(by_pair(layer, 200), model.encoder.compute_position_bias(torch.ones(1, 200, 1))[0])


def test_attentions_are_drawn_as_they_come(torch, transformers):
    config = transformers.T5Config(**T5_SIZES, attn_implementation="eager")
    model = transformers.T5Model(config).to(torch.bfloat16).eval()
    source, target = torch.tensor([[1, 2, 3]]), torch.tensor([[4, 5, 6, 7]])
    maps = model(source, decoder_input_ids=target, output_attentions=True).cross_attentions
    ax = relpos.plot.heads(maps, source, query_tokens=target, layers=1, heads=[2]).axes[0]
    assert ax.get_title() == "layer 1, head 2"
    assert [label.get_text() for label in ax.get_yticklabels()] == list("4567")
    close(ax.images[0].get_array(), maps[1][0, 2].float())
