"""Run an answer on an exercise's cases, and say what is wrong with it: "" if nothing is."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import combinations, compress, permutations
from typing import Any, Literal

import numpy as np

from ..arguments import Array
from ..diagnosis.run_function import Function, describe_error
from .differences import Trial, close, rule, same, where

Case = Sequence[Any]
Answers = tuple[Any, dict[str, Any]]  # the right result, and the result that earns each hint
Exercise = Callable[[Function], str]  # takes an answer, and returns what is wrong with it
MOST_SHOWN = 36  # entries of an array


@dataclass(frozen=True, repr=False)
class Feedback:
    """True if the answer is correct. Print it to see why not."""

    mark: Literal["correct", "wrong", "not written", "uses relpos"]
    verdict: str
    finding: str = ""

    @property
    def ok(self) -> bool:
        return self.mark == "correct"

    @property
    def text(self) -> str:
        return _lines(self.verdict, self.finding)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text


def draw(*shapes: tuple[int, ...]) -> list[Array]:
    """An array of short random numbers for each shape, the same on every call."""
    rng = np.random.default_rng([size for shape in shapes for size in shape])
    return [rng.normal(size=shape).round(1) + 0.0 for shape in shapes]


def one_answer(*cases: Case, indices: bool = False) -> Callable[[Function], Exercise]:
    """Make an exercise from a function that gives the `Answers`. `indices` must be integers."""
    return lambda answers: partial(compare, cases, answers, indices=indices)


def many_answers(*cases: Case) -> Callable[[Function], Exercise]:
    """Make an exercise from ``fault(result, *case)``, which says what is wrong with a result."""
    return lambda fault: partial(judge, cases, fault)


def judge(cases: Sequence[Case], fault: Callable[..., str], yours: Function) -> str:
    names = list(signature(fault).parameters)[1:]
    for case in cases:
        given = dict(zip(names, case, strict=True))
        result, failure = _call(yours, given)
        if problem := failure or fault(result, *case):
            return _lines(problem, *_shown(given, 0 if failure else MOST_SHOWN))
    return ""


def compare(
    cases: Sequence[Case], answers: Function, yours: Function, indices: bool = False
) -> str:
    givens = [dict(zip(signature(answers).parameters, case, strict=True)) for case in cases]
    results, failures = zip(*(_call(yours, given) for given in givens), strict=True)
    rights, slips = zip(*(answers(*case) for case in cases), strict=True)
    for given, result, failure, right in zip(givens, results, failures, rights, strict=True):
        if problem := failure or _wrong_kind(result, right, indices):
            return _lines(problem, *_shown(given, 0))
    passed = list(map(_matches, results, rights))
    if all(passed):
        return ""

    at = passed.index(False)  # the case to show
    given, found, due = givens[at], _parts(results[at], rights[at]), _parts(rights[at], rights[at])
    part = list(map(same, found, due)).index(False)
    trials = [
        Trial(given, 1.0 * _parts(result, right)[part], 1.0 * _parts(right, right)[part])
        for given, result, right in zip(givens, results, rights, strict=True)
    ]
    # A slip can match one case by chance, so it must match them all.
    hints = [h for h in slips[0] if all(map(_matches, results, [slip[h] for slip in slips]))]
    explained = f"Hint: {hints[0]}" if hints else rule(trials, trials[at])
    misuses = _misuses(yours, lambda *case: answers(*case)[0], givens, part)
    return _lines(
        f"In result {part + 1} of {len(due)}:" if len(due) > 1 else "",
        wrong_form(found[part], due[part]),
        explained or _lines(next(misuses, ""), where(trials[at].yours, trials[at].expected)),
        *_shown(given),
        _show("yours:    ", found[part]),
        _show("expected: ", due[part]),
        *(f"It passes another case: {_in_brief(other)}." for other in compress(givens, passed)),
    )


def wrong_form(result: Any, like: Any) -> str:
    """Say how `result` is not finite, or differs from `like` in type or shape."""
    if problem := _wrong_kind(result, like):
        return problem
    for found, due in zip(_parts(result, like), _parts(like, like), strict=True):
        if found.shape != due.shape:
            return f"It returned {_describe(found)} where {_describe(due)} is expected."
        if not np.isfinite(found).all():
            return "Yours holds NaN or infinity. Look for an overflow, or a division by zero."
    return ""


def _call(yours: Function, given: dict[str, Any]) -> tuple[Any, str]:
    """Return the result, and what went wrong if there is none."""
    try:
        signature(yours).bind(*given.values())
    except TypeError:
        return None, f"The check calls it as {yours.__name__}({', '.join(given)})."
    try:
        result = yours(*deepcopy(given).values())
    except Exception as error:
        raiser = traceback.extract_tb(error.__traceback__)[-1].name
        if isinstance(error, NotImplementedError) and raiser == yours.__name__:
            raise
        if isinstance(error, NotImplementedError) and not error.args:
            return None, f"It calls {raiser}, which is not written yet."
        return None, f"It {describe_error(error)}"
    if result is ...:
        raise NotImplementedError
    return result, "It returned nothing. Is a return missing?" if result is None else ""


def _misuses(
    yours: Function, right: Function, givens: list[dict[str, Any]], part: int
) -> Iterator[str]:
    """Facts about how the answer uses its arguments, from calling it again with others."""
    first = givens[0]
    arrays = {name: value for name, value in first.items() if isinstance(value, np.ndarray)}
    with suppress(Exception):
        yours(*(used := deepcopy(first)).values())
    for name in [name for name in arrays if not np.array_equal(used[name], first[name])]:
        yield f"It writes into its argument {name}, so later lines read the changed numbers."

    for mix_ups in zip(*map(_mix_ups, givens), strict=True):
        results = (_call(yours, undone)[0] for _, undone in mix_ups)
        if all(map(_matches, results, (right(*given.values()) for given in givens))):
            yield mix_ups[0][0]

    def moved(function: Function, given: dict[str, Any], name: str, value: Any) -> list[int] | None:
        """The rows of the result that follow the argument. None if it cannot take that value."""
        with suppress(Exception):
            like = right(*given.values())
            before, after = (_call(function, given | change)[0] for change in ({}, {name: value}))
            differs = ~close(_parts(before, like)[part], _parts(after, like)[part])
            return sorted(set(np.atleast_2d(differs).nonzero()[0].tolist()))
        return None

    for name in first:
        changes = [
            (given, name, np.roll(given[name], 1) if name in arrays else other[name])
            for given, other in permutations(givens, 2)
        ]
        if all(moved(yours, *c) == [] for c in changes) and any(moved(right, *c) for c in changes):
            yield f"The result should depend on {name}, but changing that does not change yours."
    for name, array in arrays.items():
        for row in (0, len(array) - 1):
            (value := array.copy())[row] = np.roll(array[row], 1)
            found, due = moved(yours, first, name, value), moved(right, first, name, value)
            if found and due and found != due:
                yield (
                    f"Row {row} of {name} should affect rows {due} of the result, not {found}.\n"
                    "Look at each index, loop and mask, and at each sum's axis and keepdims."
                )
    for name in list(arrays)[1:]:  # without its main input, nearly any answer is right
        zeroed = [given | {name: np.zeros_like(given[name])} for given in givens]
        dues = [right(*given.values()) for given in zeroed]
        telling = np.abs(_parts(dues[0], dues[0])[part]).max() > 0  # neither zeros nor NaN
        if telling and all(map(_matches, (_call(yours, given)[0] for given in zeroed), dues)):
            yield f"It is right when {name} is all zeros, so look at where {name} is used."


def _mix_ups(given: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Ways to misread the arguments, each with the arguments that would make up for it."""
    for a, b in combinations(given, 2):
        yield f"It uses {a} for {b}, and {b} for {a}.", given | {a: given[b], b: given[a]}
    for name, x in given.items():
        if isinstance(x, int | np.ndarray):
            for used, undone in [(" + 1", x - 1), (" - 1", x + 1), (".T", np.transpose(x))]:
                yield f"It acts as if {name} were {name}{used}.", given | {name: undone}


