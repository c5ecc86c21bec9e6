"""Run someone else's function on a probe, and record whatever happens."""

import dis
import io
import linecache
import os
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from ..arguments import Array
from ..gradient_check import dense
from .choose_inputs import GRADIENTS, NAMES, Probe, with_new

Function = Callable[..., Any]
Shapes = dict[str, tuple[int, ...]]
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
Kind = Enum("Kind", "FINE NOT_FINITE WRONG_SHAPE NO_ARRAY OFF_THE_TABLE REFUSED RAISED MISWRITTEN")


@dataclass(frozen=True)
class Outcome:
    """What a function did with one probe."""

    arrays: tuple[Array, ...] = ()  # empty unless they have the right shapes
    kind: Kind = Kind.FINE
    problem: str = ""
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


Behaviour = Callable[[Any], Outcome]  # takes a probe


def observe(
    function: Function, p: Any, backward: bool = False, unused: Container[str] = ()
) -> Outcome:
    """Run an attention function, or with `backward` a gradients function, on copies of a probe.

    The gradient of an `unused` input may be None, as autograd leaves it.
    """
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
        return _no_array("returned nothing; is a `return` missing?")
    if result is ...:
        return _no_array(NOT_WRITTEN)
    if backward:
        outcome = _read_gradients(result, {name: given[name].shape for name in NAMES}, unused)
    else:
        if isinstance(result, tuple) and result and getattr(result[0], "ndim", 0) == p.query.ndim:
            result = result[0]  # the output comes with a cache, or with the weights
        outcome = _read([result], {"the output": (*p.query.shape[:-1], p.value.shape[-1])})
    changed = tuple(name for name in given if not np.array_equal(given[name], copies[name]))
    return replace(outcome, changed=changed)


def ignored_inputs(yours: Behaviour, expected: Behaviour, p: Any) -> list[str]:
    """The inputs in which other numbers should change the answer, and do not."""
    mine, due = yours(p), expected(p)
    changes = {name: with_new(p, name) for name in Probe._fields if hasattr(p, name)}
    return [
        x for x, q in changes.items() if yours(q).matches(mine) and not expected(q).matches(due)
    ]


def _read_gradients(result: Any, shapes: Shapes, unused: Container[str]) -> Outcome:
    if isinstance(result, Mapping):
        result = [result.get(name, result.get(f"d_{name}")) for name in NAMES]
    elif all(hasattr(result, name) for name in NAMES):
        result = [getattr(result, name) for name in NAMES]
    if not isinstance(result, tuple | list) or len(result) != len(NAMES):
        count = f"; it returned {len(result)}" if isinstance(result, tuple | list) else ""
        return _no_array(f"did not return five gradients: {', '.join(GRADIENTS)}{count}")
    filled = [
        np.zeros(shapes[name]) if gradient is None and name in unused else gradient
        for name, gradient in zip(NAMES, result, strict=True)
    ]
    return _read(filled, dict(zip(GRADIENTS, shapes.values(), strict=True)))


def _read(results: Iterable[Any], shapes: Shapes) -> Outcome:
    arrays = {}
    for result, (name, shape) in zip(results, shapes.items(), strict=True):
        if result is None or result is ...:
            return _no_array(f"{name} is {result}: {NOT_WRITTEN}, or out of autograd's reach")
        try:
            arrays[name] = dense(name, result).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError):
            return _no_array(f"{name} is a {type(result).__name__}, not an array of real numbers")
        if (found := arrays[name].shape) != shape:
            problem = f"{name} has shape {found}, where {shape} is expected"
            hint = "; is it transposed?" if found == shape[::-1] else ""
            return Outcome(kind=Kind.WRONG_SHAPE, problem=problem + hint)
    return returned(arrays)


def returned(arrays: dict[str, Array]) -> Outcome:
    """The outcome of returning these arrays."""
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            return Outcome((*arrays.values(),), Kind.NOT_FINITE, f"{name} holds NaN or infinity")
    return Outcome((*arrays.values(),))


def _no_array(problem: str) -> Outcome:
    return Outcome(kind=Kind.NO_ARRAY, problem=problem)


def _failure(error: BaseException) -> Outcome:
    message = str(error)
    if re.search("'ellipsis'|type ellipsis", message):  # `...` stands for a value
        return _no_array(NOT_WRITTEN)
    if isinstance(error, NotImplementedError) and _on_purpose(error):
        return Outcome(kind=Kind.REFUSED, problem=NOT_WRITTEN)  # perhaps only for this size
    if isinstance(error, TypeError) and not users_line(traceback.walk_tb(error.__traceback__)):
        return _no_array(f"{HOW_IT_IS_CALLED}\nthe call {describe_error(error)}")
    if isinstance(error, ArithmeticError):
        kind = Kind.NOT_FINITE
    elif isinstance(error, Exception) and not isinstance(error, IndexError) and _on_purpose(error):
        kind = Kind.REFUSED
    elif isinstance(error, NameError | AttributeError | TypeError):
        kind = Kind.MISWRITTEN
    else:
        kind = Kind.RAISED
    problem = describe_error(error)
    if not isinstance(error, IndexError) and re.search("shape|size|dimension", message):
        problem += _shapes(error)
    # The second is what NumPy makes of `query.size(0)`.
    if "torch" in sys.modules and re.search("numpy.ndarray|'int' object is not callable", message):
        problem += "\nthe arguments are NumPy arrays; for PyTorch, call torch.as_tensor on each"
    return Outcome(kind=kind, problem=problem)


def _shapes(error: BaseException) -> str:
    """A wrong shape often raises only some lines later, so list those of the user's arrays."""
    frames = [step[0] for step in traceback.walk_tb(error.__traceback__) if users_line([step])]
    local = frames[-1].f_locals if frames else {}
    shapes = [f"{name} {tuple(x.shape)}" for name, x in local.items() if getattr(x, "ndim", 0)]
    return f"\nif that line is right, see the shapes: {', '.join(shapes)}" if shapes else ""


def _on_purpose(error: BaseException) -> bool:
    """Whether it comes from an `assert` or a `raise` in the user's own code."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or last.tb_frame.f_code.co_filename.startswith(LIBRARIES):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def describe_error(error: BaseException) -> str:
    """The exception, and under it the user's line that led to it."""
    summary = f"raised {type(error).__name__}: {error}".removesuffix(": ")
    return f"{summary}\n{users_line(traceback.walk_tb(error.__traceback__))}".strip()


def users_line(stack: Iterable[tuple[FrameType, int]]) -> str:
    """The innermost line of a stack that is not in a library, if there is one."""
    for frame, number in reversed(list(stack)):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if not file.startswith(LIBRARIES):
            place = "its cell" if "ipykernel" in file else Path(file).name
            source = linecache.getline(file, number).strip()
            return f"at line {number} of {place}, in {function}: {source}".removesuffix(": ")
    return ""
