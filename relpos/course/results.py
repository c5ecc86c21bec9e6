"""Read whatever an answer returns, and put it in words."""

from typing import Any

import numpy as np

from ..arguments import Array
from .differences import same

MOST_SHOWN = 36  # entries of an array


def parts(result: Any, like: Any) -> list[Array]:
    """A result as a list of arrays: one, unless `like` is a tuple."""
    return [np.asarray(part) for part in (result if isinstance(like, tuple) else [result])]


def matches(result: Any, like: Any) -> bool:
    return not wrong_kind(result, like) and all(map(same, parts(result, like), parts(like, like)))


def wrong_kind(result: Any, like: Any, indices: bool = False) -> str:
    """Say why `result` cannot be compared with `like`, whatever its numbers and its shape."""
    if isinstance(like, tuple):
        is_sequence = isinstance(result, tuple | list) or getattr(result, "ndim", 0) > 0
        if not is_sequence or len(result) != len(like):
            return f"It should return {len(like)} things, but returned {describe(result)}."
        problems = (wrong_kind(*pair, indices) for pair in zip(result, like, strict=True))
        return next(filter(None, problems), "")
    array, due = as_numbers(result), np.asarray(like)
    if array is None:
        return f"Yours is {describe(result)} where {describe(due)} is expected."
    if np.iscomplexobj(array):
        return "Yours holds complex numbers where real ones are expected."
    if due.dtype == bool and array.dtype != bool:
        return f"It should hold booleans, but holds {array.dtype}."
    if indices and array.dtype.kind not in "iu":
        return f"An index must be an integer, not {array.dtype}."
    return ""


def wrong_form(result: Any, like: Any) -> str:
    """Say how `result` is not finite, or differs from `like` in type or shape."""
    if problem := wrong_kind(result, like):
        return problem
    for found, due in zip(parts(result, like), parts(like, like), strict=True):
        if found.shape != due.shape:
            return f"Yours is {describe(found)} where {describe(due)} is expected."
        if not np.isfinite(found).all():
            return "Yours holds NaN or infinity. Look for an overflow, or a division by zero."
    return ""


def as_numbers(result: Any) -> Array | None:
    """`result` as an array, if it is a number or a regular array of them."""
    try:
        array = np.asarray(result)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biufc" else None


def describe(value: Any) -> str:
    array = as_numbers(value)
    if isinstance(value, tuple) or (isinstance(value, list) and array is None):
        return f"a {type(value).__name__} of length {len(value)}"
    if array is None:
        return f"a value of type {type(value).__name__}"
    return f"an array of shape {array.shape}" if array.ndim else "one number"


def show(label: str, value: Any, most: int = MOST_SHOWN) -> str:
    if isinstance(value, int | float | str | np.number):
        return f"{label}{value}"
    if isinstance(value, np.ndarray) and value.size <= most:
        return label + np.array2string(value, precision=4, suppress_small=True, prefix=label)
    if isinstance(value, list) and most:
        return label + ("\n" + " " * len(label)).join(map(str, value))
    return label + getattr(value, "__name__", describe(value))


def show_all(variables: dict[str, Any], most: int = MOST_SHOWN) -> str:
    return lines(*(show(f"with {name} = ", value, most) for name, value in variables.items()))


def lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))
