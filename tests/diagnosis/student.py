"""Attention as a student might write it, mistakes and all, sharing no code with the catalogue."""

from functools import cache

import numpy as np


def remembered(function):
    """Work out a pure function only once for each input, which may hold arrays."""
    results = {}

    def key(x):
        if isinstance(x, tuple):
            return tuple(map(key, x))
        return (x.shape, x.dtype, hash(x.tobytes())) if isinstance(x, np.ndarray) else x

    def call(*arguments, **options):
        if (known := key((*arguments, *options.items()))) not in results:
            results[known] = function(*arguments, **options)
        return results[known]

    return call


BACKWARD = ("overwritten", "dropped", "d-", "diagonal", "unscaled-d-")  # how their names start


def student(*made):
    """Return an attention function and a gradients function that make these mistakes."""
    forward_only = tuple(name for name in made if not name.startswith(BACKWARD))
    return _student(*forward_only)[0], _student(*made)[1]


@cache
def _student(*made):
    with_key = "table-on-query" in made or "table-on-query-too" in made
    with_query = "table-on-query" not in made or "table-on-query-too" in made

    def partner(query, key):
        """What multiplies a row of a_k."""
        return query + key if with_key and with_query else key if with_key else query

    def forward(query, key, value, a_k, a_v):
        n, k, root = len(query), len(a_k) // 2, np.sqrt(query.shape[1])
        a_v = a_k if "tied-tables" in made else a_v
        pairs = {}  # the pairs that get a table row
        for i, j in np.ndindex(n, len(key)):
            r = i - j if "flipped-sign" in made else j - i
            r = abs(r) if "absolute-distance" in made else r
            if abs(r) <= k or "zero-beyond-window" not in made:
                top = k - 1 if "off-by-one-clip" in made else k
                r = r if "unclipped" in made else max(-k, min(top, r))
                pairs[i, j] = r if "wrapped-index" in made else r + k

        scale = 1 if "unscaled-scores" in made else 1 / root
        table_scale = 1 if "unscaled-position-term" in made else scale
        scores = scale * query @ key.T
        for (i, j), row in () if "missing-a-k" in made else pairs.items():
            scores[i, j] += table_scale * a_k[row] @ partner(query[i], key[j])
        if "unmasked-skew" in made:
            by_offset = query @ a_k[np.clip(np.arange(1 - n, 1), -k, k) + k].T
            skewed = np.pad(by_offset, [(0, 0), (1, 0)]).reshape(n + 1, n)[1:]
            scores = scale * (query @ key.T + skewed)
        if "causal" in made:
            scores[np.triu_indices(n, 1)] = -np.inf
        axis = 0 if "softmax-over-queries" in made else 1
        weights = np.exp(
            scores - (0 if "unstable-softmax" in made else scores.max(axis, keepdims=True))
        )
        weights /= weights.sum(axis, keepdims=True)
        out = weights @ value
        for (i, j), row in () if "missing-a-v" in made else pairs.items():
            out[i] += weights[i, j] * a_v[row]
        return out, weights, pairs, scale, table_scale, axis

    def gradients(query, key, value, a_k, a_v, d_out):
        _, weights, pairs, scale, table_scale, axis = forward(query, key, value, a_k, a_v)
        key_pairs, value_pairs = ({} if f"missing-a-{x}" in made else pairs for x in "kv")
        d_weights = d_out @ value.T
        for (i, j), row in () if "d-weights-lack-a-v" in made else value_pairs.items():
            d_weights[i, j] += d_out[i] @ (a_k if "tied-tables" in made else a_v)[row]
        d_scores = weights * (d_weights - (weights * d_weights).sum(axis, keepdims=True))
        if "diagonal-softmax-jacobian" in made:
            d_scores = weights * (1 - weights) * d_weights

        d_query, d_key = scale * d_scores @ key, scale * d_scores.T @ query
        for (i, j), row in key_pairs.items():
            if with_key:
                d_key[j] += table_scale * d_scores[i, j] * a_k[row]
            if with_query and "d-query-lacks-a-k" not in made:
                d_query[i] += table_scale * d_scores[i, j] * a_k[row]

        def table_gradient(pairs, term, like):
            if "dropped-clipped-pairs" in made:
                pairs = {
                    (i, j): row for (i, j), row in pairs.items() if abs(j - i) <= len(a_k) // 2
                }
            total, rows, terms = (
                np.zeros_like(like),
                list(pairs.values()),
                [term(*p) for p in pairs],
            )
            if rows and "overwritten-repeats" in made:
                total[rows] += terms
            elif rows:
                np.add.at(total, rows, terms)
            return total

        factor = 1 if "unscaled-d-a-k" in made else table_scale
        d_a_k = table_gradient(
            key_pairs,
            lambda i, j: factor * d_scores[i, j] * partner(query[i], key[j]),
            a_k,
        )
        d_a_v = table_gradient(value_pairs, lambda i, j: weights[i, j] * d_out[i], a_v)
        if "tied-tables" in made:
            d_a_k, d_a_v = d_a_k + d_a_v, 0 * d_a_v
        return d_query, d_key, weights.T @ d_out, d_a_k, d_a_v

    return remembered(lambda *arrays: forward(*arrays)[0]), remembered(gradients)
