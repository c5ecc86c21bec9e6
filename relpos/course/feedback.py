"""Run an answer on some cases, and say what is wrong with it.

A check takes the student's function and returns its problem in words, or "" if it has none.
"""

import traceback
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from ..arguments import Array

Function = Callable[..., Any]
Case = tuple[Any, ...]
Answers = tuple[Any, list[tuple[Any, str]]]  # the right result; then each slip's result and hint
MOST_SHOWN = 36  # entries of an array


@dataclass(frozen=True, repr=False)
class Feedback:
    """True if the answer is right. Print it to see why not."""

    ok: bool
    text: str
    written: bool = True  # False if the exercise has not been started

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text


def draw(*shapes: tuple[int, ...]) -> list[Array]:
    """An array of short random numbers for each shape, the same on every call."""
    rng = np.random.default_rng([size for shape in shapes for size in shape])
    return [rng.normal(size=shape).round(1) + 0.0 for shape in shapes]


def judge(yours: Function, cases: Sequence[Case], fault: Callable[..., str]) -> str:
    """For exercises with many right answers: ``fault(result, *case)`` judges one result."""
    names = list(signature(fault).parameters)[1:]
    for case in cases:
        result, failure = _call(yours, names, case)
        with np.errstate(all="ignore"):
            problem = failure or fault(result, *case)
        if problem:
            return _given(names, case, shapes_only=bool(failure)) + problem
    return ""


def compare(
    yours: Function, cases: Sequence[Case], answers: Callable[..., Answers], indices: bool = False
) -> str:
    """For exercises with one right answer. With `indices`, it must hold integers.

    A slip can match one case by chance, so its hint is given only if it matches them all.
    """
    names = list(signature(answers).parameters)
    results, failures = zip(*(_call(yours, names, case) for case in cases), strict=True)
    with np.errstate(all="ignore"):
        rights, slips = zip(*(answers(*case) for case in cases), strict=True)
    hints = [
        f"\nHint: {slip[0][1]}"
        for slip in zip(*slips, strict=True)  # one slip, on each case
        if all(same(result, wrong) for result, (wrong, _) in zip(results, slip, strict=True))
    ]
    for case, result, failure, right in zip(cases, results, failures, rights, strict=True):
        if problem := failure or _difference(result, right, indices):
            return _given(names, case, shapes_only=bool(failure)) + problem + "".join(hints[:1])
    return ""


def as_numbers(result: Any) -> Array | None:
    """`result` as an array, if it is a number or a regular array of them."""
    try:
        array = np.asarray(result)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biufc" else None


def wrong_form(result: Any, like: Any) -> str:
    """Say how `result` differs in type or shape from `like`: a number, an array or a tuple."""
    if isinstance(like, tuple):
        is_sequence = isinstance(result, tuple | list) or getattr(result, "ndim", 0) > 0
        if not is_sequence or len(result) != len(like):
            return f"It should return {len(like)} things, but returned {_describe(result)}."
        return next(filter(None, map(wrong_form, result, like)), "")
    array = as_numbers(result)
    if array is None or array.shape != np.shape(like):
        return f"It returned {_describe(result)} where {_describe(np.asarray(like))} is expected."
    if np.iscomplexobj(array):
        return "It returned complex numbers where real ones are expected."
    return ""


def same(result: Any, expected: Any) -> bool:
    if wrong_form(result, expected):
        return False
    if isinstance(expected, tuple):
        return all(map(same, result, expected))
    return np.allclose(result, expected, rtol=1e-9, atol=1e-9, equal_nan=True)


def _call(yours: Function, names: list[str], case: Case) -> tuple[Any, str]:
    """Return the result, and what went wrong if there is none."""
    try:
        signature(yours).bind(*case)
    except TypeError:
        return None, f"The check calls it as {yours.__name__}({', '.join(names)})."
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            result = yours(*deepcopy(case))
    except NotImplementedError:
        raise
    except Exception as error:
        return None, _raised(error, yours)
    if result is ...:
        raise NotImplementedError
    return result, "It returned nothing. Is a return missing?" if result is None else ""


def _raised(error: Exception, yours: Function) -> str:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    line = [frame for frame in frames if frame.filename == frames[0].filename][-1]
    return f"It raised {type(error).__name__}: {error}\nat line {line.lineno}: {line.line}"


def _difference(result: Any, right: Any, indices: bool) -> str:
    if problem := wrong_form(result, right):
        return problem
    if isinstance(right, tuple) and np.ndim(right[0]):
        parts = (_difference(part, due, indices) for part, due in zip(result, right, strict=True))
        return next((f"In result {at}:\n{text}" for at, text in enumerate(parts, 1) if text), "")
    found, due = np.asarray(result), np.asarray(right)
    if due.dtype == bool and found.dtype != bool:
        return f"It should hold booleans, but holds {found.dtype}."
    if same(found, due):
        is_index = found.dtype.kind in "iu"
        return (
            f"An index must be an integer, not {found.dtype}." if indices and not is_index else ""
        )
    if due.size <= MOST_SHOWN:
        return _show("yours:    ", found) + "\n" + _show("expected: ", due)
    at = tuple(np.argwhere(~np.isclose(found, due, rtol=1e-9, atol=1e-9))[0].tolist())
    return f"At {list(at)}, yours is {found[at]:.6g} where {due[at]:.6g} is expected."


def _given(names: list[str], case: Case, shapes_only: bool) -> str:
    most, arguments = 0 if shapes_only else MOST_SHOWN, zip(names, case, strict=True)
    return "".join(_show(f"with {name} = ", value, most) + "\n" for name, value in arguments)


def _show(label: str, value: Any, most: int = MOST_SHOWN) -> str:
    if isinstance(value, list):
        return label + ("\n" + " " * len(label)).join(map(str, value))
    if not isinstance(value, np.ndarray):
        return label + (value.__name__ if callable(value) else repr(value))
    if value.size > most:
        return label + _describe(value)
    return label + np.array2string(value, precision=4, suppress_small=True, prefix=label)


def _describe(value: Any) -> str:
    array = as_numbers(value)
    if isinstance(value, tuple) or (isinstance(value, list) and array is None):
        return f"a {type(value).__name__} of length {len(value)}"
    if array is None:
        return f"a value of type {type(value).__name__}"
    return f"an array of shape {array.shape}" if array.ndim else "one number"
