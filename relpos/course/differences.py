"""Measure how an answer's results differ from the right ones. Nothing here knows any exercise."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array

close = partial(np.isclose, rtol=1e-6, atol=1e-7)  # float32 is good enough


class Trial(NamedTuple):
    arguments: dict[str, Any]
    yours: Array
    expected: Array


def same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(close(a, b, equal_nan=True).all())


def rule(trials: list[Trial]) -> str:
    """A rule that takes the expected result to the answer's in every trial, if there is one."""
    for name in trials[0].arguments:
        if all(np.array_equal(trial.yours, trial.arguments[name]) for trial in trials):
            return f"Yours is the argument {name}, unchanged."
    if all(same(np.sort(yours, None), np.sort(right, None)) for _, yours, right in trials):
        return "Those are the right numbers, in the wrong order or shape."
    if any(trial.yours.shape != trial.expected.shape for trial in trials):
        return ""
    return _one_number(trials)


def where(yours: Array, expected: Array) -> str:
    """Which entries of one result are wrong, and by how much."""
    if yours.shape != expected.shape or not np.isfinite(yours).all():
        return ""
    wrong = np.asarray(~close(yours, expected))
    errors = np.asarray(yours - expected)[wrong]
    size = f"off by up to {np.abs(errors).max():.2g}"
    if _is_constant(errors):
        size = f"too {'large' if errors[0] > 0 else 'small'} by {abs(errors[0]):.4g}"
    elif _is_constant(factors := np.asarray(yours / expected)[wrong]) and errors.size > 1:
        size = f"{factors[0]:.4g} times the expected"
        if np.all(wrong | close(expected, 0)):  # any factor fits a zero
            return f"Every entry is {size}."
    if wrong.all():
        return f"{'Every entry' if wrong.ndim else 'Yours'} is {size}."
    names = {1: ["entries"], 2: ["rows", "columns"]}.get(wrong.ndim, [])
    places = [
        f"{name} {np.unique(at).tolist()}"
        for name, at, length in zip(names, wrong.nonzero(), wrong.shape, strict=False)
        if len(np.unique(at)) < length
    ]
    place = f"in {' and '.join(places)}" if places else f"{wrong.sum()} of its {wrong.size} entries"
    return f"Only part is wrong: {place}. There it is {size}."


def _one_number(trials: list[Trial]) -> str:
    """One number, which may depend on the sizes, takes each expected result to the answer's."""
    operations = {
        "times": [_ratio(yours, right) for _, yours, right in trials],
        "divided by": [_ratio(right, yours) for _, yours, right in trials],
        "plus": [yours - right for _, yours, right in trials],
        "minus": [right - yours for _, yours, right in trials],
    }
    constants = {
        operation: np.array([np.nanmean(entries) for entries in measured])
        for operation, measured in operations.items()
        if all(map(_is_constant, measured))
    }
    fixed = [(f"{numbers[0]:.4g}", numbers[0]) for numbers in constants.values()]
    for formula, values in [*fixed, *_formulas(trials)]:  # the simplest come first
        for operation, numbers in constants.items():
            if np.all(close(numbers, values) | np.isnan(numbers)):
                return f"Yours is always the expected {operation} {formula}."
    return ""


def _formulas(trials: list[Trial]) -> Iterator[tuple[str, Array]]:
    """Simple formulas in the arguments' sizes, and their value in each trial."""
    sizes = {}
    for name, first in trials[0].arguments.items():
        values = [trial.arguments[name] for trial in trials]
        if isinstance(first, int | float):
            sizes[name] = np.array(values, float)
        elif isinstance(first, np.ndarray):
            for axis in range(first.ndim):
                sizes[f"{name}.shape[{axis}]"] = np.array([value.shape[axis] for value in values])
            sizes[f"{name}.size"] = np.array([value.size for value in values])
    for name, x in sizes.items():
        yield from {name: x, f"sqrt({name})": x**0.5, f"(1 - {name})": 1 - x}.items()
    for (above, x), (below, y) in permutations(sizes.items(), 2):
        yield from {f"{above} / {below}": x / y, f"sqrt({above} / {below})": (x / y) ** 0.5}.items()


def _ratio(a: Array, b: Array) -> Array:
    """NaN where both are zero, since any factor would do there."""
    return np.where(close(a, 0) & close(b, 0), np.nan, a / b)


def _is_constant(numbers: Array) -> bool:
    mean = np.nanmean(numbers)
    return bool(np.all((close(numbers, mean) & np.isfinite(mean)) | np.isnan(numbers)))
