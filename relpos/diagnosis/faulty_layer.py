"""A layer with a switch for each mistake in heads, masks and caches. Do not learn from this."""

from dataclasses import replace

import numpy as np

from ..arguments import Array
from .catalogue import Switches
from .faulty import Head
from .layer_probing import CAUSAL, LayerProbe
from .running import Outcome, returned


def model(on: Switches, p: LayerProbe) -> Outcome:
    """What a layer does with these mistakes made."""
    query, key, value = (_split(on, x, p.heads) for x in (p.query, p.key, p.value))
    a_k, a_v = p.a_k, p.a_v
    if "one-table-for-all-heads" in on and a_k.ndim == 3:
        a_k, a_v = a_k if "only a_v" in on else a_k[0], a_v if "only a_k" in on else a_v[0]
    head = Head(on, query, key, a_k, a_v)
    scores = head.content + _swapped(on, head.position)
    if "scaled-by-model-width" in on:
        scores /= np.sqrt(p.heads)

    real = np.ones(p.key.shape[:2], bool) if p.mask is None else p.mask
    keys = real[:, None, None, :]
    if p.mask is not None and "inverted-mask" in on:
        keys = ~keys
    keys = keys | ("mask-on-queries" in on)
    past = head.past | (CAUSAL not in p.features and "causal" not in on)
    rest = past if "only the padding" in on else keys if "only the future" in on else np.array(True)

    with np.errstate(all="ignore"):
        weights, unmasked = head.softmax(scores, keys & past), head.softmax(scores, rest)
        if "mask-after-softmax" in on:
            weights = unmasked * (keys & past)
        value_term = head.value_term(unmasked if "a-v-unmasked" in on else weights)
        out = weights @ value + (_swapped(on, value_term) if "a_v too" in on else value_term)

    # Layers differ, and may, on a query that is padding or that sees no key.
    n_q, n_k = scores.shape[-2:]
    free = ~real[:, None, -n_q:, None] | ~(keys & past).any(axis=-1, keepdims=True)
    if "mask-on-queries" in on and p.mask is not None and n_q < n_k:
        free = np.array(True)  # the mask does not fit the queries
    ignored = _join(on, np.broadcast_to(free, out.shape))
    return replace(returned({"the output": np.where(ignored, 0, _join(on, out))}), ignored=ignored)


def _split(on: Switches, x: Array, heads: int) -> Array:
    batch, n, _ = x.shape
    if "heads-split-by-reshape" in on:
        return x.reshape(batch, heads, n, -1)
    return x.reshape(batch, n, heads, -1).swapaxes(1, 2)


def _join(on: Switches, x: Array) -> Array:
    batch, _, n, _ = x.shape
    return (x if "heads-joined-by-reshape" in on else x.swapaxes(1, 2)).reshape(batch, n, -1)


def _swapped(on: Switches, x: Array) -> Array:
    if "batch-and-heads-swapped" not in on:
        return x
    if "swapped on the way back" in on:
        return x.reshape(x.swapaxes(0, 1).shape).swapaxes(0, 1)
    return x.swapaxes(0, 1).reshape(x.shape)
