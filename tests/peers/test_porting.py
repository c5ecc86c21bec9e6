"""The PyTorch recipes of docs/porting.md, run as they are printed."""

from functools import partial
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from tests.attention.test_recipes import recipes, run_recipe

pytestmark = pytest.mark.peers
recipe = partial(run_recipe, "porting.md")


@pytest.fixture
def example(torch):
    torch.manual_seed(0)
    return import_module("examples.shaw_attention")


@pytest.mark.parametrize("table", [(5, 4), (3, 5, 4)], ids=["shared", "per head"])
@pytest.mark.parametrize(("n_q", "causal"), [(7, False), (7, True), (2, True)])
def test_a_k_through_fused_attention(torch, rng, table, n_q, causal):
    arrays = [rng.normal(size=s) for s in [(2, 3, n_q, 4), (2, 3, 7, 4), (2, 3, 7, 6), table]]
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    out = recipe("a^K through").fused(*tensors, causal)
    expected, cache = relpos.forward(*arrays, causal=causal)
    assert_allclose(out.detach(), expected, rtol=0, atol=1e-12)
    d_out = rng.normal(size=expected.shape)
    out.backward(torch.tensor(d_out))
    for tensor, gradient in zip(tensors, relpos.backward(d_out, cache)[:4], strict=True):
        assert_allclose(tensor.grad, gradient, rtol=0, atol=1e-12)


@pytest.mark.parametrize("learns", [False, True])
def test_the_cpus_fused_kernel_runs_unless_the_mask_needs_a_gradient(torch, learns):
    x, a_k = torch.ones(1, 2, 7, 4), torch.ones(5, 4, requires_grad=learns)
    with torch.profiler.profile() as profile:
        recipe("a^K through").fused(x, x, x, a_k)
    assert any("flash" in event.name for event in profile.events()) != learns


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
@pytest.mark.parametrize("heads", [(), (3,)], ids=["shared", "per head"])
@pytest.mark.parametrize(("n", "k"), [(70, 4), (7, 0), (6, 4), (5, 4), (3, 4), (1, 2)])
def test_both_tables_through_fused_attention(torch, rng, n, k, heads, dtype, tolerance):
    *arrays, d_out = rng.normal(size=(4, 2, 3, n, 8))
    arrays += list(rng.normal(size=(2, *heads, 2 * k + 1, 8)))
    tensors = [torch.tensor(array.astype(dtype), requires_grad=True) for array in arrays]
    with torch.profiler.profile() as profile:
        out = recipe("Both tables through").fused_causal(*tensors)
        out.backward(torch.tensor(d_out.astype(dtype)))
    kernel = "aten::_scaled_dot_product_flash_attention_for_cpu"
    assert {kernel, f"{kernel}_backward"} <= {event.name for event in profile.events()}

    expected, cache = relpos.forward(*arrays, causal=True)
    assert_allclose(out.detach(), expected, rtol=0, atol=tolerance, equal_nan=False)
    for tensor, gradient in zip(tensors, relpos.backward(d_out, cache)[:5], strict=True):
        assert_allclose(tensor.grad, gradient, rtol=0, atol=tolerance, equal_nan=False)


def test_grouped_query_heads_are_grouped_as_in_pytorch(torch):
    grouped = recipe("Grouped-query heads")
    query, key, value = map(torch.tensor, (grouped.query, grouped.key, grouped.value))
    rows = grouped.cache.index[0, 0]
    position = np.einsum("hid,ijd->hij", grouped.query, grouped.a_k[rows]) / np.sqrt(8)
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, torch.tensor(position), enable_gqa=True
    )
    of_values = grouped.cache.weights @ grouped.value[:, None]
    assert_allclose(of_values.reshape(expected.shape), expected, rtol=0, atol=1e-12)


def test_our_backward_pass_passes_pytorchs_gradcheck(torch, rng):
    shapes = [(6, 4), (6, 4), (6, 3), (5, 4), (5, 3)]
    inputs = [torch.tensor(rng.normal(size=shape), requires_grad=True) for shape in shapes]
    attention = recipe("Our backward pass", torch=torch).Attention
    assert torch.autograd.gradcheck(attention.apply, inputs)


def test_our_backward_pass_is_not_upset_by_an_update_after_forward(torch):
    inputs = [torch.randn(5, 3, requires_grad=True) for _ in range(5)]
    loss = recipe("Our backward pass", torch=torch).Attention.apply(*inputs).square().sum()
    before = torch.autograd.grad(loss, inputs, retain_graph=True)
    with torch.no_grad():
        for tensor in inputs:
            tensor.mul_(3)
    torch.testing.assert_close(torch.autograd.grad(loss, inputs), before, rtol=0, atol=0)


def test_the_adapter_passes_a_right_module_and_fails_a_wrong_one(torch, example, monkeypatch):
    layer = recipe("Checking a module").layer
    assert relpos.diagnose_layer(layer)
    assert relpos.diagnose_layer(layer, per_head=True)
    offsets = example.offsets
    monkeypatch.setattr(example, "offsets", lambda *arguments: -offsets(*arguments))
    assert "flipped-sign" in relpos.diagnose_layer(layer).mistakes


def test_the_adapter_for_three_projections_and_no_cache(torch, example):
    class Module(torch.nn.Module):
        def __init__(self, width, heads):
            super().__init__()
            self.heads = heads
            self.q_proj, self.k_proj, self.v_proj = (torch.nn.Linear(width, width) for _ in "qkv")

        def forward(self, x, mask):
            projected = self.q_proj(x), self.k_proj(x), self.v_proj(x)
            return example.attend_heads(*projected, self.a_k, self.a_v, self.heads, mask)

    giving = recipe("Checking a module").giving

    def layer(query, key, value, a_k, a_v, heads, mask=None):
        query, key, value, a_k, a_v = map(torch.as_tensor, (query, key, value, a_k, a_v))
        module = Module(query.shape[-1], heads)
        module.a_k, module.a_v = a_k, a_v
        module.q_proj, module.k_proj, module.v_proj = map(giving, (query, key, value))
        return module(query, None if mask is None else torch.as_tensor(mask))

    assert relpos.diagnose_layer(layer)


def check_learning_and_cache(torch, module):
    exec(recipes("porting.md", "Checking a module")[1], {"torch": torch, "ShawAttention": module})


def test_the_example_learns_and_caches(torch, example):
    check_learning_and_cache(torch, example.ShawAttention)


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("no parameter", "parameters()"),
        ("no gradient", "table.grad"),
        ("no effect", "allclose"),
        ("short cache", "assert_close"),
    ],
)
def test_each_assertion_catches_its_fault(torch, example, fault, line):
    class Faulty(example.ShawAttention):
        def __init__(self, **sizes):
            super().__init__(**sizes)
            self.kept = self.a_v.detach().clone()
            if fault == "no parameter":
                del self.a_v
                self.a_v = self.kept.requires_grad_()

        def forward(self, x, causal=False, cache=None):
            a_v = {
                "no gradient": self.a_v.detach(),
                "no effect": self.kept + (self.a_v - self.a_v.detach()),
            }.get(fault, self.a_v)
            seen = x if cache is None else torch.cat([cache, x], dim=1)
            out = example.attend_heads(x, seen, seen, self.a_k, a_v, self.heads, causal=causal)
            return out, x if fault == "short cache" else seen

    with pytest.raises(AssertionError) as caught:
        check_learning_and_cache(torch, Faulty)
    [failed] = [entry.lineno for entry in caught.traceback if entry.path == "<string>"]
    assert line in recipes("porting.md", "Checking a module")[1].splitlines()[failed]
