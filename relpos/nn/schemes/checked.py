"""Hold a scheme that a user wrote to `interface`, and say by name where it departs."""

import inspect
from typing import Any

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...attention.records import Gradients
from ..config import Config
from ..parameter import parameters
from ..tasks import name_of
from .interface import Arguments, Backward, MakeScheme

ALLOWED = ("query", "key", "a_k", "a_v", "max_distance", "relations", "bias", "scale")


class Checked:
    def __init__(self, make: MakeScheme, config: Config, rng: Generator) -> None:
        self.name = f"the scheme {name_of(make)}"
        self.scheme = make(config, rng)
        if not callable(self.scheme):
            raise TypeError(f"{self.name} needs a method __call__(self, query, key, causal)")

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        result: Any = self.scheme(query, key, causal)
        if not (_is_pair(result) and isinstance(result[0], dict) and callable(result[1])):
            raise TypeError(
                f"{self.name} must return a dict of arguments for relpos.forward, and a "
                f"backward function; it returned {_describe(result)}"
            )
        arguments, backward = result
        self._check_arguments(arguments, query, key)

        def checked_backward(grads: Gradients) -> tuple[Array, Array]:
            try:
                result = backward(grads)
            except (TypeError, ValueError, AttributeError) as error:
                self._check_it_had_what_it_used(backward, grads, error)
                raise
            if not _is_pair(result) or list(map(np.shape, result)) != [query.shape, key.shape]:
                raise ValueError(
                    f"the backward pass of {self.name} must return d_query {query.shape} and "
                    f"d_key {key.shape}; it returned {_describe(result)}"
                )
            for name, parameter in parameters(self.scheme).items():
                if np.shape(parameter.grad) != parameter.value.shape:
                    raise ValueError(
                        f"{self.name} gave {name}, of shape {parameter.value.shape}, "
                        f"a gradient of shape {np.shape(parameter.grad)}"
                    )
            return result[0], result[1]

        return arguments, checked_backward

    @property
    def terms(self) -> Any:
        return getattr(self.scheme, "terms", None)

    def _check_it_had_what_it_used(
        self, backward: Backward, grads: Gradients, error: Exception
    ) -> None:
        """An argument that was not returned has None for its gradient, which NumPy words badly."""
        used = backward.__code__.co_names if inspect.isfunction(backward) else ()
        if absent := [name for name, x in grads._asdict().items() if x is None and name in used]:
            raise ValueError(
                f"the backward pass of {self.name} failed. It uses grads.{absent[0]}, which is "
                f"None, since the scheme did not return {absent[0]} among its arguments"
            ) from error

    def _check_arguments(self, arguments: Arguments, query: Array, key: Array) -> None:
        if not {"query", "key"} <= arguments.keys() <= set(ALLOWED):
            raise ValueError(
                f"{self.name} must return query and key, and may return "
                f"{', '.join(ALLOWED[2:])}; it returned {list(arguments)}"
            )
        for name, given in [("query", query), ("key", key)]:
            if np.shape(arguments[name])[:-1] != given.shape[:-1]:
                raise ValueError(
                    f"{self.name} was given a {name} of shape {given.shape}, and returned one of "
                    f"shape {np.shape(arguments[name])}; only the last axis may change"
                )


def _is_pair(result: object) -> bool:
    return isinstance(result, tuple | list) and len(result) == 2


def _describe(result: object) -> str:
    if isinstance(result, tuple | list):
        return f"[{', '.join(map(_describe, result))}]"
    if isinstance(result, np.ndarray):
        return f"an array {result.shape}"
    return "nothing" if result is None else f"a {type(result).__name__}"
