"""More right answers, and a batch of single slips in them. None is in the catalogue."""

import inspect
import math
import re

import numpy as np
import pytest

import relpos
from tests.diagnosis.right_answers import slipped
from tests.diagnosis.student import remembered


def scalars(query, key, value, a_k, a_v):
    def dot(a, b):
        total = 0.0
        for t in range(len(a)):
            total += a[t] * b[t]
        return total

    def row_of(i, j):
        offset = j - i
        if offset > k:
            offset = k
        if offset < -k:
            offset = -k
        return offset + k

    n, d, k = len(query), len(query[0]), len(a_k) // 2
    result = []
    for i in range(n):
        scores = []
        for j in range(n):
            score = dot(query[i], key[j]) + dot(query[i], a_k[row_of(i, j)])
            scores.append(score / d**0.5)
        top = max(scores)
        exps = [math.exp(s - top) for s in scores]
        weights = [x / sum(exps) for x in exps]
        z = np.zeros(d)
        for m, weight in enumerate(weights):
            z = z + weight * value[m]
            z = z + weight * a_v[row_of(i, m)]
        result.append(z)
    return np.array(result)


def by_row(query, key, value, a_k, a_v):
    n, rows = query.shape[0], a_k.shape[0]
    k, scale = rows // 2, 1 / np.sqrt(query.shape[-1])
    i, j = np.meshgrid(np.arange(n), np.arange(n), indexing="ij")
    index = np.minimum(np.maximum(j - i, -k), k) + k
    table_scores = query @ a_k.T
    logits = query @ key.T + table_scores[i, index]
    logits = logits * scale
    logits = logits - logits.max(-1)[:, None]
    alpha = np.exp(logits)
    alpha = alpha / alpha.sum(-1)[:, None]
    row_weights = np.zeros((n, rows))
    for r in range(rows):
        row_weights[:, r] = (alpha * (index == r)).sum(-1)
    return alpha @ value + row_weights @ a_v


def pair_gradients(query, key, value, a_k, a_v, d_out):
    n, k, root = len(query), len(a_k) // 2, math.sqrt(query.shape[1])
    d_query, d_key, d_value = np.zeros_like(query), np.zeros_like(key), np.zeros_like(value)
    d_a_k, d_a_v = np.zeros_like(a_k), np.zeros_like(a_v)
    for i in range(n):
        rows = np.clip(np.arange(n) - i, -k, k) + k
        scores = (key + a_k[rows]) @ query[i] / root
        w = np.exp(scores - scores.max())
        w /= w.sum()
        d_w = (value + a_v[rows]) @ d_out[i]
        d_s = w * (d_w - w @ d_w)
        for j, r in enumerate(rows):
            d_value[j] += w[j] * d_out[i]
            d_a_v[r] += d_out[i] * w[j]
            d_query[i] += d_s[j] * (key[j] + a_k[r]) / root
            d_key[j] += d_s[j] * query[i] / root
            d_a_k[r] += query[i] * d_s[j] / root
    return d_query, d_key, d_value, d_a_k, d_a_v


def in_steps(query, key, value, a_k, a_v):
    n, d = query.shape
    k = a_k.shape[0] // 2
    rows = np.zeros((n, n), dtype=int)
    for i in range(n):
        for j in range(n):
            rows[i, j] = np.clip(j - i, -k, k) + k
    keys = key[None, :, :] + a_k[rows]
    scores = (query[:, None, :] * keys).sum(axis=2) / math.sqrt(d)
    shifted = scores - np.max(scores, axis=1, keepdims=True)
    weights = np.exp(shifted) / np.sum(np.exp(shifted), axis=1, keepdims=True)
    values = value[None, :, :] + a_v[rows]
    return (weights[:, :, None] * values).sum(axis=1)


def row_gradients(query, key, value, a_k, a_v, d_out):
    (n, d), k = query.shape, len(a_k) // 2
    rows = np.clip(np.arange(n)[None] - np.arange(n)[:, None], -k, k) + k
    one_hot = np.eye(2 * k + 1)[rows]
    scores = (query @ key.T + np.take_along_axis(query @ a_k.T, rows, 1)) / np.sqrt(d)
    exps = np.exp(scores - scores.max(1, keepdims=True))
    weights = exps / exps.sum(1, keepdims=True)
    d_value = weights.T @ d_out
    d_a_v = np.einsum("ij,ijr->ri", weights, one_hot) @ d_out
    d_weights = d_out @ value.T + np.take_along_axis(d_out @ a_v.T, rows, 1)
    inner = np.sum(weights * d_weights, axis=1, keepdims=True)
    d_scores = weights * (d_weights - inner) / np.sqrt(d)
    d_table = np.einsum("ij,ijr->ir", d_scores, one_hot)
    d_query = d_scores @ key + d_table @ a_k
    d_key = d_scores.T @ query
    d_a_k = d_table.T @ query
    return d_query, d_key, d_value, d_a_k, d_a_v


