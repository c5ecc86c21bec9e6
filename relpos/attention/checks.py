"""Plumbing: check the arguments once, so that the methods hold equations and nothing else."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import (
    Array,
    MaxDistance,
    booleans,
    check_broadcast,
    finite,
    first_query,
    numbers,
    per_pair,
    row_labels,
    scalar,
    window,
)
from .records import Inputs

AXES = {
    "query": "(..., n_q, d_k)",
    "key": "(..., n_k, d_k)",
    "value": "(..., n_k, d_v)",
    "a_k": "(..., rows, d_k)",
    "a_v": "(..., rows, d_v)",
}


def check_inputs(
    given: dict[str, ArrayLike],
    max_distance: MaxDistance | None,
    relations: ArrayLike | None,
    query_start: int | None,
    mask: ArrayLike | None,
    causal: bool,
    scale: float | None,
) -> Inputs:
    """Turn the arguments of `forward` into `Inputs`; `given` holds the differentiable ones."""
    arrays = {name: numbers(name, array) for name, array in given.items()}
    leading = _check_axes(arrays)
    (n_q, d_k), (n_k, d_v) = arrays["query"].shape[-2:], arrays["value"].shape[-2:]
    pairs = (*leading, n_q, n_k)

    if "bias" in arrays and arrays["bias"].dtype == bool:
        raise TypeError("bias is added to the scores, got dtype bool; pass booleans as mask")
    if not isinstance(causal := scalar("causal", causal), bool):
        raise TypeError(f"causal must be True or False, got {causal!r}")
    factor = numbers("scale", 1 / math.sqrt(max(d_k, 1)) if scale is None else scale)
    if factor.ndim:
        raise ValueError(f"scale must be a single number, got shape {factor.shape}")
    dtype = _precision(arrays, factor)
    arrays = {name: finite(name, array, dtype) for name, array in arrays.items()}

    tables = [arrays[name] for name in ("a_k", "a_v") if name in arrays]
    rows = tables[0].shape[-2] if tables else 1
    left = right = 0
    if relations is not None:
        if max_distance is not None:
            raise ValueError("relations replaces offsets, so give it or max_distance, not both")
        labels = row_labels("relations", relations, rows if tables else np.inf)
        relations = per_pair("relations", labels, pairs) if tables else None
    elif tables:
        left, right = window(max_distance, rows, "a_k" if "a_k" in arrays else "a_v")
    elif max_distance is not None:
        window(max_distance)  # unused without tables, but nonsense is still refused
    if query_start is None and n_q > n_k and not causal and (relations is not None or not tables):
        query_start = 0  # the default cannot be had, and nothing depends on it

    query, key, value = (
        np.broadcast_to(arrays[name], (*leading, *arrays[name].shape[-2:]))
        for name in ("query", "key", "value")
    )
    return Inputs(
        query=query,
        key=key,
        value=value,
        a_k=arrays.get("a_k", np.zeros((rows, d_k), dtype)),
        a_v=arrays.get("a_v", np.zeros((rows, d_v), dtype)),
        scale=finite("scale", factor, dtype).item(),
        left=left,
        right=right,
        query_start=first_query(n_q, n_k, query_start),
        causal=causal,
        relations=relations,
        mask=None if mask is None else per_pair("mask", booleans(mask), pairs),
        bias=per_pair("bias", arrays.get("bias", np.zeros((), dtype)), pairs),
        given={name: array.shape for name, array in arrays.items()},
    )


def check_method(x: Inputs, method: str, max_bytes: float) -> None:
    """Refuse a call that this method cannot take, or cannot take within `max_bytes`."""
    if not isinstance(max_bytes := scalar("max_bytes", max_bytes), Real):
        raise TypeError(f"max_bytes must be a number, got {max_bytes!r}")
    if method == "blocked":
        if np.iscomplexobj(x.query):
            raise TypeError('method="blocked" takes real inputs only; the others take complex too')
    elif (needed := bytes_needed(x, method)) > max_bytes:
        raise ValueError(
            f'method="{method}" may need {needed:,} bytes for pairs of shape {x.pairs} and '
            f"{x.a_k.shape[-2]} table rows, over max_bytes={max_bytes:,}; "
            'method="blocked" needs memory linear in the length'
        )


def bytes_needed(x: Inputs, method: str) -> int:
    """An upper bound on what forward and backward allocate together, the results included."""
    *leading, n_q, n_k = x.pairs
    size, rows, d = x.query.itemsize, x.a_k.shape[-2], x.key.shape[-1] + x.value.shape[-1]
    per_pair = 10 * size + 16  # scores, weights and their gradients; indices; sums in float64
    per_head = 4 * size * (n_q + n_k + rows) * d  # inputs that were cast, and their gradients
    if method == "loops":
        per_pair += 4 * size  # each head's own cache
        per_head += 2**12
    elif method == "pairwise":
        per_pair += 2 * size * d  # the looked-up vectors and their gradients
    else:
        per_head += (5 * size + 8) * n_q * rows  # a number for each query and table row
    buffers = 2**18  # NumPy's own
    return int(math.prod(leading) * (per_pair * n_q * n_k + per_head) + buffers)


def check_d_out(given: ArrayLike, x: Inputs) -> Array:
    """Return the first argument of `backward`, in the precision of the forward pass."""
    d_out, shape = numbers("d_out", given), (*x.pairs[:-1], x.value.shape[-1])
    if d_out.shape != shape:
        raise ValueError(f"d_out must have the shape of out, {shape}, got {d_out.shape}")
    if np.iscomplexobj(d_out) and not np.iscomplexobj(x.query):
        raise TypeError(f"d_out must be real, as out is, got dtype {d_out.dtype}")
    return finite("d_out", d_out, x.query.dtype)


def _precision(arrays: dict[str, Array], scale: Array) -> np.dtype[Any]:
    """Query, key and value settle the precision; anything complex makes the call complex."""
    dtypes = [arrays[name].dtype for name in ("query", "key", "value")]
    dtype = np.result_type(np.float32, *(d if d.kind in "fc" else np.float64 for d in dtypes))
    if any(np.iscomplexobj(array) for array in (*arrays.values(), scale)):
        return np.result_type(dtype, np.complex64)
    return dtype


def _check_axes(arrays: dict[str, Array]) -> tuple[int, ...]:
    """Check that the axes agree, and return the leading shape."""
    shapes = {name: arrays[name].shape for name in AXES if name in arrays}
    for name, shape in shapes.items():
        if len(shape) < 2:
            raise ValueError(f"{name} must have shape {AXES[name]}, got {shape}")
        if name in ("a_k", "a_v") and shape[-2] == 0:
            raise ValueError(f"{name} must have at least one row, got shape {shape}")
    for first, second, axis, size in [
        ("query", "key", -1, "d_k"),
        ("key", "value", -2, "n_k"),
        ("query", "a_k", -1, "d_k"),
        ("value", "a_v", -1, "d_v"),
        ("a_k", "a_v", -2, "rows"),
    ]:
        if first in shapes and second in shapes and shapes[first][axis] != shapes[second][axis]:
            raise ValueError(
                f"{first} {AXES[first]} and {second} {AXES[second]} must agree on {size}, "
                f"got {shapes[first]} and {shapes[second]}"
            )
    sequences = [shapes[name] for name in ("query", "key", "value")]
    try:
        leading = np.broadcast_shapes(*(shape[:-2] for shape in sequences))
    except ValueError:
        raise ValueError(
            f"the leading axes of query, key and value must broadcast, got shapes {sequences}"
        ) from None
    for name in shapes.keys() & {"a_k", "a_v"}:
        check_broadcast(name, shapes[name], (*leading, *shapes[name][-2:]), AXES[name])
    return leading
