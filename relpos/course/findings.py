"""Lead from a wrong result to its line: by a known slip, or by the step that fails."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arguments import Array
from .differences import Trial, rule, same, where
from .results import as_numbers, lines, matches, parts, show, show_all, wrong_form, wrong_kind
from .running import Run


@dataclass
class Expected:
    """What an exercise knows about one case."""

    result: Any
    slips: dict[str, Any] = field(default_factory=dict)  # a hint, and the result that earns it
    steps: dict[str, Array] = field(default_factory=dict)  # variables on the way, in order
    reminder: str = ""  # for an answer that raises an error


Tries = list[tuple[Run, Expected]]  # one for each case. The first is wrong, and is the one shown


def hint(tries: Tries) -> str:
    """A slip can match one case by chance, so it must match them all."""
    for words in tries[0][1].slips:
        if all(matches(run.result, due.slips[words]) for run, due in tries):
            return f"Hint: {words}"
    return ""


def step_by_step(run: Run, due: Expected) -> dict[str, str]:
    """A step is right if any variable holds it, and wrong only if one has its name and does not."""
    arrays = [np.squeeze(x) for x in map(as_numbers, run.variables.values()) if x is not None]
    verdicts = {}
    for step, right in due.steps.items():
        if any(same(array, right.squeeze()) for array in arrays):
            verdicts[step] = "right"
        else:
            verdicts[step] = "WRONG" if step in run.variables else "not found in a variable"
    return verdicts


def wrong_step(tries: Tries) -> str:
    """Show the first wrong step."""
    wrong = [step for step, verdict in step_by_step(*tries[0]).items() if verdict == "WRONG"]
    if not wrong:
        return ""
    values = [(run.given, run.variables.get(wrong[0]), due.steps[wrong[0]]) for run, due in tries]
    return lines(f"Look at your {wrong[0]}.", _difference(values))


def wrong_result(tries: Tries) -> str:
    """Show the first wrong part of the result."""
    found = [parts(run.result, due.result) for run, due in tries]
    right = [parts(due.result, due.result) for _, due in tries]
    part = list(map(same, found[0], right[0])).index(False)
    values = [(run.given, found[at][part], right[at][part]) for at, (run, _) in enumerate(tries)]
    which = f"Look at result {part + 1} of {len(right[0])}." if len(right[0]) > 1 else ""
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
