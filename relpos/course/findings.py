"""Lead from a wrong result to its line: by a known slip, or by the step that fails."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arguments import Array
from ..diagnosis.run_function import Function
from .differences import Trial, rule, same, where
from .reading import suspect_lines
from .results import as_numbers, lines, matches, parts, show, show_all, wrong_form, wrong_kind
from .running import Run


@dataclass
class Expected:
    """What an exercise knows about one case."""

    result: Any
    slips: dict[str, Any] = field(default_factory=dict)  # a hint, and the result that earns it
    steps: dict[str, Array] = field(default_factory=dict)  # variables on the way, in order
    reminder: str = ""  # for an answer that raises an error
    optional: list[Array] = field(default_factory=list)  # other values that it may meet on the way


Tries = list[tuple[Run, Expected]]  # one for each case. The first is wrong, and is the one shown


def hint(tries: Tries) -> str:
    """A slip can match one case by chance, so it must match them all."""
    for words in tries[0][1].slips:
        if all(matches(run.result, due.slips[words]) for run, due in tries):
            return f"Hint: {words}"
    return ""


def wrong_step(function: Function, tries: Tries) -> str:
    """Show the first step that a variable is named after, and does not hold."""
    run, due = tries[0]
    for step, right in due.steps.items():
        if step in _named(run) and not _holding(run, right):
            values = [(run.given, _named(run).get(step), due.steps[step]) for run, due in tries]
            quoted = suspect_lines(function, _right_variables(tries), step)
            return lines(f"Your `{step}` is wrong.", quoted, _difference(values))
    return ""


def right_steps(function: Function, tries: Tries) -> str:
    """Say which steps are right under any name, and which lines that leaves."""
    run, due = tries[0]
    right = _right_variables(tries)
    steps = list(due.steps)
    found = [step for step in steps if _holding(run, due.steps[step])]
    later = steps[steps.index(found[-1]) + 1 :] if found else steps
    suspect, doubt = "", ""
    if empty := [name for name, array in _arrays(run).items() if not array.size]:
        suspect, doubt = empty[0], f"`{empty[0]}` is empty."
    elif later:
        step = later[0]
        suspect = _nearest(run, due.steps[step], right)
        doubt = f"The step {step} is wrong, or is in no variable."
        if suspect:
            doubt += f" Is `{suspect}` meant to hold it?"
    praise = f"These steps are right: {', '.join(found)}." if found else ""
    return lines(praise, doubt, suspect_lines(function, right, suspect))


def _nearest(run: Run, step: Array, right: set[str]) -> str:
    """The first variable that has the step's shape and comes close is probably a try at it."""
    for name, array in _arrays(run).items():
        is_new = name in run.variables.keys() - right - run.given.keys()
        if is_new and array.shape == step.squeeze().shape:
            cosine = array.ravel() @ step.ravel() / np.linalg.norm(array) / np.linalg.norm(step)
            if abs(cosine) > 0.7:
                return name
    return ""


def _right_variables(tries: Tries) -> set[str]:
    """Those that hold a step in every case."""
    names = set(tries[0][0].variables)
    for run, due in tries:
        on_the_way = [*due.steps.values(), *due.optional]
        names &= {name for right in on_the_way for name in _holding(run, right)}
    return names


def _holding(run: Run, right: Array) -> list[str]:
    return [name for name, array in _arrays(run).items() if same(array, np.squeeze(right))]


def _named(run: Run) -> dict[str, Any]:
    """A step with no variable still has a name, if it was passed to a function of relpos."""
    return run.passed | run.variables


def _arrays(run: Run) -> dict[str, Array]:
    arrays = {name: as_numbers(value) for name, value in _named(run).items()}
    return {name: array.squeeze() for name, array in arrays.items() if array is not None}


def wrong_result(tries: Tries) -> str:
    """Show the first wrong part of the result."""
    found = [parts(run.result, due.result) for run, due in tries]
    right = [parts(due.result, due.result) for _, due in tries]
    part = list(map(same, found[0], right[0])).index(False)
    values = [(run.given, found[at][part], right[at][part]) for at, (run, _) in enumerate(tries)]
    count = len(right[0])
    which = f"Result {part + 1} of {count} is wrong." if count > 1 else "The result is wrong."
    return lines(which, _difference(values), show_all(tries[0][0].given))


def _difference(values: list[tuple[dict[str, Any], Any, Array]]) -> str:
    """From the arguments, the answer's value and the right one, in each case."""
    _, yours, right = values[0]
    if any(wrong_kind(found, due) for _, found, due in values):
        return wrong_kind(yours, right)
    trials = [Trial(given, 1.0 * np.asarray(found), 1.0 * due) for given, found, due in values]
    how = lines(
        wrong_form(yours, right), rule(trials) or where(trials[0].yours, trials[0].expected)
    )
    return lines(how, show("yours:    ", yours), show("expected: ", right))
