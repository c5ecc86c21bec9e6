"""Check an answer in the page, after running what stands above it in its lesson."""

import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from copy import deepcopy
from io import StringIO
from typing import Any, NamedTuple

from page import remember_source, send

from relpos.course import check

Step = dict[str, str]  # its code, and its name if it is an exercise


class State(NamedTuple):
    """What a step left behind."""

    step: Step
    variables: dict[str, Any]
    error: str


notebook: dict[str, Any] = {}  # always this dict, since the lesson's functions hold on to it
history: list[State] = []


def mark(above: list[Step], answer: Step) -> dict[str, str]:
    """Run the answer as in a fresh notebook, and return its mark and the feedback."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        failed = run_in_order(above)
    name = answer["name"]
    notebook.pop(name, None)
    error = run(answer)
    if name in notebook:
        feedback = check(notebook[name])
        result, lines = feedback.mark, [feedback.text, error]
    else:
        advice = f"Nothing here is called {name}. Keep the name that the function was given."
        result, lines = "wrong", [f"{name}: not right yet", error or advice]
    if result == "wrong":
        lines += [f"Your answer to {other}, above, ends in an error." for other in failed]
    return {"mark": result, "text": "\n".join(filter(None, lines))}


def run_in_order(steps: list[Step]) -> list[str]:
    """Bring the notebook to the end of `steps`. Only what has changed since last time is run."""
    same = 0
    while same < min(len(steps), len(history)) and history[same].step == steps[same]:
        same += 1
    del history[same:]
    notebook.clear()
    notebook.update(copied(history[-1].variables) if history else {"__name__": "__main__"})
    notebook["check"] = check
    for step in steps[same:]:
        error = run(step)
        history.append(State(step, copied(notebook), error))
    return [state.step["name"] for state in history if state.error and state.step["name"]]


def run(step: Step) -> str:
    """Run a step in the notebook, and return its traceback if it fails."""
    send(step["name"])  # so that the page knows which answer never ends
    file = (
        f"your answer to {step['name']}"
        if step["name"]
        else f"the lesson's cell {len(history) + 1}"
    )
    remember_source(step["code"], file)
    try:
        exec(compile(step["code"], file, "exec"), notebook)
    except BaseException as error:
        without_this_frame = error.__traceback__ and error.__traceback__.tb_next
        return "".join(traceback.format_exception(None, error, without_this_frame)).strip()
    return ""


def copied(variables: dict[str, Any]) -> dict[str, Any]:
    """So that an answer which writes into the lesson's arrays cannot spoil the next try."""
    copies = dict(variables)
    shared: dict[int, Any] = {}  # two names for one array stay so
    for name, value in variables.items():
        if not name.startswith("__"):
            with suppress(Exception):  # a module, for example, cannot be copied
                copies[name] = deepcopy(value, shared)
    return copies
