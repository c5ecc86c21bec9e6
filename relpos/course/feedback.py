"""Try an answer on an exercise's cases, and say what is wrong with it: "" if nothing is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import permutations
from typing import Any, Literal

import numpy as np

from ..arguments import Array
from ..diagnosis.run_function import Function
from .findings import hint, right_steps, wrong_result, wrong_step
from .results import lines, matches, show_all, wrong_kind
from .running import Answer

Case = Sequence[Any]
Exercise = Callable[[Answer], str]


@dataclass(frozen=True, repr=False)
class Feedback:
    """True if the answer is correct. Print it to see why not."""

    mark: Literal["correct", "wrong", "not written", "uses relpos"]
    verdict: str
    finding: str = ""

    @property
    def text(self) -> str:
        return lines(self.verdict, self.finding)

    def __bool__(self) -> bool:
        return self.mark == "correct"

    def __repr__(self) -> str:
        return self.text


def draw(*shapes: tuple[int, ...]) -> list[Array]:
    """An array of short random numbers for each shape, the same on every call."""
    rng = np.random.default_rng([size for shape in shapes for size in shape])
    return [rng.normal(size=shape).round(1) + 0.0 for shape in shapes]  # + 0.0 turns -0 into 0


def one_answer(*cases: Case, indices: bool = False) -> Callable[[Function], Exercise]:
    """Make an exercise from a function that gives what is `Expected`. `indices` are integers."""
    return lambda expect: partial(compare, cases, expect, indices=indices)


def many_answers(*cases: Case) -> Callable[[Function], Exercise]:
    """Make an exercise from ``fault(result, *case)``, which says what is wrong with a result."""
    return lambda fault: partial(judge, cases, fault)


def judge(cases: Sequence[Case], fault: Callable[..., str], answer: Answer) -> str:
    names = list(signature(fault).parameters)[1:]
    for case in cases:
        run = answer.run(dict(zip(names, case, strict=True)))
        if problem := run.failure or fault(run.result, *case):
            return lines(problem, show_all(run.given))
    return ""


def compare(
    cases: Sequence[Case],
    expect: Function,
    answer: Answer,
    indices: bool = False,
    diagnosis: str = "",
) -> str:
    """A `diagnosis` of the answer is given if no step is to blame, and even if each case passes."""
    function, names = answer.function, signature(expect).parameters
    tries = [(answer.run(dict(zip(names, case, strict=True))), expect(*case)) for case in cases]
    for run, due in tries:
        if run.failure:
            step = wrong_step(function, [(run, due)]) or right_steps(function, [(run, due)])
            return lines(run.failure, step, due.reminder, show_all(run.variables, most=0))
        if problem := wrong_kind(run.result, due.result, indices):
            return problem

    tries.sort(key=lambda pair: matches(pair[0].result, pair[1].result))  # the failures first
    run, due = tries[0]
    if matches(run.result, due.result):
        return diagnosis
    orders = permutations(due.result) if isinstance(due.result, tuple) else []
    if any(matches(run.result, order) for order in orders):
        return "Each result is right, but they are returned in the wrong order."
    rest = lines(right_steps(function, tries), diagnosis or wrong_result(tries))
    return lines(hint(tries), wrong_step(function, tries) or rest)
