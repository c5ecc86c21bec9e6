"""Read an answer's code: for what is left over, and for the lines that lead to a value."""

import ast
from collections.abc import Iterator, Sequence
from inspect import getsourcelines, signature
from textwrap import dedent

import numpy as np

from ..diagnosis.run_function import Function

MOST_QUOTED = 4  # lines; any more would not narrow the search


def advice_on_raise(function: Function) -> str:
    kinds = {type(statement) for statement in _body(function)}
    if ast.Raise in kinds and kinds - {ast.Raise, ast.Expr}:  # a docstring is an Expr
        return "The line `raise NotImplementedError` stops your answer. Delete that line."
    return ""


def advice_on_code(function: Function) -> Iterator[str]:
    """What is read from the notebook, what is never read, and what is wrongly in a loop."""
    body = _body(function)
    nodes = [node for statement in body for node in ast.walk(statement)]
    read = _names(ast.Load, *body)
    own = _names(ast.Store, *body) | {node.arg for node in nodes if isinstance(node, ast.arg)}
    arguments, notebook = signature(function).parameters, getattr(function, "__globals__", {})
    for name in sorted(read.difference(own, arguments)):
        if isinstance(notebook.get(name), int | float | np.number | np.ndarray):
            yield f"It reads the notebook's `{name}`, which does not change with the arguments."
    if read and (unused := [name for name in arguments if name not in read]):
        yield f"It never uses: {', '.join(unused)}."
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name not in read:
                yield f"Line {node.lineno} works out `{name}`, but nothing uses it."
            case ast.For():
                yield from _advice_on_loop(node)


def _advice_on_loop(loop: ast.For) -> Iterator[str]:
    *before, last = loop.body
    counters = _names(ast.Store, loop.target)
    varying = counters | _names(ast.Store, *before)
    if isinstance(last, ast.AugAssign | ast.Return) and not _names(ast.Load, last) & varying:
        yield f"Line {last.lineno} is in the loop of line {loop.lineno}. Is it indented too far?"
    if isinstance(last, ast.Assign) and _names(ast.Store, last) & counters:
        yield f"Line {last.lineno} only sets the loop's own variable, so its result is lost."


def suspect_lines(function: Function, right: set[str], wrong: str = "") -> str:
    """Quote the lines that lead to the `wrong` variable, or the result, and to no `right` one."""
    nodes = [node for statement in _body(function) for node in ast.walk(statement)]
    simple = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)
    lines = sorted((node for node in nodes if isinstance(node, simple)), key=lambda x: x.lineno)
    innocent = _leading_to(right, lines)
    leading = _leading_to({wrong}, lines) or _leading_to({"return"}, lines)
    suspects = [line for line in leading if line not in innocent]
    if not 0 < len(suspects) <= MOST_QUOTED or suspects == lines:
        return ""
    quoted = "".join(f"\n  line {line.lineno}: {ast.unparse(line)}" for line in suspects)
    return f"Look at:{quoted}"


def _leading_to(names: set[str], lines: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The lines that set these variables, and those that set what they read."""
    found: list[ast.stmt] = []
    for line in reversed(lines):
        if _changed_by(line) & names:
            found.insert(0, line)
            names = names | _names(ast.Load, line)
    return found


def _changed_by(line: ast.stmt) -> set[str]:
    match line:
        case ast.Return():
            return {"return"}
        case ast.Assign(targets=[ast.Subscript(value=array)]):
            return _names(ast.Load, array)
        case ast.AugAssign(target=ast.Subscript(value=array)):
            return _names(ast.Load, array)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner), args=[first, *_])):
            # Either np.add.at(array, ...) or items.append(...).
            return _names(ast.Load, owner if isinstance(owner, ast.Name) else first)
    return _names(ast.Store, line)


def _names(context: type[ast.expr_context], *trees: ast.AST) -> set[str]:
    names = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, context)}


def _body(function: Function) -> list[ast.stmt]:
    """Its statements, with the line numbers of its cell."""
    try:
        source, first_line = getsourcelines(function)
        tree = ast.increment_lineno(ast.parse(dedent("".join(source))), first_line - 1)
    except (OSError, TypeError, SyntaxError):  # Python did not keep its source
        return []
    return getattr(tree.body[0], "body", [])
