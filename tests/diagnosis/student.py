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

    def pairs_for(n_q, n_k, k, table):
        """Lists of i, j and the table row, for the pairs that get a row of this table."""
        i, j = np.indices((n_q, n_k)).reshape(2, -1)
        r = i - j if "flipped-sign" in made else j - i
        r = abs(r) if "absolute-distance" in made else r
        served = (abs(r) <= k) | ("zero-beyond-window" not in made)
        served &= f"missing-{table}" not in made
        top = k - 1 if "off-by-one-clip" in made else k
        r = r if "unclipped" in made else np.maximum(-k, np.minimum(top, r))
        row = r if "wrapped-index" in made else r + k
        return i[served], j[served], row[served]

    def forward(query, key, value, a_k, a_v):
        n, k, root = len(query), len(a_k) // 2, np.sqrt(query.shape[1])
        a_v = a_k if "tied-tables" in made else a_v
        scale = 1 if "unscaled-scores" in made else 1 / root
        table_scale = 1 if "unscaled-position-term" in made else scale
        scores = scale * query @ key.T
        i, j, row = key_pairs = pairs_for(n, len(key), k, "a-k")
        scores[i, j] += table_scale * np.vecdot(a_k[row], partner(query[i], key[j]))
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
        i, j, row = value_pairs = pairs_for(n, len(key), k, "a-v")
        if len(row):
            np.add.at(out, i, weights[i, j, None] * a_v[row])
        return out, weights, key_pairs, value_pairs, scale, table_scale, axis

    def gradients(query, key, value, a_k, a_v, d_out):
        _, weights, key_pairs, value_pairs, scale, table_scale, axis = forward(
            query, key, value, a_k, a_v
        )
        d_weights = d_out @ value.T
        i, j, row = value_pairs
        if len(row) and "d-weights-lack-a-v" not in made:
            d_weights[i, j] += np.vecdot(d_out[i], (a_k if "tied-tables" in made else a_v)[row])
        d_scores = weights * (d_weights - (weights * d_weights).sum(axis, keepdims=True))
        if "diagonal-softmax-jacobian" in made:
            d_scores = weights * (1 - weights) * d_weights

        d_query, d_key = scale * d_scores @ key, scale * d_scores.T @ query
        i, j, row = key_pairs
        if with_key:
            np.add.at(d_key, j, table_scale * d_scores[i, j, None] * a_k[row])
        if with_query and "d-query-lacks-a-k" not in made:
            np.add.at(d_query, i, table_scale * d_scores[i, j, None] * a_k[row])

        def table_gradient(pairs, term, like):
            i, j, row = pairs
            kept = (abs(j - i) <= len(a_k) // 2) | ("dropped-clipped-pairs" not in made)
            total, rows, terms = np.zeros_like(like), row[kept], term(i[kept], j[kept])
            if "overwritten-repeats" in made:
                total[rows] += terms
            else:
                np.add.at(total, rows, terms)
            return total

        factor = 1 if "unscaled-d-a-k" in made else table_scale
        d_a_k = table_gradient(
            key_pairs,
            lambda i, j: factor * d_scores[i, j, None] * partner(query[i], key[j]),
            a_k,
        )
        d_a_v = table_gradient(value_pairs, lambda i, j: weights[i, j, None] * d_out[i], a_v)
        if "tied-tables" in made:
            d_a_k, d_a_v = d_a_k + d_a_v, 0 * d_a_v
        return d_query, d_key, weights.T @ d_out, d_a_k, d_a_v

    return remembered(lambda *arrays: forward(*arrays)[0]), remembered(gradients)
