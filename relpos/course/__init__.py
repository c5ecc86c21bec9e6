"""The checks behind the course's exercises. The files beside this one give the answers away."""

import warnings
from difflib import get_close_matches
from functools import partial

from ..diagnosis.run_function import Function
from . import electives, equations, models
from .feedback import Feedback
from .variables import advice_on_variables

__all__ = ["check"]

CHECKS = {  # in the order of the course
    name: exercise
    for notebooks in (equations, models, electives)
    for name, exercise in vars(notebooks).items()
    if isinstance(exercise, partial)
}


def check(function: Function) -> Feedback:
    """Mark an exercise, which is known by its function's name.

    The result is true if the answer is right. Print it to see what is wrong.

    Examples
    --------
    >>> def row_of(i, j, k):
    ...     return max(-k, min(k, i - j)) + k
    >>> check(row_of)  # doctest: +ELLIPSIS
    row_of: not right yet
    Hint: That uses i - j. The offset is the key's position minus the query's.
    ...
    """
    if not callable(function):
        advice = "write check(name), with no brackets after the name"
        return Feedback(False, f"check needs the function itself, not its result: {advice}")
    name = getattr(function, "__name__", type(function).__name__)
    if name not in CHECKS:
        near = "".join(f" Did you mean {near}?" for near in get_close_matches(name, CHECKS, n=1))
        advice = "Write yours with def, and keep the name that it was given."
        return Feedback(False, f"No exercise is called {name}. {advice}{near}")
    try:
        with warnings.catch_warnings(action="ignore"):  # an overflow shows in the result
            problem = CHECKS[name](function)
    except NotImplementedError:
        return Feedback(False, f"{name}: not written yet", written=False)
    if not problem:
        return Feedback(True, f"{name}: correct")
    lines = [f"{name}: not right yet", problem, *advice_on_variables(function)]
    return Feedback(False, "\n".join(lines))
