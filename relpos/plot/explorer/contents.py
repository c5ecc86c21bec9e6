"""Everything that the page shows, worked out from the caches and ready for JSON."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arguments import Array
from ...attention.positions import offsets
from ...attention.records import Cache
from ...vectorised import softmax
from ..arrays import MASKING
from ..style import offset_label
from .checks import check_caches, check_names

Tokens = Iterable[object] | None
WHOLE_TABLE = 33  # of a table with more rows, only those that some pair uses are drawn


@dataclass(frozen=True)
class Layer:
    """One cache, as the page sees it. Every array has the cache's leading axes."""

    terms: dict[str, Array]  # (..., n_q, n_k)  the parts of the score that this layer has
    weights: Array  # (..., n_q, n_k)
    masked: Array  # (..., n_q, n_k)
    index: Array  # (..., n_q, n_k)  counts the rows that are drawn
    tables: dict[str, Array]  # (..., rows, d)  the rows that are drawn
    about: dict[str, Any]  # what the rows mean


def contents(caches: object, tokens: Tokens, query_tokens: Tokens) -> dict[str, Any]:
    """The names of the tokens, and for each layer, sequence and head, its arrays."""
    checked = check_caches(caches)
    *leading, n_q, n_k = checked[0].inputs.pairs
    sequences, start = list(np.ndindex(*leading[:-1])), checked[0].inputs.query_start
    keys = check_names("tokens", range(n_k) if tokens is None else tokens, len(sequences), n_k)
    if query_tokens is None and n_q > n_k and start == 0:  # they may be another sentence's words
        query_tokens = range(n_q)
    if query_tokens is None:
        positions = range(start, start + n_q)
        queries = [[names[i] if 0 <= i < n_k else str(i) for i in positions] for names in keys]
    else:
        queries = check_names("query_tokens", query_tokens, len(sequences), n_q)

    arrays: dict[str, int] = {}  # each is stored once, however many heads share it
    layers = []
    for layer in map(_layer, checked):
        heads = list(np.ndindex(layer.weights.shape[:-2][-1:]))
        grid = [[_head(layer, sequence + head, arrays) for head in heads] for sequence in sequences]
        layers.append({**layer.about, "terms": list(layer.terms), "heads": grid})
    return {
        "start": start,
        "sequences": [", ".join(map(str, sequence)) for sequence in sequences],
        "queries": queries,
        "keys": keys,
        "layers": layers,
        "arrays": list(arrays),
    }


def _layer(cache: Cache) -> Layer:
    x = cache.inputs
    bias = np.broadcast_to(x.masked_bias(), x.pairs)
    masked = (bias < MASKING) & (cache.weights == 0)  # by a mask, or by a bias used as one
    terms = {"content": cache.content_scores}
    if "a_k" in x.given:
        terms["position"] = cache.position_scores
    if bias[~masked].any():
        terms["bias"] = np.where(masked, 0, bias)

    tables = {name: table for name, table in [("a_k", x.a_k), ("a_v", x.a_v)] if name in x.given}
    # Without tables, pairs are grouped by their offset.
    index = cache.index if tables else offsets(x.pairs[-2], x.pairs[-1], x.query_start)
    count = x.a_k.shape[-2]
    rows = np.arange(count) if tables and count <= WHOLE_TABLE else np.unique(index)
    if not tables:
        kind, labels = "offsets", [offset_label(offset) for offset in rows.tolist()]
    elif x.relations is not None:
        kind, labels = "relations", ["" for _ in rows]
    else:
        kind, labels = "clipped", [offset_label(int(r) - x.left, x.left, x.right) for r in rows]
    about = {"kind": kind, "rows": rows.tolist(), "labels": labels}
    about |= {"rowCount": count, "left": x.left, "right": x.right}

    index = np.broadcast_to(np.searchsorted(rows, index), x.pairs)
    for name, table in tables.items():
        tables[name] = np.broadcast_to(
            table[..., rows, :], (*x.pairs[:-2], len(rows), table.shape[-1])
        )
    return Layer(terms, cache.weights, masked, index, tables, about)


def _head(layer: Layer, at: tuple[int, ...], arrays: dict[str, int]) -> dict[str, Any]:
    """Add one head's arrays to `arrays`, and return the place of each."""

    def store(array: Array) -> int:
        return arrays.setdefault(_pack(array), len(arrays))

    terms, masked = [term[at] for term in layer.terms.values()], layer.masked[at]
    weights = [layer.weights[at]]
    for off in range(1, 2 ** len(terms)):  # bit t of `off` switches term t off
        scores = sum(term for t, term in enumerate(terms) if not off >> t & 1)
        weights.append(softmax(np.where(masked, -np.inf, scores)))
    named = {"index": layer.index, **layer.terms, **layer.tables}
    places = {name: store(array[at]) for name, array in named.items()}
    return {**places, "weights": [store(np.where(masked, np.nan, w)) for w in weights]}


def _pack(array: Array) -> str:
    """Round each float32 to its top three bytes: five digits, in four characters of base64."""
    with np.errstate(over="ignore"):
        bits = array.astype(np.float32).ravel().view(np.uint32)
    rounded = (bits + 0x80).astype("<u4")
    return base64.b64encode(rounded.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()).decode()
