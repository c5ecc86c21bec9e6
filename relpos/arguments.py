"""Checks of numbers and arrays. Each returns its argument made plain, or refuses it by name."""

import math
import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
MaxDistance = int | tuple[int, int]


class NotFinite(ValueError):
    """An array holds NaN or infinity."""


def numbers(name: str, given: Any) -> Array:
    """Return `given` as a numeric array, or refuse it by name.

    Tensors are detached, and types that NumPy lacks, such as bfloat16, become float32.
    """
    plain = _unwrapped(name, given)
    try:
        array = np.asarray(plain)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if array.dtype.type.__module__ == "ml_dtypes":  # JAX's types
        array = array.astype(np.int8 if "int" in array.dtype.name else np.float32)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, got {type(given).__name__} ({array.dtype})")
    return array


def _unwrapped(name: str, given: Any) -> Any:
    """Deal with what `np.asarray` would fail on or misread, inside lists too."""
    if isinstance(given, list | tuple):
        return [item if type(item) in (int, float) else _unwrapped(name, item) for item in given]
    if hasattr(given, "detach"):  # a PyTorch tensor
        tensor = given.detach().cpu()
        try:
            return np.asarray(tensor)
        except TypeError:
            return np.asarray(tensor.float())
    if isinstance(given, np.ndarray) and type(given) is not np.ndarray and np.ma.is_masked(given):
        raise TypeError(
            f"{name} is an np.ma array with masked entries, whose mask would be lost; "
            f"pass {name}.filled(0), and hide keys with mask= (true means may attend)"
        )
    return given.numpy() if hasattr(given, "numpy") else given  # a TensorFlow tensor


def matrices(name: str, given: ArrayLike) -> Array:
    array = numbers(name, given)
    if array.ndim < 2:
        raise ValueError(f"{name} must have at least two axes, got shape {array.shape}")
    return array


def finite(name: str, array: Array, dtype: DTypeLike) -> Array:
    """Cast `array`, and refuse NaN and infinity. A bias may hold -inf."""
    if array.dtype != dtype:
        with np.errstate(over="ignore"):
            array = array.astype(dtype)
    allowed = np.isfinite(array)
    if name == "bias":
        allowed |= array == -np.inf
    if not allowed.all():
        where = [int(i) for i in np.argwhere(~allowed)[0]]
        raise NotFinite(
            f"{name}{where or ''} is {array[tuple(where)]} in {array.dtype}; "
            f"{name} must be finite{' or -inf' if name == 'bias' else ''}"
        )
    return array


def scalar(name: str, given: Any) -> Any:
    """Return any framework's tensor with no axes as a Python number, and the rest unchanged."""
    return numbers(name, given).item() if getattr(given, "shape", None) == () else given


def integer(name: str, given: Any, least: float = -math.inf, most: float = math.inf) -> int:
    """Return `given` as an int, or refuse it by name."""
    given = scalar(name, given)
    if isinstance(given, bool) or not isinstance(given, int):
        raise TypeError(f"{name} must be an integer, got {reprlib.repr(given)}")
    if given < least:
        raise ValueError(f"{name} must be at least {least}, got {given}")
    if given > most:
        raise ValueError(f"{name} must be at most {most:,}, got {given:,}")
    return int(given)


def booleans(given: ArrayLike) -> Array:
    mask = numbers("mask", given)
    if mask.size and mask.dtype.kind in "fc":
        raise TypeError(
            f"mask must be boolean (true means may attend), got dtype {mask.dtype}; if it holds 1 "
            "for seen and 0 for hidden, pass mask.astype(bool); pass an additive mask as bias"
        )
    if mask.size and mask.dtype != bool and (mask.min() < 0 or mask.max() > 1):
        raise ValueError(f"mask must hold only 0 and 1, got {mask.min()} to {mask.max()}")
    return mask.astype(bool, copy=False)


def per_pair(name: str, array: Array, pairs: tuple[int, ...]) -> Array:
    """Stretch the last two axes to ``(n_q, n_k)``, as a view."""
    check_broadcast(name, array.shape, pairs, "(..., n_q, n_k)")
    return np.broadcast_to(array, (*array.shape[:-2], *pairs[-2:]))


def check_broadcast(name: str, shape: tuple[int, ...], target: tuple[int, ...], axes: str) -> None:
    aligned = zip(reversed(shape), reversed(target), strict=False)
    if len(shape) > len(target) or any(size not in (1, wanted) for size, wanted in aligned):
        raise ValueError(f"{name} has shape {shape}, which does not broadcast to {axes} = {target}")


def first_query(n_q: int, n_k: int, query_start: int | None) -> int:
    """Return the position of the first query among the keys."""
    if query_start is not None:
        return integer("query_start", query_start)
    if n_q > n_k:
        raise ValueError(
            f"query_start must be given when there are more queries ({n_q}) than keys ({n_k}); "
            "0 puts the first query at the first key"
        )
    return n_k - n_q


def window(
    max_distance: MaxDistance | None, rows: int | None = None, name: str = "the table"
) -> tuple[int, int]:
    """Return how far a table reaches, ``(left, right)``, and check that against its rows."""
    if max_distance is None and rows is not None:
        if rows % 2 == 0:
            raise ValueError(
                f"{name} has {rows} rows, an even number, where 2k + 1 rows are expected; say how "
                "far they reach with max_distance=(left, right), or --max-distance LEFT RIGHT"
            )
        return rows // 2, rows // 2
    given = scalar("max_distance", max_distance)
    sides = list(given) if np.iterable(given) and not isinstance(given, str) else [given, given]
    if len(sides) != 2:
        raise ValueError(f"max_distance must be k or (left, right), got {max_distance!r}")
    left, right = (integer("max_distance", side, least=0) for side in sides)
    if rows is not None and rows != left + right + 1:
        raise ValueError(
            f"max_distance={max_distance} needs {left + right + 1} rows, but {name} has {rows}"
        )
    return left, right


def row_index(name: str, given: ArrayLike, rows: float) -> Array:
    """Table rows in the caller's own integer type, since a wider copy of a graph is large."""
    index = numbers(name, given)
    if index.size and index.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integer table rows, got dtype {index.dtype}")
    if index.size and (index.min() < 0 or index.max() >= rows):
        allowed = "count from 0" if rows == np.inf else f"run from 0 to {rows - 1}"
        raise ValueError(
            f"{name} runs from {index.min()} to {index.max()}, but the table's rows {allowed}"
        )
    return np.atleast_1d(index if index.size else index.astype(np.intp))
