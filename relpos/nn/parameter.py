"""Learned arrays, and how to find all of a model's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array, numbers


class Parameter:
    """An array that is learned, `value`, and the gradient of the loss with respect to it, `grad`.

    Backward passes add to `grad`; each step of training uses it and sets it back to zero.
    """

    def __init__(self, value: ArrayLike) -> None:
        self.value: Array = numbers("value", value).astype(np.float32)
        self.grad = np.zeros_like(self.value)


def contents(part: object) -> Iterable[tuple[Any, object]]:
    """What an object holds, by name."""
    if isinstance(part, list | tuple):
        return enumerate(part)
    if isinstance(part, dict):
        return part.items()
    if hasattr(part, "__dict__") and not isinstance(part, ModuleType):
        return vars(part).items()
    return ()


def parameters(
    model: object, contents: Callable[[object], Iterable[tuple[Any, object]]] = contents
) -> dict[str, Parameter]:
    """Every parameter inside `model`, once, by its path, such as ``"blocks.0.norm.gain"``."""
    found, seen = {}, set()

    def visit(part: object, path: tuple[str, ...]) -> None:
        if id(part) in seen:  # two layers may share a parameter
            return
        seen.add(id(part))
        if isinstance(part, Parameter):
            found[".".join(path)] = part
        for name, inner in contents(part):
            visit(inner, (*path, str(name)))

    visit(model, ())
    return found


@contextmanager
def restored(kept: Sequence[Parameter]) -> Iterator[None]:
    """Undo whatever the block does to these parameters."""
    before = [(parameter.value.copy(), parameter.grad.copy()) for parameter in kept]
    try:
        yield
    finally:
        for parameter, (value, grad) in zip(kept, before, strict=True):
            parameter.value, parameter.grad = value, grad
