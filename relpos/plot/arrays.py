"""From what people have (tensors, masked arrays, tuples of layers) to arrays that can be drawn."""

from typing import Any

import numpy as np

from ..arguments import Array, numbers
from ..attention.records import BlockedCache, Cache

MASKING = -5000  # additive masks are lower: -1e4, -1e9, or the lowest number of their dtype


def is_cache(given: object) -> bool:
    """Also true of the named tuples from `loops.py` and `vectorised.py`, wherever those are."""
    return type(given).__name__ == "Cache"


def checked_cache(given: object) -> Cache:
    """Return `given` if it is a cache that can be drawn, or say how to get one."""
    if isinstance(given, Cache):
        return given
    if isinstance(given, BlockedCache):
        got = 'that of method="blocked", which keeps no scores; use method="vectorised"'
    elif is_cache(given):
        got = f"that of {type(given).__module__}.forward; give relpos.forward the same arrays"
    else:
        got = f"{type(given).__name__}. For weights alone, use plot.heads"
    raise TypeError(f"a cache must be the second result of relpos.forward, got {got}")


def real(name: str, given: Any) -> Array:
    """Return `given` as a real array, with NaN wherever it is a masked entry of an ``np.ma``."""
    if is_cache(given):
        raise TypeError(f"{name} must be an array, got a cache; pass its .weights or .scores")
    if np.ma.isMaskedArray(given):
        values = real(name, given.filled(0))
        return np.where(given.mask, np.nan, values) if given.mask.any() else values
    if isinstance(given, list | tuple) and not all(map(np.isscalar, given)):
        given = [real(name, part) for part in given]
    array = numbers(name, given)
    if np.iscomplexobj(array):
        raise TypeError(f"{name} must be real, got dtype {array.dtype}")
    return array


def checked(name: str, given: Any, shape: str, *dimensions: int) -> Array:
    """Return `given` as a real array with one of these numbers of axes, or refuse it by name."""
    array = real(name, given)
    extra = array.ndim - max(dimensions)
    part = unbatched(array, max(dimensions))
    if part.ndim not in dimensions or not part.size:
        hint = f"; pick one part, as in {name}{'[0]' * extra}" if extra > 0 else ""
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}{hint}")
    return part


def unbatched(array: Array, dimensions: int) -> Array:
    """Drop leading axes of length 1, such as a batch of one sentence, down to `dimensions`."""
    while array.ndim > dimensions and len(array) == 1:
        array = array[0]
    return array


def layers_of_heads(given: Any) -> Array:
    """Return `given` as ``(layers, heads, n_q, n_k)``."""
    if given is None or (isinstance(given, tuple) and all(layer is None for layer in given)):
        raise ValueError(
            f"weights holds no weights, got {given}; a transformers model returns them only "
            'with output_attentions=True and attn_implementation="eager"'
        )
    array = real("weights", given)
    if array.ndim == 5:  # transformers' .attentions: (layers, batch, heads, n_q, n_k)
        if array.shape[1] != 1:
            raise ValueError(
                f"weights has shape {array.shape}: a batch of {array.shape[1]} in each layer; "
                "pick one sentence, as in [layer[0] for layer in weights]"
            )
        array = array[:, 0]
    array = checked("weights", array, "(heads, n, n) or (layers, heads, n, n)", 3, 4)
    return array if array.ndim == 4 else array[None]


def without_masked(scores: Array) -> Array:
    """Put NaN in place of the scores that an additive mask has pushed far below all the others."""
    scores = scores.astype(float)
    others = np.abs(scores[np.isfinite(scores) & (scores >= MASKING)])
    limit = min(MASKING, -10 * others.max()) if others.size else -np.inf
    return np.where(scores < limit, np.nan, scores)
