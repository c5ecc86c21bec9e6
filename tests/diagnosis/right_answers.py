"""Right answers as people write them. `slipped` makes one small edit to any of these."""

import inspect
import linecache
import math

import numpy as np


def loops(query, key, value, a_k, a_v):
    n, d = query.shape
    k = (len(a_k) - 1) // 2
    out = np.zeros((n, d))
    for i in range(n):
        scores = np.zeros(n)
        for j in range(n):
            r = max(-k, min(k, j - i)) + k
            scores[j] = query[i] @ (key[j] + a_k[r]) / math.sqrt(d)
        e = np.exp(scores - scores.max())
        w = e / e.sum()
        for j in range(n):  # again
            row = max(-k, min(k, j - i)) + k
            out[i] += w[j] * (value[j] + a_v[row])
    return out


def arrays(query, key, value, a_k, a_v):
    n, d_k = query.shape
    k = (len(a_k) - 1) // 2
    at = np.arange(n)
    index = np.clip(at[None, :] - at[:, None], -k, k) + k
    content = query @ key.T
    position = np.einsum("id,ijd->ij", query, a_k[index])
    scores = (content + position) / np.sqrt(d_k)
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    w = e / e.sum(axis=1, keepdims=True)
    return w @ value + np.einsum("ij,ijd->id", w, a_v[index])


def gradients(query, key, value, a_k, a_v, d_out):
    n, k, scale = len(query), len(a_k) // 2, query.shape[1] ** -0.5
    index = np.clip(np.arange(n) - np.arange(n)[:, None], -k, k) + k
    scores = scale * (query @ key.T + np.einsum("id,ijd->ij", query, a_k[index]))
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    w = e / e.sum(axis=1, keepdims=True)
    d_value = w.T @ d_out
    d_w = d_out @ value.T + np.einsum("id,ijd->ij", d_out, a_v[index])
    d_scores = w * (d_w - (w * d_w).sum(axis=1, keepdims=True))
    d_query = scale * (d_scores @ key + np.einsum("ij,ijd->id", d_scores, a_k[index]))
    d_key = scale * d_scores.T @ query
    d_a_k, d_a_v = np.zeros_like(a_k), np.zeros_like(a_v)
    np.add.at(d_a_k, index, scale * d_scores[:, :, None] * query[:, None, :])
    np.add.at(d_a_v, index, w[:, :, None] * d_out[:, None, :])
    return d_query, d_key, d_value, d_a_k, d_a_v


def layer(query, key, value, a_k, a_v, heads, mask=None, causal=False):
    (batch, n_q, width), n_k, k = query.shape, key.shape[1], a_k.shape[-2] // 2
    d = width // heads
    query, key, value = (x.reshape(batch, -1, heads, d).swapaxes(1, 2) for x in (query, key, value))
    a_k, a_v = (np.broadcast_to(table, (heads, 2 * k + 1, d)) for table in (a_k, a_v))
    offset = np.arange(n_k) - np.arange(n_k - n_q, n_k)[:, None]
    index = np.clip(offset, -k, k) + k
    position = np.einsum("bhid,hijd->bhij", query, a_k[:, index])
    scores = raw = (query @ key.mT + position) / np.sqrt(d)
    if mask is not None:
        scores = np.where(mask[:, None, None, :], scores, -1e9)
    if causal:
        scores = np.where(np.tri(n_q, n_k, n_k - n_q), scores, -1e9)
    w, _ = softmax(scores), raw
    out = w @ value + np.einsum("bhij,hijd->bhid", w, a_v[:, index])
    return out.swapaxes(1, 2).reshape(batch, n_q, width)


def softmax(scores):
    e = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def slipped(function, *edits, **leftovers):
    """Edits come in pairs, old text and new. `leftovers` become global variables."""
    source = inspect.getsource(function)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    linecache.cache["answer.py"] = (len(source), None, source.splitlines(True), "answer.py")
    namespace = function.__globals__ | leftovers
    exec(compile(source, "answer.py", "exec"), namespace)
    return namespace[function.__name__]
