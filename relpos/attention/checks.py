"""Plumbing: check the arguments once, so that the methods hold equations and nothing else."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from ..arguments import (
    Array,
    MaxDistance,
    booleans,
    check_broadcast,
    finite,
    first_query,
    numbers,
    row_index,
    scalar,
    window,
)
from .records import SEQUENCES, Inputs

AXES = {  # the last two
    "query": ("n_q", "d_k"),
    "key": ("n_k", "d_k"),
    "value": ("n_k", "d_v"),
    "a_k": ("rows", "d_k"),
    "a_v": ("rows", "d_v"),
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
    """Turn the arguments of `forward` into `Inputs`; `given` holds the differentiable ones.

    Every array is copied, since the caller may change theirs before `backward` reads it.
    """
    arrays = {name: numbers(name, array) for name, array in given.items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    leading = _check_axes(shapes)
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
    bias = np.zeros((1, 1), dtype)
    if "bias" in arrays:
        bias = finite("bias", _unstretched("bias", arrays.pop("bias"), pairs), dtype)
    arrays = {name: finite(name, array.copy(), dtype) for name, array in arrays.items()}
    if mask is not None:
        mask = _small_copy(booleans(_unstretched("mask", mask, pairs)))

    tables = [arrays[name] for name in ("a_k", "a_v") if name in arrays]
    rows = tables[0].shape[-2] if tables else 1
    left = right = 0
    if relations is not None:
        if max_distance is not None:
            raise ValueError("relations replaces offsets, so give it or max_distance, not both")
        labels = _unstretched("relations", relations, pairs)
        labels = row_index("relations", labels, rows if tables else np.inf)
        relations = _small_copy(labels) if tables else None
    elif tables:
        left, right = window(max_distance, rows, "a_k" if "a_k" in arrays else "a_v")
    elif max_distance is not None:
        window(max_distance)  # unused without tables, but nonsense is still refused
    if query_start is None and n_q > n_k and not causal and (relations is not None or not tables):
        query_start = 0  # the default cannot be had, and nothing depends on it

    for name in SEQUENCES:
        if shapes[name][:-2] != leading:
            arrays[name] = np.broadcast_to(arrays[name], (*leading, *shapes[name][-2:]))
    arrays.setdefault("a_k", np.zeros((rows, d_k), dtype))
    arrays.setdefault("a_v", np.zeros((rows, d_v), dtype))
    return Inputs(
        **arrays,
        scale=finite("scale", factor, dtype).item(),
        left=left,
        right=right,
        query_start=first_query(n_q, n_k, query_start),
        causal=causal,
        relations=relations,
        mask=mask,
        bias=_small_copy(bias) if "bias" in shapes else bias,
        given=shapes,
    )


def _unstretched(name: str, given: ArrayLike, pairs: tuple[int, ...]) -> Array:
    """Check the shape of a mask or the like. An axis made by broadcasting goes back to length 1."""
    array = numbers(name, given)
    check_broadcast(name, array.shape, pairs, "(..., n_q, n_k)")
    ranges = [slice(1) if stride == 0 else slice(None) for stride in array.strides]
    return array[..., *ranges]


def _small_copy(array: Array) -> Array:
    """A copy with at least two axes, which takes no more memory than the array itself.

    In a view such as `sliding_window_view`, n² entries share the memory of 2n. So do they here.
    """
    array = np.atleast_2d(array)
    low, high = byte_bounds(array)
    if high - low >= array.nbytes or not array.size:
        return array.copy()
    reversed_axes = [axis for axis, stride in enumerate(array.strides) if stride < 0]
    lowest_first = np.flip(array, tuple(reversed_axes))
    memory = as_strided(lowest_first, [(high - low) // array.itemsize], [array.itemsize]).copy()
    return np.ndarray(array.shape, array.dtype, memory, array.ctypes.data - low, array.strides)


def check_method(x: Inputs, method: str, max_bytes: float) -> None:
    """Refuse a call that this method cannot take, or cannot take within `max_bytes`."""
    if not isinstance(max_bytes := scalar("max_bytes", max_bytes), Real):
        raise TypeError(f"max_bytes must be a number, got {max_bytes!r}")
    if math.isnan(max_bytes) or max_bytes < 0:
        raise ValueError(f"max_bytes must be at least 0, got {max_bytes}")
    if method == "blocked" and np.iscomplexobj(x.query):
        raise TypeError('method="blocked" takes real inputs only; the others take complex too')
    if method != "blocked" and (needed := bytes_needed(x, method)) > max_bytes:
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
    dtypes = [arrays[name].dtype for name in SEQUENCES]
    dtype = np.result_type(np.float32, *(d if d.kind in "fc" else np.float64 for d in dtypes))
    if any(array.dtype.kind == "c" for array in (*arrays.values(), scale)):
        return np.result_type(dtype, np.complex64)
    return dtype


def _check_axes(shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """Check that the axes agree, and return the leading shape."""
    first_with: dict[str, tuple[str, int]] = {}  # for each axis, an argument and its length there
    for name in (name for name in AXES if name in shapes):
        shape = shapes[name]
        if len(shape) < 2:
            raise ValueError(f"{name} must have shape (..., {', '.join(AXES[name])}), got {shape}")
        for axis, length in zip(AXES[name], shape[-2:], strict=True):
            other, due = first_with.setdefault(axis, (name, length))
            if length != due:
                raise ValueError(f"{other} {shapes[other]} and {name} {shape} must agree on {axis}")
            if axis == "rows" and length == 0:
                raise ValueError(f"{name} must have at least one row, got shape {shape}")
    sequences = [shapes[name] for name in SEQUENCES]
    try:
        leading = np.broadcast_shapes(*(shape[:-2] for shape in sequences))
    except ValueError:
        raise ValueError(
            f"the leading axes of query, key and value must broadcast, got shapes {sequences}"
        ) from None
    for name in shapes.keys() & {"a_k", "a_v"}:
        check_broadcast(name, shapes[name], (*leading, *shapes[name][-2:]), "(..., rows, d)")
    return leading
