"""Read an answer's code for what is left over: a variable, an argument or the `raise` line."""

import ast
from collections.abc import Iterator
from inspect import getsource, signature
from textwrap import dedent

import numpy as np

from ..diagnosis.run_function import Function


def advice_on_raise(function: Function) -> str:
    kinds = {type(statement) for statement in _statements(function)}
    if ast.Raise in kinds and kinds - {ast.Raise, ast.Expr}:  # a docstring is an Expr
        return "The line `raise NotImplementedError` stops your answer. Delete that line."
    return ""


def advice_on_names(function: Function) -> Iterator[str]:
    """Name the notebook's numbers that the answer reads, and the arguments that it does not."""
    nodes = [node for statement in _statements(function) for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}  # of an inner function
    arguments, notebook = signature(function).parameters, getattr(function, "__globals__", {})
    for name in sorted(read.difference(own, arguments)):
        is_number = isinstance(notebook.get(name), int | float | np.number | np.ndarray)
        if is_number and not name.isupper():  # a constant is meant
            yield f"It reads the notebook's `{name}`. Work that out from the arguments instead."
    if read and (unused := [name for name in arguments if name not in read]):
        yield f"It never uses: {', '.join(unused)}."


def _statements(function: Function) -> list[ast.stmt]:
    try:
        definition = ast.parse(dedent(getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):  # Python did not keep its source
        return []
    return getattr(definition, "body", [])