def head_by_head(query, key, value, a_k, a_v, heads, mask=None, causal=False):
    batch, n_q, width = query.shape
    n_k, d, k = key.shape[1], width // heads, len(a_k) // 2
    offset = np.arange(n_k)[None] - np.arange(n_k - n_q, n_k)[:, None]
    rows = np.clip(offset, -k, k) + k
    out = np.zeros((batch, n_q, width))
    for b in range(batch):
        for h in range(heads):
            part = slice(h * d, (h + 1) * d)
            q, keys, values = query[b, :, part], key[b, :, part], value[b, :, part]
            scores = (q @ keys.T + np.einsum("id,ijd->ij", q, a_k[rows])) / np.sqrt(d)
            if mask is not None:
                scores[:, ~mask[b]] = -1e9
            if causal:
                scores[offset > 0] = -1e9
            w = np.exp(scores - scores.max(1, keepdims=True))
            w = w / w.sum(1, keepdims=True)
            out[b, :, part] = w @ values + np.einsum("ij,ijd->id", w, a_v[rows])
    return out


CONTENT = '(?s)share of value .* is wrong.*stage that fails is "content"'  # no nearer fact is found
SLIPS = [  # the answer, its right text, the slip, and a pattern for the fact that is measured
    (scalars, "total += a", "total = a", CONTENT),
    (scalars, "range(len(a))", "range(1, len(a))", CONTENT),
    (scalars, "a[t] * b[t]", "a[t] + b[t]", "query makes no difference"),
    (scalars, "        return total", "            return total", CONTENT),
    (scalars, "offset = -k", "offset = k", "a_k.* -5, -4, -3\n"),
    (scalars, "offset < -k", "offset < k", "a_k.* -5, .* 0, 1\n"),
    (scalars, "offset + k", "offset + k - 1", " 1  2  3  3  3  3    2  3  4  4  4  4"),
    (scalars, "offset + k", "offset + k + 1", r"(?s)\+1 .*line 21"),
    (scalars, "offset = j - i", "offset = j", " 2  3  4  4  4  4    0  0  0  0  1  2"),
    (scalars, "offset = j - i", "offset = j + i", "wrong row of a_k"),
    (scalars, "len(a_k) // 2", "len(a_k) // 2 - 1", " 1  2  2  2  2  2    2  3  4  4  4  4"),
    (scalars, "key[j])", "key[i])", "key .*no difference"),
    (scalars, "key[j])", "value[j])", "not a weighted sum"),
    (scalars, "dot(query[i], key", "dot(query[j], key", r"scores are key\[j\] . query\[j\]"),
    (scalars, "dot(query[i], a_k", "dot(query[j], a_k", r"query\[j\] . a_k"),
    (scalars, ") + dot(", ") * dot(", "with a_k zero, .* same weight"),
    (scalars, ") + dot(", ") - dot(", "position term is -1 times"),
    (scalars, "a_k[row_of(i, j)]", "a_v[row_of(i, j)]", "a_k .*no difference"),
    (scalars, "d**0.5", "d**1 / 2", "1/8, .*1/2"),
    (scalars, "score / d**0.5", "score * d**0.5", " 2, .*1/2"),
    (scalars, "s - top", "top - s", "-1/2, .*1/2"),
    (scalars, "math.exp(s - top)", "2 ** (s - top)", "1/2.885"),
    (scalars, "sum(exps)", "sum(scores)", "factor for each query"),
    (scalars, "sum(exps)", "len(exps)", "scores are right"),
    (scalars, "enumerate(weights)", "enumerate(exps)", "scores are right, so look after exp"),
    (scalars, "enumerate(weights)", "enumerate(scores)", "negative"),
    (scalars, "value[m]", "value[i]", "(?s)weights are right.*diagonal"),
    (scalars, "value[m]", "value[j]", "(?s)weights are right.*key 0, 1, 2, 3, 4: .*left-over"),
    (scalars, "value[m]", "key[m]", "share of value .*all zeros"),
    (scalars, "row_of(i, m)", "row_of(i, j)", "(?s)a_v.*wrong for key 0, 1, 2, 3, 4, and"),
    (scalars, "row_of(i, m)", "row_of(m, i)", "(?s)a_v.*transposed"),
    (
        scalars,
        "            z = z + weight * a_v",
        "        z = z + weight * a_v",
        r"a_v add .* 0\.",
    ),
    (scalars, "z = np.zeros(d)", "z = result[-1] if result else np.zeros(d)", "running total"),
    (scalars, "z = np.zeros(d)", "z = np.ones(d)", r"off by \+1 in every"),
    (scalars, "for j in range(n)", "for j in range(n - 1)", "zero for key 5"),
    (scalars, "score / d**0.5", "score // d**0.5", CONTENT),
    (by_row, "query @ key.T", "query @ key.reshape(-1, n)", CONTENT),
    (by_row, "row_weights @ a_v", "(row_weights @ a_v)[::-1]", "wrong row of a_v"),
    (
        by_row,
        "alpha @ value + row_weights @ a_v",
        "np.flip(alpha @ value + row_weights @ a_v)",
        "not a weighted sum",
    ),
    (
        by_row,
        "    table_scores =",
        "    index = np.triu(index)\n    table_scores =",
        "^[^\n]*j - i = -1\n",
    ),
    (
        pair_gradients,
        "    for i in",
        "    d_out = np.ones_like(d_out)\n    for i in",
        "d_out makes no difference",
    ),
    (by_row, ', indexing="ij"', "", "(?s)a_k.*transposed"),
    (by_row, "np.minimum(np.maximum(j - i, -k), k) + k", "(j - i + k) % rows", "-3, 3, 4, 5"),
    (by_row, "np.maximum(j - i, -k)", "np.maximum(j - i, 0)", "a_k.* -5, -4, -3, -2, -1"),
    (by_row, "table_scores[i, index]", "table_scores[j, index]", r"query\[j\] . a_k"),
    (by_row, "query @ a_k.T", "key @ a_k.T", r"key\[i\] . a_k"),
    (by_row, "query @ key.T", "query @ query.T", r"query\[i\] . query\[j\]"),
    (
        by_row,
        "table_scores[i, index]",
        "table_scores[i, index] * scale",
        "position term is 1/2 times",
    ),
    (by_row, "query.shape[-1]", "query.shape[0]", "n = d"),
    (by_row, "logits.max(-1)[:, None]", "logits.max(-1)", "keepdims"),
    (by_row, "alpha.sum(-1)[:, None]", "alpha.sum()", "scores are right.*add up to 0.1"),
    (by_row, "alpha.sum(-1)[:, None]", "alpha.mean(-1)[:, None]", "scores are right.* 6\n"),
    (by_row, "np.zeros((n, rows))", "np.zeros((n, rows), int)", "a_v .*zeros"),
    (by_row, "range(rows)", "range(2 * k)", "a_v .*zero for table row 4"),
    (by_row, "(index == r)).sum(-1)", "(index == r)).sum(0)", "a_v add up"),
    (by_row, "(index == r)", "(j - i == r)", "a_v add up"),
    (by_row, "alpha @ value", "alpha.T @ value", "value .*transposed"),
    (by_row, "row_weights @ a_v", "scale * row_weights @ a_v", "a_v .* is 1/2 times"),
    (pair_gradients, "d_value[j] +=", "d_value[j] =", r"d_value .*query 0, 1, 2: .*\+="),
    (pair_gradients, "d_value[j] +=", "d_value[i] +=", "d_value .*diagonal"),
    (pair_gradients, "w[j] * d_out[i]", "w[j] * d_out[j]", "d_value .*diagonal"),
    (pair_gradients, "d_out[i] * w[j]", "d_out[i]", "wrong: d_a_v[.]"),
    (pair_gradients, "d_key[j] +=", "d_key[j] -=", "d_key is -1 times"),
    (pair_gradients, "d_s[j] * query[i]", "d_s[j] * query[j]", "d_key .*diagonal"),
    (pair_gradients, "d_s[j] * (key[j]", "d_s[j] * (key[i]", "key zero.*d_query"),
    (pair_gradients, "query[i] * d_s[j]", "key[j] * d_s[j]", "d_a_k should be .* @ query"),
    (pair_gradients, "query[i] * d_s[j]", "query[i] * d_w[j]", "wrong: d_a_k[.]"),
    (pair_gradients, "d_w - w @ d_w", "d_w + w @ d_w", "d_scores .*not sum to 0"),
    (pair_gradients, "d_w - w @ d_w", "d_w - d_w.mean()", "d_scores .*not sum to 0"),
    (pair_gradients, "w * (d_w - w @ d_w)", "w * (d_w - w @ d_w) / root", "1/2.4495 times"),
    (pair_gradients, "(value + a_v[rows])", "(value + a_k[rows])", "a_v makes no difference"),
    (
        pair_gradients,
        "(value + a_v[rows])",
        "(value - a_v[rows])",
        "(?s)d_weights.*with a_v zero, these are right",
    ),
    (pair_gradients, "np.zeros_like(a_k), np.zeros_like(a_v)", "[0 * a_k] * 2", "d_a_k equals"),
    (pair_gradients, "np.zeros_like(value)", "value.copy()", "d_value should be .* @ d_out"),
    (pair_gradients, "d_a_v[r] +=", "d_a_v[r - k] +=", "d_a_v .*shifted"),
    (pair_gradients, "d_value, d_a_k, d_a_v", "d_value, d_a_v, d_a_k", "d_a_k holds what d_a_v"),
    (in_steps, "np.clip(j - i, -k, k) + k", "np.clip(j - i + k, -k, k)", "a_k .* -5, -4, -3, 0,"),
    (in_steps, "for j in range(n)", "for j in range(i, n)", r"a_k .* = -1\n"),
    (
        in_steps,
        "key[None, :, :] + a_k[rows]",
        "key[None, :, :] * a_k[rows]",
        "with a_k zero, .* same weight",
    ),
    (in_steps, "keys).sum(axis=2)", "keys).mean(axis=2)", "1/8, .*1/2"),
    (in_steps, "np.sum(np.exp(shifted), axis", "np.sum(np.exp(scores), axis", "scores are right"),
    (in_steps, "values).sum(axis=1)", "values).sum(axis=0)", "value .*diagonal"),
    (row_gradients, "d_value = weights.T", "d_value = exps.T", "d_value .*factor for each query"),
    (
        row_gradients,
        "axis=1, keepdims=True)\n    d_scores",
        "axis=1)\n    d_scores",
        "d_scores .*not sum to 0",
    ),
    (
        row_gradients,
        "weights * (d_weights - inner) / np",
        "(weights * d_weights - inner) / np",
        "d_scores .*not sum to 0",
    ),
    (
        row_gradients,
        "d_key = d_scores.T @ query",
        "d_key = d_scores.T @ key",
        "d_key should be .* @ query",
    ),
    (row_gradients, "d_table @ a_k\n", "d_table @ a_v\n", "d_query should be .* @ key"),
    (head_by_head, "slice(h * d, (h + 1) * d)", "slice(h, h + d)", "query of other heads"),
    (head_by_head, "key[b, :, part]", "key[0, :, part]", "key of other heads or sequences"),
    (
        head_by_head,
        "            out[b, :, part] =",
        "        out[b, :, part] =",
        "(?s)several heads.*all zeros",
    ),
    (
        head_by_head,
        "scores[:, ~mask[b]] = -1e9",
        "scores[:, ~mask[b]] = 1e9",
        r"saw the keys \[4, 5\]",
    ),
    (head_by_head, "scores[offset > 0]", "scores[rows > 0]", r"saw the keys \[0, 1, 2, 3\]"),
]


