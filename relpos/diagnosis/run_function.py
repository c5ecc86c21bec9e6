"""Run someone else's function on a probe, and record whatever happens."""

import dis
import io
import os
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np

from ..arguments import Array
from ..gradient_check import by_name, dense
from .choose_inputs import GRADIENTS, NAMES, Probe

Function = Callable[..., Any]
TOLERANCE = 3e-5  # float32 arithmetic passes; an error of 0.01% does not
NOT_WRITTEN = "not written yet"
HOW_IT_IS_CALLED = """cannot be called with the arguments that the check gives
they are query, key, value, a_k and a_v (k is len(a_k) // 2), then d_out for gradients or heads \
for a layer
a module that takes x and projects it needs the adapter in docs/porting.md#checking-a-module"""
LIBRARIES = (
    f"{Path(__file__).parents[1]}{os.sep}",  # this package
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    "<frozen",
)

# Two outcomes with a problem match if it is of the same kind, whatever its message.
Kind = Enum("Kind", "FINE NOT_FINITE WRONG_SHAPE OFF_THE_TABLE REFUSED RAISED BROKEN")


@dataclass(frozen=True)
class Outcome:
    """What a function did with one probe."""

    kind: Kind
    problem: str = ""
    arrays: tuple[Array, ...] = ()  # empty unless they have the right shapes
    changed: tuple[str, ...] = ()  # the arguments that it wrote to
    tolerance: float = TOLERANCE
    ignored: Array | bool = False  # in a model's outcome, the entries that may hold anything

    def wrong_entries(self, expected: "Outcome") -> list[Array]:
        tolerance = max(self.tolerance, expected.tolerance)
        return [
            ~((np.abs(a - b) <= tolerance * max(1, np.abs(b).max())) | expected.ignored)
            for a, b in zip(self.arrays, expected.arrays, strict=True)
        ]

    def matches(self, expected: "Outcome") -> bool:
        if expected.kind == Kind.OFF_THE_TABLE:  # each library fails in its own way
            return self.kind in (Kind.RAISED, Kind.REFUSED, Kind.NOT_FINITE)
        if expected.problem or not self.arrays:
            return self.kind == expected.kind
        return not any(wrong.any() for wrong in self.wrong_entries(expected))


Behaviour = Callable[[Probe], Outcome]


def observe(function: Function, p: Probe, backward: bool = False) -> Outcome:
    """Run an attention function, or with `backward` a gradients function, on copies of a probe."""
    given = {name: getattr(p, name) for name in ((*NAMES, "d_out") if backward else NAMES)}
    copies = {name: array.copy() for name, array in given.items()}
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            redirect_stdout(io.StringIO()),  # a print in an inner loop would run 100,000 times
        ):
            result = function(*copies.values())
    except (Exception, SystemExit) as error:
        return _failure(error)
    if result is None:
        return Outcome(Kind.BROKEN, "returned nothing; is a `return` missing?")
    if backward:
        outcome = _read_gradients(result, p)
    else:
        if isinstance(result, tuple) and result and getattr(result[0], "ndim", 0) == p.query.ndim:
            result = result[0]  # the output comes with a cache, or with the weights
        outcome = _read({"the output": result}, [(*p.query.shape[:-1], p.value.shape[-1])])
    changed = tuple(name for name in given if not np.array_equal(given[name], copies[name]))
    return replace(outcome, changed=changed)


def ignored_inputs(yours: Behaviour, expected: Behaviour, p: Probe) -> str:
    """A sentence on the inputs in which other numbers should change the answer, and do not."""
    mine, due, ignored = yours(p), expected(p), []
    for name in (*NAMES, "d_out"):
        other = p.renewed(name)
        if not mine.problem and yours(other).matches(mine) and not expected(other).matches(due):
            ignored.append(name)
    causes = "is it unused, or kept from an earlier call?"
    return f"a new {' or '.join(ignored)} makes no difference: {causes}" if ignored else ""


