"""examples/shaw_attention.py, against the reference."""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos

pytestmark = pytest.mark.peers
HEADS, WIDTH, LENGTH = 3, 12, 7
PADDING = np.array([[0, 0, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0]], dtype=bool)


@pytest.fixture
def example(torch):
    torch.manual_seed(0)
    return import_module("examples.shaw_attention")


def split(x):
    return x.reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2)


@pytest.mark.parametrize("tables", [(5, 4), (HEADS, 5, 4)], ids=["shared", "per-head"])
@pytest.mark.parametrize("mask", [None, PADDING], ids=["full", "padded"])
@pytest.mark.parametrize(("causal", "n_q"), [(False, LENGTH), (True, LENGTH), (True, 2)])
def test_the_output_and_every_gradient_match(torch, example, rng, tables, mask, causal, n_q):
    shapes = [(2, n_q, WIDTH), (2, LENGTH, WIDTH), (2, LENGTH, WIDTH), tables, tables]
    arrays, d_out = [rng.normal(size=shape) for shape in shapes], rng.normal(size=shapes[0])
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    out = example.attend_heads(
        *tensors, HEADS, None if mask is None else torch.tensor(mask), causal
    )
    out.backward(torch.tensor(d_out))

    visible = None if mask is None else mask[:, None, None]
    expected, cache = relpos.forward(
        *map(split, arrays[:3]), *arrays[3:], mask=visible, causal=causal
    )
    assert_allclose(split(out.detach().numpy()), expected, rtol=0, atol=1e-12)
    grads = [tensor.grad.numpy() for tensor in tensors]
    grads[:3] = map(split, grads[:3])
    for theirs, ours in zip(grads, relpos.backward(split(d_out), cache)[:5], strict=True):
        assert_allclose(theirs, ours, rtol=0, atol=1e-12)


def test_decoding_with_the_cache_equals_one_causal_call(torch, example):
    layer = example.ShawAttention(WIDTH, HEADS, max_distance=2, per_head=True).double()
    x, mask = torch.randn(2, LENGTH, WIDTH, dtype=torch.float64), torch.tensor(PADDING)
    pieces, cache = [], None
    for start, stop in [(0, 3), (3, 4), (4, 7)]:
        out, cache = layer(x[:, start:stop], mask[:, :stop], causal=True, cache=cache)
        pieces.append(out)
    torch.testing.assert_close(torch.cat(pieces, dim=1), layer(x, mask, causal=True)[0])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_passes_with_a_note(torch, example, dtype):
    def layer(query, key, value, a_k, a_v, heads, causal=False):
        tensors = [torch.tensor(x).to(getattr(torch, dtype)) for x in (query, key, value, a_k, a_v)]
        return example.attend_heads(*tensors, heads, causal=causal).float()

    report = relpos.diagnose_layer(layer)
    assert report, report
    assert "low precision" in str(report)
