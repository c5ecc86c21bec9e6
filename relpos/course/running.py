"""Run an answer, and watch what it calls and which variables it sets."""

import sys
import traceback
from copy import deepcopy
from dataclasses import dataclass, field
from inspect import signature
from types import FrameType
from typing import Any

import numpy as np

from ..diagnosis.run_function import Function, describe_error


@dataclass
class Run:
    given: dict[str, Any]
    result: Any = None
    failure: str = ""  # why there is no result
    variables: dict[str, Any] = field(default_factory=dict)  # as the answer left them
    passed: dict[str, Any] = field(default_factory=dict)  # what it gave to functions of relpos


@dataclass
class Answer:
    function: Function
    library_calls: set[str] = field(default_factory=set)  # the functions of relpos that it ran

    def run(self, given: dict[str, Any]) -> Run:
        """Call it on copies of the arguments. Raise NotImplementedError if it is not written."""
        name, run = self.function.__name__, Run(given)
        try:
            signature(self.function).bind(*given.values())
        except TypeError:
            return Run(given, failure=f"The check calls it as {name}({', '.join(given)}).")

        notebook = getattr(self.function, "__globals__", None)

        def watch(frame: FrameType, event: str, _: object) -> None:
            is_comprehension = "<" in frame.f_code.co_name
            if event == "return" and frame.f_globals is notebook and not is_comprehension:
                run.variables |= frame.f_locals  # a helper's too
            elif event == "call" and frame.f_globals.get("__name__", "").startswith("relpos."):
                self.library_calls.add(frame.f_code.co_name)
                if frame.f_back and frame.f_back.f_globals is notebook:
                    run.passed |= frame.f_locals

        arguments, profiler = deepcopy(given).values(), sys.getprofile()
        try:
            sys.setprofile(watch)
            run.result = self.function(*arguments)
        except Exception as error:
            run.failure = _failure(error, name)
        finally:
            sys.setprofile(profiler)
        if run.result is ...:
            raise NotImplementedError
        if run.result is None and not run.failure:
            run.failure = "It returned nothing. Is a return missing?"
        return run


def _failure(error: Exception, name: str) -> str:
    if isinstance(error, NameError):
        advice = "Check the spelling, and define it. If an earlier cell does, that must run first."
        if hasattr(np, str(error.name)):
            advice = f"Python has no {error.name} of its own. NumPy has np.{error.name}."
        return f"It {describe_error(error)}\n{advice}"
    if not isinstance(error, NotImplementedError):
        return f"It {describe_error(error)}"
    raiser = traceback.extract_tb(error.__traceback__)[-1].name
    if raiser == name:
        raise error
    return f"It calls {raiser}, which is not written yet."