def _read_gradients(result: Any, p: Probe) -> Outcome:
    if isinstance(result, Mapping) or hasattr(result, "query"):
        result = [by_name(result, name) for name in NAMES]
    if not isinstance(result, tuple | list) or len(result) != len(NAMES):
        return Outcome(Kind.BROKEN, f"did not return five gradients: {', '.join(GRADIENTS)}")
    results = dict(zip(GRADIENTS, result, strict=True))
    for name, table in [("d_a_k", p.a_k), ("d_a_v", p.a_v)]:
        if results[name] is None:  # as autograd leaves it, for a table that was not used
            results[name] = np.zeros_like(table)
    return _read(results, [given.shape for given in p[:5]])


def _read(results: dict[str, Any], shapes: list[tuple[int, ...]]) -> Outcome:
    arrays = {}
    for (name, result), shape in zip(results.items(), shapes, strict=True):
        if result is None or result is ...:
            return Outcome(Kind.BROKEN, f"{name} is {result}: {NOT_WRITTEN}, or never computed")
        try:
            arrays[name] = dense(name, result).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError):
            return Outcome(Kind.BROKEN, f"{name} is a {type(result).__name__}, not real numbers")
        if arrays[name].shape != shape:
            problem = f"{name} has shape {arrays[name].shape}, where {shape} is expected"
            return Outcome(Kind.WRONG_SHAPE, problem)
    return returned(arrays)


def returned(arrays: dict[str, Array]) -> Outcome:
    """The outcome of returning these arrays."""
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            return Outcome(Kind.NOT_FINITE, f"{name} holds NaN or infinity", tuple(arrays.values()))
    return Outcome(Kind.FINE, arrays=tuple(arrays.values()))


def _failure(error: BaseException) -> Outcome:
    message, problem, mine = str(error), describe_error(error), _users_line(error)
    if re.search("'ellipsis'|type ellipsis", message):  # `...` stands for a value
        return Outcome(Kind.BROKEN, NOT_WRITTEN)
    if isinstance(error, TypeError) and not mine:
        return Outcome(Kind.BROKEN, f"{HOW_IT_IS_CALLED}\nthe call {problem}")
    if mine and re.search("shape|size|dimension", message) and not isinstance(error, IndexError):
        problem += _shapes(mine.tb_frame.f_locals)
    # The second is what NumPy makes of `query.size(0)`.
    if "torch" in sys.modules and re.search("numpy.ndarray|'int' object is not callable", message):
        problem += "\nthe arguments are NumPy arrays; for PyTorch, call torch.as_tensor on each"

    if isinstance(error, ArithmeticError):
        return Outcome(Kind.NOT_FINITE, problem)
    instruction = dis.opname[mine.tb_frame.f_code.co_code[mine.tb_lasti]] if mine else ""
    on_purpose = instruction == "RAISE_VARARGS"  # the user's own `assert` or `raise`
    if on_purpose and not isinstance(error, IndexError | SystemExit):
        unfinished = isinstance(error, NotImplementedError)  # perhaps only for this size
        return Outcome(Kind.REFUSED, NOT_WRITTEN if unfinished else problem)
    miswritten = isinstance(error, NameError | AttributeError | TypeError)
    return Outcome(Kind.BROKEN if miswritten else Kind.RAISED, problem)


def _shapes(variables: Mapping[str, Any]) -> str:
    """A wrong shape often raises only some lines later, so list those of the user's arrays."""
    shapes = [f"{name} {tuple(x.shape)}" for name, x in variables.items() if getattr(x, "ndim", 0)]
    return f"\nif that line is right, see the shapes: {', '.join(shapes)}" if shapes else ""


def describe_error(error: BaseException) -> str:
    """The exception, and under it the user's line that led to it."""
    summary = f"raised {type(error).__name__}: {error}".removesuffix(": ")
    if not (mine := _users_line(error)):
        return summary
    (at,) = traceback.extract_tb(mine, limit=1)
    place = "its cell" if "ipykernel" in at.filename else Path(at.filename).name
    return f"{summary}\nat line {at.lineno} of {place}, in {at.name}: {at.line}".removesuffix(": ")


def _users_line(error: BaseException) -> TracebackType | None:
    """The innermost line of the traceback that is not in a library."""
    line, found = error.__traceback__, None
    while line:
        if not line.tb_frame.f_code.co_filename.startswith(LIBRARIES):
            found = line
        line = line.tb_next
    return found
