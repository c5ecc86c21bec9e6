"""Attention with a switch for each known mistake. Do not learn from this.

With no switches it is correct. With only forward switches, the gradients are the true ones of
that wrong forward pass, except under "unmasked-skew".
"""

from dataclasses import replace

import numpy as np

from ..arguments import Array
from .choose_inputs import CAUSAL, NAMES, Probe
from .known_mistakes import Switches
from .run_function import Kind, Outcome, returned


def imitate_head(on: Switches, probe: Probe, backward: bool = False) -> Outcome:
    """What attention, or with `backward` its gradients, does with these mistakes made."""
    try:
        with np.errstate(all="ignore"):
            head = Head(on, probe.query, probe.key, probe.a_k, probe.a_v)
            weights = head.softmax(head.content + head.position, head.past | ("causal" not in on))
            if backward:
                return returned(dict(zip(NAMES, _gradients(head, weights, probe), strict=True)))
            return returned({"the output": weights @ probe.value + head.value_term(weights)})
    except IndexError:
        return Outcome(Kind.OFF_THE_TABLE, "runs off the table")
    except ValueError:
        return Outcome(Kind.RAISED, "tied tables cannot have two widths")


def _gradients(f: "Head", weights: Array, probe: Probe) -> tuple[Array, ...]:
    on = f.on
    query, key, value, a_k, a_v, d_out = probe[:6]
    d_weights = d_out @ value.T
    if "d-weights-lack-a-v" not in on:
        d_weights += np.einsum("id,ijd->ij", d_out, f.pair_v)
    if "diagonal-softmax-jacobian" in on:
        d_scores = weights * (1 - weights) * d_weights
    else:
        d_scores = weights * (d_weights - (weights * d_weights).sum(f.axis, keepdims=True))

    d_query, d_key = f.content_scale * d_scores @ key, f.content_scale * d_scores.T @ query
    d_position = d_scores * f.inside * ("missing-a-k" not in on)
    if f.key_meets_a_k:
        d_key += f.position_scale * np.einsum("ij,ijd->jd", d_position, a_k[f.index])
    if f.query_meets_a_k and "d-query-lacks-a-k" not in on:
        counted = f.counted("a_k") if "d_query uses the sums by row" in on else 1
        d_query += f.position_scale * np.einsum("ij,ijd->id", d_position * counted, a_k[f.index])

    d_pair_k = (d_position * f.counted("a_k"))[..., None] * f.meets_a_k
    d_pair_k *= 1 if "unscaled-d-a-k" in on else f.position_scale
    d_pair_v = (weights * f.uses_a_v * f.counted("a_v"))[..., None] * d_out[:, None]
    d_a_k, d_a_v = np.zeros_like(a_k), np.zeros_like(a_v)
    np.add.at(d_a_k, f.index, d_pair_k)
    np.add.at(d_a_k if "tied-tables" in on else d_a_v, f.index, d_pair_v)
    return d_query, d_key, weights.T @ d_out, d_a_k, d_a_v


class Head:
    """The parts of a forward pass. Leading axes, such as batch and head, are carried along."""

    def __init__(self, on: Switches, query: Array, key: Array, a_k: Array, a_v: Array) -> None:
        self.on, self.axis = on, -2 if "softmax-over-queries" in on else -1
        self._find_rows(query.shape[-2], key.shape[-2], a_k.shape[-2] // 2)

        self.content_scale = 1 if "unscaled-scores" in on else query.shape[-1] ** -0.5
        self.content = self.content_scale * query @ key.mT

        self.position_scale = 1 if "unscaled-position-term" in on else self.content_scale
        self.query_meets_a_k = "table-on-query" not in on or "table-on-query-too" in on
        self.key_meets_a_k = "table-on-query" in on or "table-on-query-too" in on
        each_query, each_key = query[..., :, None, :], key[..., None, :, :]
        self.meets_a_k = each_query * self.query_meets_a_k + each_key * self.key_meets_a_k
        pair_k = a_k[..., self.index, :] * self.inside[..., None] * ("missing-a-k" not in on)
        position = (self.meets_a_k * pair_k).sum(-1)
        if "unmasked-skew" in on:  # the last query has each offset from 1 - n to 0
            position = _skew(query @ pair_k[..., -1, :, :].mT)
        if "zero after the query" in on:
            position = position * self.past
        self.position = self.position_scale * position

        table = a_k if "tied-tables" in on else a_v
        self.uses_a_v = self.inside & self.counted("output") & ("missing-a-v" not in on)
        self.pair_v = table[..., self.index, :] * self.uses_a_v[..., None]

    def _find_rows(self, n_q: int, n_k: int, k: int) -> None:
        on = self.on
        from_start = np.arange(n_k) - np.arange(n_q)[:, None]
        from_end = from_start - (n_k - n_q)
        reach = 1 if "causal-off-by-one" in on else 0
        self.past = (from_start if "causal-top-left" in on else from_end) <= reach

        offset = from_start if "queries-at-start" in on else from_end
        self.near = np.abs(offset) <= k
        if "flipped-sign" in on:
            offset = -offset
        if "absolute-distance" in on:
            offset = np.abs(offset)
        if "unclipped" not in on:
            offset = np.clip(offset, -k, k - 1 if "off-by-one-clip" in on else k)
        self.inside = self.near | ("zero-beyond-window" not in on)
        self.index = offset if "wrapped-index" in on else offset + k

    def softmax(self, scores: Array, visible: Array) -> Array:
        scores = np.where(visible, scores, -np.inf)
        if "unstable-softmax" not in self.on:
            scores = scores - scores.max(self.axis, keepdims=True)
        weights: Array = np.exp(scores) / np.exp(scores).sum(self.axis, keepdims=True)
        return weights

    def value_term(self, weights: Array) -> Array:
        term: Array = (weights[..., None] * self.pair_v).sum(-2)
        return term

    def counted(self, table: str) -> Array:
        """Which pairs reach this table's gradient, or the output's term in a_v."""
        kept: Array = self.near | (f"{table} dropped" not in self.on)
        by_row = f"{table} overwritten by row" in self.on
        if not by_row and f"{table} overwritten" not in self.on:
            return kept
        # Of the pairs that write to the same place, NumPy keeps the last.
        last = {}
        for (i, j), row in np.ndenumerate(self.index):
            last[(i, row) if by_row else row] = i, j
        winners: Array = np.zeros_like(kept)
        winners[*np.transpose(list(last.values()))] = True
        return np.where(winners, kept, False)


def _skew(by_offset: Array) -> Array:
    """Music Transformer's trick: pad a column, and read the same numbers in shorter rows."""
    *leading, n_q, _ = by_offset.shape
    padded = np.concatenate([np.zeros((*leading, n_q, 1)), by_offset], axis=-1)
    return padded.reshape(*leading, -1)[..., n_q:].reshape(by_offset.shape)


def imitate_layer(on: Switches, p: Probe) -> Outcome:
    """What a layer does with these mistakes made."""
    query, key, value = (_split(on, x, p.heads) for x in (p.query, p.key, p.value))
    a_k, a_v = p.a_k, p.a_v
    if "one-table-for-all-heads" in on and a_k.ndim == 3:
        a_k = a_k if "only a_v" in on else a_k[0]
        a_v = a_v if "only a_k" in on else a_v[0]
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
    rest = np.array(True)  # the masks that are still put in the right place
    if "only the padding" in on:
        rest = past
    elif "only the future" in on:
        rest = keys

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