RIGHT = remembered(by_row)


def diagnosed(answer):
    """The report on a head, on gradients or on a layer, which their arguments tell apart."""
    arguments = inspect.signature(answer).parameters
    if "heads" in arguments:
        return relpos.diagnose_layer(answer)
    return relpos.diagnose(RIGHT, answer) if "d_out" in arguments else relpos.diagnose(answer)


@pytest.mark.parametrize("answer", dict.fromkeys(slip[0] for slip in SLIPS))
def test_the_answers_are_right_before_they_slip(answer):
    assert diagnosed(answer)


@pytest.mark.parametrize(("answer", "old", "new", "fact"), SLIPS, ids=[slip[2] for slip in SLIPS])
def test_each_slip_is_located(answer, old, new, fact):
    report = diagnosed(slipped(answer, old, new))
    assert (report.ok, report.mistakes) == (False, [])
    assert (report.stage is None) == (answer in (pair_gradients, row_gradients))
    assert re.search(fact, str(report)), report


def test_assignment_in_a_loop_is_named_as_a_cause_of_overwriting():
    report = relpos.diagnose(by_row, slipped(pair_gradients, "d_a_v[r] +=", "d_a_v[r] ="))
    assert (report.mistakes, "+= and not =" in str(report)) == (["overwritten-repeats"], True)
