"""Run an exercise on some cases, and say exactly what is wrong with it."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

Function = Callable[..., Any]


@dataclass(frozen=True, repr=False)
class Feedback:
    ok: bool
    text: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text


def judge(yours: Function, cases: Iterable[tuple[Any, ...]], fault: Callable[..., str]) -> Feedback:
    """Call `yours` on each case. ``fault(result, *case)`` says what is wrong, if anything is."""
    for case in cases:
        try:
            with np.errstate(all="ignore"):
                result = yours(*deepcopy(case))
            if result is None or result is ...:
                raise NotImplementedError
            problem = fault(result, *case)
        except NotImplementedError:
            return Feedback(False, f"{yours.__name__}: not written yet")
        except Exception as error:
            problem = f"that led to {type(error).__name__}: {error}"
        if problem:
            given = zip(signature(yours).parameters, case, strict=False)
            shown = "".join(f"with {name} = {_show(value)}\n" for name, value in given)
            return Feedback(False, f"{yours.__name__}: not yet\n{shown}{problem}")
    return Feedback(True, f"{yours.__name__}: correct")


def like(
    right: Function,
    cases: list[tuple[Any, ...]],
    hints: dict[str, Function],
) -> Callable[[Function], Feedback]:
    """Make a check that compares with `right`. `hints` maps advice to the slip that earns it."""

    def same(a: Any, b: Any) -> bool:
        if np.asarray(b).dtype == bool and np.asarray(a).dtype != bool:
            return False
        return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-9, 1e-9, equal_nan=True)

    def fault(result: Any, *case: Any) -> str:
        if same(result, expected := right(*case)):
            return ""
        lines = [f"yours:    {_show(result)}", f"expected: {_show(expected)}"]
        if np.shape(result) != np.shape(expected):
            lines.append(f"The shape is {np.shape(result)}, but should be {np.shape(expected)}.")
        elif np.asarray(expected).dtype == bool and np.asarray(result).dtype != bool:
            lines.append("It should hold booleans.")
        with np.errstate(all="ignore"):
            lines += [hint for hint, slip in hints.items() if same(result, slip(*case))][:1]
        return "\n".join(lines)

    return lambda yours: judge(yours, cases, fault)


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return str((value.round(4) if value.dtype.kind == "f" else value).tolist())
    return value.__name__ if callable(value) else str(value)
