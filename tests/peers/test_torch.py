"""PyTorch's autograd and its fused attention, as oracles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos.nn.layers import Parameter
from relpos.nn.training import Adam

pytestmark = pytest.mark.peers
SHAPES = {"query": (2, 3, 6, 4), "key": (2, 3, 9, 4), "value": (2, 3, 9, 7), "bias": (3, 6, 9)}


def agree(torch, oracle, inputs, method, **options):
    tensors = {name: torch.tensor(array, requires_grad=True) for name, array in inputs.items()}
    expected = oracle(**tensors)
    d_out = np.random.default_rng(1).normal(size=expected.shape)
    expected.backward(torch.tensor(d_out))
    out, cache = relpos.forward(**inputs, **options, method=method)
    assert_allclose(out, expected.detach(), rtol=0, atol=1e-12)
    grads = relpos.backward(d_out, cache)
    for name, tensor in tensors.items():
        assert_allclose(getattr(grads, name), tensor.grad, rtol=0, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("table", [(5,), (3, 5)], ids=["shared", "per head"])
@pytest.mark.parametrize("causal", [False, True])
def test_all_six_gradients_match_autograd(torch, rng, method, table, causal):
    def equations(query, key, value, a_k, a_v, bias):
        offset = torch.arange(9) - torch.arange(3, 9)[:, None]
        row = offset.clamp(-3, 1) + 3
        scores = (query[..., None, :] * (key[..., None, :, :] + a_k[..., row, :])).sum(
            -1
        ) / 2 + bias
        weights = scores.masked_fill((offset > 0) & causal, -torch.inf).softmax(-1)
        return (weights[..., None] * (value[..., None, :, :] + a_v[..., row, :])).sum(-2)

    shapes = SHAPES | {"a_k": (*table, 4), "a_v": (*table, 7)}
    inputs = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    agree(torch, equations, inputs, method, max_distance=(3, 1), causal=causal)


@pytest.mark.parametrize("case", ["bias", "mask", "causal"])
def test_without_tables_it_is_scaled_dot_product_attention(torch, rng, method, case):
    inputs = {n: rng.normal(size=shape) for n, shape in SHAPES.items() if n != "bias" or case == n}
    mask = rng.random((6, 9)) < 0.6
    ours = {"bias": {}, "mask": {"mask": mask}, "causal": {"causal": True, "query_start": 0}}[case]

    def fused(query, key, value, bias=None):
        given = torch.tensor(mask) if case == "mask" else bias
        return torch.nn.functional.scaled_dot_product_attention(
            query, key, value, given, is_causal=case == "causal"
        )

    agree(torch, fused, inputs, method, **ours)


def test_adam(torch, rng):
    ours, theirs = Parameter(np.zeros(5)), torch.zeros(5)
    adam = Adam([ours], 0.1, 20)
    for_torch = torch.optim.Adam([theirs], betas=(0.9, 0.98), eps=1e-9)
    for step in range(1, 21):
        ours.grad[:] = rng.normal(size=5)
        theirs.grad, for_torch.param_groups[0]["lr"] = torch.tensor(ours.grad), adam.rate(step)
        adam.step()
        for_torch.step()
    assert_allclose(ours.value, theirs, atol=1e-6)


def test_diagnose_accepts_a_float32_torch_function(torch):
    def attention(*arrays):
        query, key, value, a_k, a_v = (
            torch.tensor(a, dtype=torch.float32, requires_grad=True) for a in arrays
        )
        k, at = len(a_k) // 2, torch.arange(len(key))
        row = (at - at[:, None]).clamp(-k, k) + k
        weights = ((query[:, None] * (key + a_k[row])).sum(-1) / query.shape[1] ** 0.5).softmax(-1)
        return (weights[..., None] * (value + a_v[row])).sum(1)

    assert relpos.diagnose(attention)
