"""Single slips in PyTorch, each with a pattern for the fact that leads to its line."""

import math
import re

import pytest

from tests.diagnosis.right_answers import slipped
from tests.diagnosis.test_slips import diagnosed

pytestmark = [pytest.mark.peers, pytest.mark.usefixtures("torch")]


def torch_head(query, key, value, a_k, a_v):
    import torch
    import torch.nn.functional as F

    query, key, value, a_k, a_v = map(torch.as_tensor, (query, key, value, a_k, a_v))
    n, d = query.shape
    k = a_k.size(0) // 2
    at = torch.arange(n)
    offset = at.unsqueeze(0) - at.unsqueeze(1)
    index = offset.clamp(-k, k) + k
    content = torch.matmul(query, key.t())
    position = torch.gather(query @ a_k.t(), 1, index)
    weights = F.softmax((content + position) / math.sqrt(d), dim=-1)
    by_row = torch.zeros(n, 2 * k + 1, dtype=weights.dtype).scatter_add(1, index, weights)
    return weights @ value + by_row @ a_v


def torch_gradients(query, key, value, a_k, a_v, d_out):
    import torch

    inputs = [torch.tensor(x, requires_grad=True) for x in (query, key, value, a_k, a_v)]
    q, keys, values, table_k, table_v = inputs
    at, k = torch.arange(len(q)), len(a_k) // 2
    index = (at[None] - at[:, None]).clamp(-k, k) + k
    scores = q @ keys.T + torch.einsum("id,ijd->ij", q, table_k[index])
    weights = torch.softmax(scores / q.shape[1] ** 0.5, -1)
    out = weights @ values + torch.einsum("ij,ijd->id", weights, table_v[index])
    out.backward(torch.tensor(d_out))
    return [x.grad for x in inputs]


def torch_layer(query, key, value, a_k, a_v, heads, mask=None, causal=False):
    import torch

    query, key, value, a_k, a_v = map(torch.as_tensor, (query, key, value, a_k, a_v))
    batch, n_q, width = query.shape
    n_k, d, k = key.size(1), width // heads, a_k.size(0) // 2
    q = query.view(batch, n_q, heads, d).transpose(1, 2)
    keys = key.view(batch, n_k, heads, d).transpose(1, 2)
    values = value.view(batch, n_k, heads, d).transpose(1, 2)
    offset = torch.arange(n_k)[None] - torch.arange(n_k - n_q, n_k)[:, None]
    index = offset.clamp(-k, k) + k
    position = torch.einsum("bhid,ijd->bhij", q, a_k[index])
    scores = (q @ keys.transpose(-2, -1) + position) / math.sqrt(d)
    if mask is not None:
        padding = ~torch.as_tensor(mask)
        scores = scores.masked_fill(padding[:, None, None, :], -1e9)
    if causal:
        scores = scores.masked_fill(offset > 0, -1e9)
    weights = scores.softmax(dim=-1)
    out = weights @ values + torch.einsum("bhij,ijd->bhid", weights, a_v[index])
    return out.transpose(1, 2).reshape(batch, n_q, width)


SLIPS = [
    (
        torch_head,
        "index = offset.clamp(-k, k) + k",
        "index = offset.clamp(k, -k) + k",
        "every pair get the same row",
    ),
    (torch_head, "a_k.t(), 1, index)", "a_k.t(), 0, index)", "at line .*: position ="),
    (torch_head, "F.softmax(", "F.log_softmax(", "negative"),
    (
        torch_head,
        "    by_row = ",
        "    weights = F.softmax(weights, dim=-1)\n    by_row = ",
        "softmax twice",
    ),
    (
        torch_head,
        "(content + position) / math.sqrt(d)",
        "content + position / math.sqrt(d)",
        "scale of 1, .*1/2",
    ),
    (
        torch_head,
        "scatter_add(1, index, weights)",
        "scatter_add(1, index, content)",
        "a_v are negative",
    ),
    (
        torch_gradients,
        "out.backward(torch.tensor(d_out))",
        "(out * torch.tensor(d_out)).mean().backward()",
        "five is 1/24 times.*d_out",
    ),
    (
        torch_gradients,
        '"ij,ijd->id", weights,',
        '"ij,ijd->id", weights.detach(),',
        "d-weights-lack-a-v",
    ),
    (
        torch_gradients,
        "q, table_k[index]",
        "q, torch.tensor(a_k)[index]",
        "d_a_k is all zeros or None",
    ),
    (torch_layer, "scores.softmax(dim=-1)", "scores.softmax(dim=1)", "same weight.*add up to 6"),
    (
        torch_layer,
        "value.view(batch, n_k, heads, d).transpose(1, 2)",
        "value.view(batch, heads, n_k, d)",
        "value of other heads",
    ),
    (torch_layer, "padding[:, None, None, :]", "padding[:, None, :]", r"scores \(2, 2, 7, 7\)"),
    (torch_layer, "masked_fill(offset > 0", "masked_fill(offset < 0", r"saw the keys \[5\]"),
    (
        torch_layer,
        "out.transpose(1, 2).reshape(",
        "out.transpose(1, 2).view(",
        "at line .*: return out",
    ),
]


@pytest.mark.parametrize("answer", [torch_head, torch_gradients, torch_layer])
def test_the_answers_are_right_before_they_slip(answer):
    assert diagnosed(answer)


@pytest.mark.parametrize(("answer", "old", "new", "fact"), SLIPS, ids=[slip[2] for slip in SLIPS])
def test_each_slip_is_located(answer, old, new, fact):
    report = diagnosed(slipped(answer, old, new))
    assert not report
    assert re.search(fact, str(report)), report
