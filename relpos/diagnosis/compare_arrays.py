"""Say how a wrong matrix is related to the right one, and print the two side by side."""

from collections.abc import Callable

import numpy as np

from ..arguments import Array

MOST_SHOWN = 9  # rows or columns


def close(yours: Array, right: Array | float, tolerance: float) -> bool:
    return bool(np.abs(yours - right).max() <= tolerance * (np.abs(right).max() or 1))


def multiple(yours: Array, right: Array, tolerance: float) -> float | None:
    """The c for which `yours` is c times `right`, if there is one and it is not zero."""
    if yours.shape != right.shape or close(right, 0, 1e-9):
        return None
    factor = float(np.vdot(yours, right) / np.vdot(right, right))
    return factor if abs(factor) > tolerance and close(yours, factor * right, tolerance) else None


def relation(
    yours: Array, right: Array, tolerance: float, row: str = "row", column: str = "column"
) -> str:
    """Finish a sentence about `yours`; or return nothing, if it is right or follows no pattern."""
    if close(yours, right, tolerance) or not np.isfinite(yours).all():
        return ""
    if close(yours, 0, 1e-9):
        return "is all zeros"
    if factor := multiple(yours, right, tolerance):
        return f"is {fraction(factor)} times what it should be"
    if multiple(yours, right.T, tolerance):
        return "is transposed"
    if close(yours, right + (gap := (yours - right).mean()), tolerance):
        return f"is off by {gap:+.4g} in every entry"
    if len(yours) > 1 and yours.shape == yours.T.shape and close(yours, np.diag(np.diag(yours)), 0):
        return "is zero except on its diagonal, where j = i"
    for line, axis in [(row, 1), (column, 0)]:
        empty = (np.abs(yours).max(axis) <= 1e-9) & (np.abs(right).max(axis) > tolerance)
        if empty.any():
            hint = ": look for = in place of +=, or a left-over index" if empty[:-1].all() else ""
            return f"is zero for {line} {listed(np.flatnonzero(empty))}{hint}"
    return _by_line(yours, right, tolerance, row) or _by_line(yours.T, right.T, tolerance, column)


def _by_line(yours: Array, right: Array, tolerance: float, line: str) -> str:
    """Patterns in the rows of a matrix, each of which stands for one `line`."""
    for shift in range(1, len(right)):
        if close(yours, np.roll(right, shift, axis=0), tolerance):
            return f"is shifted: what belongs to {line} 0 is at {line} {shift}"
    if close(yours, right.cumsum(axis=0), tolerance):
        return f"is a running total, as when a sum is not set back to zero for each {line}"
    wrong = np.abs(yours - right).max(axis=1) > tolerance * np.abs(right).max()
    if not wrong.all():
        return f"is wrong for {line} {listed(np.flatnonzero(wrong))}, and right for the rest"
    factors = [multiple(*pair, tolerance) for pair in zip(yours, right, strict=True)]
    if right.shape[1] > 2 and all(factors):
        return f"is off by a different factor for each {line}"
    return ""


def fraction(factor: float) -> str:
    """A small factor is easier to recognise as 1/2.449 than as 0.4082."""
    if abs(factor) >= 1 - 1e-4:
        return f"{factor:.5g}"
    return f"{np.sign(factor):.0f}/{1 / abs(factor):.5g}"


def listed(numbers: Array) -> str:
    shown = ", ".join(f"{number:.5g}" for number in numbers[:MOST_SHOWN] + 0)
    return shown + (", ..." if len(numbers) > MOST_SHOWN else "")


def side_by_side(
    title: str, yours: Array, right: Array, cell: Callable[[float], str] = "{:6.3f}".format
) -> list[str]:
    """One paragraph, in which an arrow marks the rows that differ; or none, if it is too large."""
    if max(right.shape) > MOST_SHOWN:
        return []
    yours, right = np.array([yours, right], float).round(9) + 0.0  # the sum turns -0.0 into 0.0
    left = [" ".join(map(cell, row)) for row in yours]
    due = [" ".join(map(cell, row)) for row in right]
    width = max(*map(len, left), len("expected"))
    lines = [title, f"{'yours':>{width}}   {'expected':>{width}}"]
    for a, b in zip(left, due, strict=True):
        lines.append(f"{a:>{width}}   {b:>{width}}" + ("  <-" if a != b else ""))
    return ["\n".join(lines)]
