"""Measure how an answer's results differ from the right ones. Nothing here knows any exercise."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array

Measure = Callable[[Array, Array], Array]  # of yours and the expected, entry by entry
close = partial(np.isclose, rtol=1e-6, atol=1e-7)  # float32 is good enough


class Trial(NamedTuple):
    arguments: dict[str, Any]
    yours: Array
    expected: Array


def same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(close(a, b, equal_nan=True).all())


def rule(trials: list[Trial], shown: Trial) -> str:
    """A rule that takes the expected result to the answer's in every trial, if there is one."""
    for words, holds in _rearrangements(shown):
        if all(holds(trial.yours, trial.expected) for trial in trials):
            return words
    if any(trial.yours.shape != trial.expected.shape for trial in trials):
        return ""
    number = _one_number(trials, shown).replace("plus -", "minus ")
    return number.replace("times 1 /", "divided by") or _by_line(trials, shown)


def where(yours: Array, expected: Array) -> str:
    """Which entries of one result are wrong, and by how much."""
    if yours.shape != expected.shape or not np.isfinite(yours).all():
        return ""
    wrong = np.asarray(~close(yours, expected))
    errors = np.asarray(yours - expected)[wrong]
    size = f"off by up to {np.abs(errors).max():.2g}"
    if _is_constant(errors):
        size = f"too {'large' if errors[0] > 0 else 'small'} by {abs(errors[0]):.4g}"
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


def _rearrangements(shown: Trial) -> Iterator[tuple[str, Callable[[Array, Array], bool]]]:
    """Ways to have the right numbers in the wrong places."""

    def after(change: Callable[[Array], Array]) -> Callable[[Array, Array], bool]:
        return lambda yours, right: yours.ndim == shown.yours.ndim and same(change(yours), right)

    axes = range(shown.yours.ndim)
    yield "Only the shape is wrong.", lambda yours, right: same(yours.ravel(), right.ravel())
    for order in permutations(axes):
        yield f"Yours is right after .transpose{order}.", after(partial(np.transpose, axes=order))
    for axis in axes:
        yield f"Yours is backwards along axis {axis}.", after(partial(np.flip, axis=axis))
        yield f"Yours still needs a sum over axis {axis}.", after(partial(np.sum, axis=axis))
    yield "Yours still needs a sum over all its entries.", after(np.sum)
    yield (
        "Those are the right numbers in the wrong order.",
        lambda yours, right: same(np.sort(yours, axis=None), np.sort(right, axis=None)),
    )


def _one_number(trials: list[Trial], shown: Trial) -> str:
    """One number, which may depend on the sizes, takes each expected result to the answer's."""
    measures: dict[str, Measure] = {
        "the expected times {}": _ratio,
        "the expected plus {}": np.subtract,
        "{} minus the expected": np.add,
    }
    for words, measure in measures.items():
        if not all(_is_constant(measure(trial.yours, trial.expected)) for trial in trials):
            continue
        numbers = np.array([np.nanmean(measure(trial.yours, trial.expected)) for trial in trials])
        number = f"{np.nanmean(measure(shown.yours, shown.expected)):.4g}"
        if _is_constant(numbers):
            return f"Yours is always {words.format(number)}."
        for name, values in _formulas(trials):
            if np.all(close(numbers, values) | np.isnan(numbers)):
                return f"Yours is always {words.format(name)}."
        if shown.expected.size > 2:  # or it would be no news
            return f"Yours is {words.format(number)} here. The number changes with the arguments."
    return ""


def _formulas(trials: list[Trial]) -> Iterator[tuple[str, Array]]:
    """Simple formulas in the arguments' sizes, and their value in each trial."""
    sizes = {}
    for name, first in trials[0].arguments.items():
        values = [trial.arguments[name] for trial in trials]
        if isinstance(first, int | float):
            sizes[name] = np.array(values, float)
        elif isinstance(first, np.ndarray):
            for axis, size in enumerate(np.array([value.shape for value in values]).T):
                sizes[f"{name}.shape[{axis}]"] = size
            sizes[f"{name}.size"] = np.array([value.size for value in values])
    for name, x in sizes.items():
        forms = {name: x, f"sqrt({name})": x**0.5, f"(1 - {name})": 1 - x}
        for form, y in forms.items():
            yield from {form: y, f"1 / {form}": 1 / y, f"-{form}": -y, f"2 * {form}": 2 * y}.items()


def _by_line(trials: list[Trial], shown: Trial) -> str:
    """Each row, or each column, is off by a number of its own."""
    shape = shown.expected.shape
    if len(shape) != 2 or 1 in shape or close(shown.yours, shown.expected).any():
        return ""
    measures: dict[str, Measure] = {"times": _ratio, "plus": np.subtract}
    for axis, line in [(1, "row"), (0, "column")]:
        for words, measure in measures.items():
            if all(_is_constant(measure(yours, right), axis) for _, yours, right in trials):
                return f"Each {line} of yours is the expected {line} {words} a number of its own."
    return ""


def _ratio(yours: Array, expected: Array) -> Array:
    """NaN where both are zero, since any factor would do there."""
    return np.where(close(yours, 0) & close(expected, 0), np.nan, yours / expected)


def _is_constant(numbers: Array, axis: int | None = None) -> bool:
    mean = np.nanmean(numbers, axis, keepdims=True)
    return bool(np.all((close(numbers, mean) & np.isfinite(mean)) | np.isnan(numbers)))