def _wrong_kind(result: Any, like: Any, indices: bool = False) -> str:
    """Say why `result` cannot be compared with `like`, whatever its numbers and its shape."""
    if isinstance(like, tuple):
        is_sequence = isinstance(result, tuple | list) or getattr(result, "ndim", 0) > 0
        if not is_sequence or len(result) != len(like):
            return f"It should return {len(like)} things, but returned {_describe(result)}."
        problems = (_wrong_kind(*pair, indices) for pair in zip(result, like, strict=True))
        return next(filter(None, problems), "")
    array, due = as_numbers(result), np.asarray(like)
    if array is None:
        return f"It returned {_describe(result)} where {_describe(due)} is expected."
    if np.iscomplexobj(array):
        return "It returned complex numbers where real ones are expected."
    if due.dtype == bool and array.dtype != bool:
        return f"It should hold booleans, but holds {array.dtype}."
    if indices and array.dtype.kind not in "iu":
        return f"An index must be an integer, not {array.dtype}."
    return ""


def _parts(result: Any, like: Any) -> list[Array]:
    """A result as a list of arrays: one, unless `like` is a tuple."""
    return [np.asarray(part) for part in (result if isinstance(like, tuple) else [result])]


def _matches(result: Any, like: Any) -> bool:
    is_like = not _wrong_kind(result, like)
    return is_like and all(map(same, _parts(result, like), _parts(like, like)))


def as_numbers(result: Any) -> Array | None:
    """`result` as an array, if it is a number or a regular array of them."""
    try:
        array = np.asarray(result)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biufc" else None


def _in_brief(given: dict[str, Any]) -> str:
    plain = [f"{name} = {x!r}" for name, x in given.items() if isinstance(x, int | float | str)]
    return ", ".join(plain or [f"{name} of shape {x.shape}" for name, x in given.items()])


def _shown(given: dict[str, Any], most: int = MOST_SHOWN) -> list[str]:
    return [_show(f"with {name} = ", value, most) for name, value in given.items()]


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


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
