"""Everything that the page shows, worked out from the caches and ready for JSON."""

import base64
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...arguments import Array
from ...attention.positions import offsets
from ...attention.records import Cache
from ...vectorised import softmax
from ..arrays import MASKING, checked_cache, is_cache, real
from ..names import Tokens, known_start, offset_label, query_names, token_names

MOST_TOKENS, MOST_BYTES = 256, 40_000_000
WHOLE_TABLE = 33  # of a table with more rows, only those that some pair uses are drawn


def page_data(caches: object, tokens: Tokens, query_tokens: Tokens) -> dict[str, Any]:
    """The names of the tokens, and for each layer, sequence and head, its arrays."""
    checked = _checked(caches)
    *leading, n_q, n_k = checked[0].inputs.pairs
    sequences = list(np.ndindex(*leading[:-1]))
    keys = token_names("tokens", range(n_k) if tokens is None else tokens, n_k, len(sequences))
    if query_tokens is None:
        queries = [query_names(names, n_q, known_start(checked[0].inputs)) for names in keys]
    else:
        queries = token_names("query_tokens", query_tokens, n_q, len(sequences))

    stored: dict[str, int] = {}  # each array is stored once, however many heads share it
    layers = [_layer(cache, stored) for cache in checked]
    return {
        "start": checked[0].inputs.query_start,
        "sequences": [", ".join(map(str, sequence)) for sequence in sequences],
        "queries": queries,
        "keys": keys,
        "layers": layers,
        "arrays": list(stored),
    }


def _checked(given: object) -> list[Cache]:
    """Return the caches as a list, or say why they cannot make a page."""
    layers = given if isinstance(given, Sequence | Iterator) and not is_cache(given) else [given]
    caches = list(map(checked_cache, layers))
    if not caches:
        raise ValueError("caches is empty; give one cache, or one for each layer")
    for cache in caches:
        if not cache.weights.size:
            raise ValueError(f"the cache has no pairs: its weights have shape {cache.inputs.pairs}")
        if not np.isfinite(real("the cache", cache.weights)).all():
            raise ValueError("the cache's weights are not finite: its scores overflowed")
    layouts = [(cache.inputs.pairs, cache.inputs.query_start) for cache in caches]
    if len({(shape[:-3], shape[-2:], start) for shape, start in layouts}) > 1:  # heads may differ
        got = ", ".join(f"{shape} from position {start}" for shape, start in layouts)
        raise ValueError(f"every layer must have the same sequences, queries and keys, got {got}")
    _check_size(caches)
    return caches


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


def _layer(cache: Cache, stored: dict[str, int]) -> dict[str, Any]:
    """Describe one cache. Each head's arrays are given as their places in `stored`."""
    x = cache.inputs
    bias = np.broadcast_to(x.masked_bias(), x.pairs)
    masked = (bias < MASKING) & (cache.weights == 0)  # by a mask, or by a bias used as one
    terms = {"content": cache.content_scores}
    if "a_k" in x.given:
        terms["position"] = cache.position_scores
    if bias[~masked].any():
        terms["bias"] = np.where(masked, 0, bias)
    weights = [cache.weights]
    for off in range(1, 2 ** len(terms)):  # bit t of `off` switches term t off
        scores = sum(term for t, term in enumerate(terms.values()) if not off >> t & 1)
        weights.append(softmax(np.where(masked, -np.inf, scores)))

    tables = sorted(x.given.keys() & {"a_k", "a_v"})
    index, about = _table_rows(cache) if tables else _offset_rows(cache)
    arrays = {"index": np.broadcast_to(index, x.pairs), **terms}
    for name in tables:
        table = getattr(x, name)[..., about["rows"], :]
        arrays[name] = np.broadcast_to(table, (*x.pairs[:-2], *table.shape[-2:]))

    heads = np.empty(x.pairs[:-2], object)
    versions = [np.where(masked, np.nan, version) for version in weights]
    for at in np.ndindex(heads.shape):
        heads[at] = {name: _store(array[at], stored) for name, array in arrays.items()}
        heads[at]["weights"] = [_store(version[at], stored) for version in versions]
    by_sequence = heads.reshape(math.prod(heads.shape[:-1]), -1).tolist()
    return about | {"terms": list(terms), "words": _words(cache), "heads": by_sequence}


def _table_rows(cache: Cache) -> tuple[Array, dict[str, Any]]:
    """Each pair's place among the drawn rows of the tables, and what those rows mean."""
    x, count = cache.inputs, cache.inputs.a_k.shape[-2]
    rows = list(range(count)) if count <= WHOLE_TABLE else np.unique(cache.index).tolist()
    index = np.searchsorted(rows, cache.index)
    about: dict[str, Any] = {"rows": rows, "rowCount": count, "left": x.left, "right": x.right}
    if x.relations is not None:
        return index, about | {"kind": "relations", "labels": [""] * len(rows)}
    offset = offsets(x.pairs[-2], x.pairs[-1], x.query_start)
    left = x.left if offset.min() < -x.left else np.inf  # an end clips only if a pair lies beyond
    right = x.right if offset.max() > x.right and not x.causal else np.inf
    about["labels"] = [offset_label(row - x.left, left, right) for row in rows]
    is_clipped = offset.min() < -x.left or offset.max() > x.right
    return index, about | {"kind": "diagonals", "clipped": bool(is_clipped)}


def _offset_rows(cache: Cache) -> tuple[Array, dict[str, Any]]:
    """The same without tables: a row for each of T5's buckets, or else for each offset."""
    x, told = cache.inputs, cache.terms or {}
    offset = offsets(x.pairs[-2], x.pairs[-1], x.query_start)
    bucket = np.broadcast_to(told.get("buckets", offset), offset.shape)
    rows = sorted(np.unique(bucket).tolist(), key=lambda row: offset[bucket == row].min())
    index, labels = np.empty_like(offset), []
    for place, row in enumerate(rows):
        index[bucket == row] = place
        shared = offset[bucket == row]
        last = max(shared.min(), 0) if x.causal else np.inf  # the masked future is left out
        ends = sorted({shared.min(), min(shared.max(), last)})
        labels.append("…".join(map(offset_label, ends)))
    kind = "buckets" if "buckets" in told else "offsets"
    return index, {"kind": kind, "rows": rows, "labels": labels}


def _words(cache: Cache) -> dict[str, str]:
    """What each term is: in the words of the model's scheme, or else as `forward` sees it."""
    told = cache.terms or {}
    scaled = "" if cache.inputs.scale == 1 else ", scaled"
    words = {"content": f"query · key{scaled}", "position": f"query · a^K[r]{scaled}"}
    words |= {"bias": "a number given for each pair", "bias_name": "bias", "note": ""}
    if not told and not cache.inputs.given.keys() & {"a_k", "a_v", "bias"}:
        words["note"] = "Rotated or added positions, if any, are inside the queries and keys."
    return {name: str(told.get(name, phrase)) for name, phrase in words.items()}


def _store(array: Array, stored: dict[str, int]) -> int:
    """Round each float32 to its top three bytes: five digits, in four characters of base64."""
    with np.errstate(over="ignore"):
        bits = array.astype(np.float32).ravel().view(np.uint32)
    top_bytes = (bits + 0x80).astype("<u4").view(np.uint8).reshape(-1, 4)[:, 1:]
    return stored.setdefault(base64.b64encode(top_bytes.tobytes()).decode(), len(stored))
