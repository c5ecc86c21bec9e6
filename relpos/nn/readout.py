"""What a layer's positions do, measured on the attention of real text.

A raw table says little: its coordinates are arbitrary, and a vector added to every row of a^K
changes nothing. These measures do not depend on either.
"""

import numpy as np

from ..arguments import Array
from ..attention.positions import sum_by_row
from ..attention.records import Cache
from .characters import CharacterModel
from .multihead import Call
from .schemes.interface import NoPositions
from .schemes.shaw import Shaw

SAMPLE = 4096  # characters over which the measures are averaged


def describe(model: CharacterModel) -> list[dict[str, Array]]:
    """For each layer: what it stores, and what it does on held-out text or new puzzles."""
    count = max(SAMPLE // model.config.length, 1)
    tokens = model.exam()[0][:count]
    return [_describe_layer(call) for call in model.trace(tokens)]


def _describe_layer(call: Call) -> dict[str, Array]:
    scheme = call.layer.positions
    if not isinstance(scheme, Shaw):
        return effects(call)
    cache, layer = call.cache(), dict[str, Array]()
    if "a_k" in scheme.tables:
        layer |= {"a_k": cache.inputs.a_k, "position_term": position_term(cache)}
    if "a_v" in scheme.tables:
        layer |= {"a_v": cache.inputs.a_v, "row_weights": row_weights(cache)}
    return layer


def effects(call: Call) -> dict[str, Array]:
    """What a layer's positions do to its scores and weights, whatever the scheme."""
    layer = {"mean_weights": seen_weights(call.cache()).mean(axis=0)}
    if not isinstance(call.layer.positions, NoPositions):
        layer["score_by_offset"] = score_by_offset(call, call.key.shape[-2] - 1)
    return layer


def seen_weights(cache: Cache) -> Array:
    """The weights, with -inf for each masked pair, so that a picture can tell it from zero."""
    return np.where(np.isfinite(cache.scores), cache.weights, -np.inf)


def position_term(cache: Cache) -> Array:
    """The mean query's scaled ``query @ a_k.T``, centred over the rows: ``(heads, rows)``."""
    x = cache.inputs
    by_row: Array = (x.scale * x.query @ x.a_k.mT).mean(axis=(0, 2))
    centred: Array = by_row - by_row.mean(axis=-1, keepdims=True)
    return centred


def row_weights(cache: Cache) -> Array:
    """The mean weight with which each row of a^V enters the output: ``(heads, rows)``."""
    by_row = sum_by_row(cache.weights, cache.index, cache.inputs.a_v.shape[-2])
    mean: Array = by_row.mean(axis=(0, 2))
    return mean


def score_by_offset(call: Call, furthest: int) -> Array:
    """How any scheme's score changes from offset 0, for a head's mean query and mean key.

    Returns ``(heads, 2 * furthest + 1)``, from offset ``-furthest``. Every token is made the same,
    so whatever varies is the work of the positions.
    """
    query, key = (
        np.repeat(x.mean(axis=(0, 2), keepdims=True), 2 * furthest + 1, axis=2)
        for x in (call.query, call.key)
    )
    arguments, _ = call.layer.positions(query, key, call.layer.causal)
    scores = call._replace(arguments=arguments | {"value": key}).cache().scores[0, :, furthest]
    change: Array = scores - scores[:, [furthest]]
    return change
