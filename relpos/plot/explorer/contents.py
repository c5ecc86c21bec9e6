"""Everything that the page shows, worked out from the caches and ready for JSON."""

import base64
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arguments import Array
from ...attention.positions import offsets
from ...attention.records import Cache
from ...vectorised import softmax
from ..arrays import MASKING, checked_cache, is_cache
from ..labels import Tokens, named_after_keys, token_names
from ..style import offset_label

MOST_TOKENS, MOST_BYTES = 256, 40_000_000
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
    checked = _checked(caches)
    *leading, n_q, n_k = checked[0].inputs.pairs
    sequences, start = list(np.ndindex(*leading[:-1])), checked[0].inputs.query_start
    keys = token_names("tokens", range(n_k) if tokens is None else tokens, n_k, len(sequences))
    if query_tokens is None and n_q > n_k and start == 0:  # they may be another sentence's words
        query_tokens = range(n_q)
    if query_tokens is None:
        queries = [named_after_keys(names, start, n_q) for names in keys]
    else:
        queries = token_names("query_tokens", query_tokens, n_q, len(sequences))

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


def _checked(given: object) -> list[Cache]:
    """Return the caches as a list, or say why they cannot make a page."""
    layers = given if isinstance(given, Sequence | Iterator) and not is_cache(given) else [given]
    caches = list(map(checked_cache, layers))
    if not caches:
        raise ValueError("caches is empty; give one cache, or one for each layer")
    for cache in caches:
        if np.iscomplexobj(cache.weights):
            raise TypeError(f"the cache must be real, got dtype {cache.weights.dtype}")
        if not cache.weights.size:
            raise ValueError(f"the cache has no pairs: its weights have shape {cache.inputs.pairs}")
        if not np.isfinite(cache.weights).all():
            raise ValueError("the cache's weights are not finite: its scores overflowed")
        if _layout(cache) != _layout(caches[0]):
            raise ValueError(
                "every layer must have the same sequences, queries and keys, "
                f"got {_layout(caches[0])}, and {_layout(cache)}; explore them one at a time"
            )
    _check_size(caches)
    return caches


def _layout(cache: Cache) -> str:
    *leading, n_q, n_k = cache.inputs.pairs
    batch = f" in a batch of shape {tuple(leading[:-1])}" if leading[:-1] else ""
    return f"{n_q} queries from position {cache.inputs.query_start} on {n_k} keys{batch}"


def _check_size(caches: list[Cache]) -> None:
    n_q, n_k = caches[0].inputs.pairs[-2:]
    if max(n_q, n_k) > MOST_TOKENS:
        raise ValueError(
            f"the explorer takes at most {MOST_TOKENS} tokens, got {max(n_q, n_k)}; "
            "use a shorter text, or plot.attention"
        )
    if abs(caches[0].inputs.query_start) > 10**15:  # a browser could not count on from there
        raise ValueError("the explorer takes a query_start of at most 10**15, either way")
    size = 0
    for x in (cache.inputs for cache in caches):
        terms = 1 + len(x.given.keys() & {"a_k", "bias"})
        rows = min(x.a_k.shape[-2], n_q + n_k if x.relations is None else n_q * n_k)
        tables = sum(rows * x.given[name][-1] for name in x.given.keys() & {"a_k", "a_v"})
        numbers = n_q * n_k * (1 + terms + 2**terms) + tables  # index, terms and weights
        size += math.prod(x.pairs[:-2]) * (4 * numbers + 150)
    if size > MOST_BYTES:
        raise ValueError(
            f"the page could take {math.ceil(size / 1e6):,} MB, and the explorer stops at "
            f"{MOST_BYTES // 10**6} MB; give it fewer layers, sequences or tokens"
        )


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
    offset = offsets(x.pairs[-2], x.pairs[-1], x.query_start)
    index = cache.index if tables else offset  # without tables, pairs are grouped by their offset
    count = x.a_k.shape[-2]
    rows = np.arange(count) if tables and count <= WHOLE_TABLE else np.unique(index)
    # An end of the table clips only if some pair lies beyond it.
    reaches = [(x.left, -offset.min()), (x.right, offset.max())]
    ends = [reach if furthest > reach else np.inf for reach, furthest in reaches]
    if not tables:
        kind, labels = "offsets", [offset_label(row) for row in rows.tolist()]
    elif x.relations is not None:
        kind, labels = "relations", ["" for _ in rows]
    else:
        kind, labels = "diagonals", [offset_label(row - x.left, *ends) for row in rows.tolist()]
    about = {"kind": kind, "rows": rows.tolist(), "labels": labels, "clipped": min(ends) < np.inf}
    about |= {"rowCount": count, "left": x.left, "right": x.right, "words": _words(cache)}

    index = np.broadcast_to(np.searchsorted(rows, index), x.pairs)
    for name, table in tables.items():
        tables[name] = np.broadcast_to(
            table[..., rows, :], (*x.pairs[:-2], len(rows), table.shape[-1])
        )
    return Layer(terms, cache.weights, masked, index, tables, about)


def _words(cache: Cache) -> dict[str, str]:
    """What each term is: in the words of the model's scheme, or else as `forward` sees it."""
    scaled = "" if cache.inputs.scale == 1 else ", scaled"
    words = {"content": f"query · key{scaled}", "position": f"query · a^K[r]{scaled}"}
    words |= {"bias": "a number given for each pair", "bias_name": "bias"}
    if not cache.terms and not cache.inputs.given.keys() & {"a_k", "a_v", "bias"}:
        words["note"] = "Rotated or added positions, if any, are inside the queries and keys."
    return words | {name: str(phrase) for name, phrase in (cache.terms or {}).items()}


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
