"""Find what an answer has kept from the notebook by mistake: a variable, or the `raise` line."""

import ast
import builtins
import dis
from collections.abc import Iterator
from inspect import getsource
from textwrap import dedent
from types import CodeType, FunctionType

import numpy as np

from ..diagnosis.run_function import Function


def advice_on_raise(function: Function) -> str:
    """Point to the `raise` line, if an answer has been written around it."""
    try:
        definition = ast.parse(dedent(getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):  # Python did not keep its source
        return ""
    kinds = {type(statement) for statement in getattr(definition, "body", [])}
    if ast.Raise in kinds and kinds - {ast.Raise, ast.Expr}:  # a docstring is an Expr
        return "The line `raise NotImplementedError` stops your answer. Delete that line."
    return ""


def advice_on_variables(function: Function) -> list[str]:
    """Name what `function` takes from outside itself, if that is missing or is a number."""
    if not isinstance(function, FunctionType):
        return []
    notebook, names = function.__globals__, sorted(_outside_names(function, seen=set()))
    missing = [name for name in names if name not in notebook and not hasattr(builtins, name)]
    leftover = [
        name
        for name in names
        if isinstance(notebook.get(name), int | float | np.number | np.ndarray)
        and not name.isupper()  # a constant, which is meant
    ]
    advice = []
    if missing:
        advice.append(
            f"Not defined: {', '.join(missing)}. Check the spelling. "
            "If it comes from an earlier cell, run that cell first."
        )
    if leftover:
        advice.append(
            f"Taken from the notebook, not from your arguments: {', '.join(leftover)}. "
            "The check tries other sizes and numbers, so work from the arguments alone."
        )
    return advice


def _outside_names(function: FunctionType, seen: set[FunctionType]) -> set[str]:
    """The global names in `function`, and in the notebook's functions that it calls."""
    seen.add(function)
    names = set(_global_names(function.__code__))
    for helper in [value for name, value in function.__globals__.items() if name in names]:
        if getattr(helper, "__globals__", None) is function.__globals__ and helper not in seen:
            names |= _outside_names(helper, seen)
    return names


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a comprehension, or an inner function
            yield from _global_names(constant)
