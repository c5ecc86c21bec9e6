"""Before training a scheme that a user wrote, find the faults that would only make it look bad."""

import inspect
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ...arguments import Array
from ...attention import api
from ...gradient_check import gradcheck
from ..config import Config
from ..parameter import contents, parameters, restored
from .checked import Checked

STEP, TOLERANCE = 1e-4, 0.02  # loose, since a scheme may round to float32
BATCH, DIRECTIONS = 3, 3
ON_PURPOSE = "If you mean it, pass check=False"


def rehearse(config: Config) -> None:
    """Try a spare copy of each layer's scheme, and stop at a fault. Training is not affected."""
    if isinstance(config.positions, str):
        return
    rng = np.random.default_rng(0)
    schemes = [Checked(config.positions, config, rng) for _ in range(config.layers)]
    own = parameters([scheme.scheme for scheme in schemes])
    with restored(list(own.values())):
        for parameter in own.values():  # they often start at zero, where a slip would not show
            parameter.value = parameter.value + rng.normal(0, 0.1, parameter.value.shape)
            parameter.grad = np.zeros_like(parameter.value)
        for scheme in schemes:
            try_one_step(scheme, config, rng)
        name = schemes[0].name
        own = parameters([scheme.scheme for scheme in schemes])  # now with any that were made late
        if idle := [path.partition(".")[2] for path, p in own.items() if not p.grad.any()]:
            raise ValueError(
                f"{name} would never learn {idle[0]}: use its .value in __call__, and add to its "
                f".grad in the backward pass. {ON_PURPOSE}"
            )
        for scheme in schemes:
            if wrong := wrong_gradients(scheme, config, rng):
                raise ValueError(
                    f"the backward pass of {name} gives a wrong gradient for {', '.join(wrong)}: "
                    f"it disagrees with the numerical one. {ON_PURPOSE}"
                )


def try_one_step(scheme: Checked, config: Config, rng: Generator) -> None:
    """Run both passes, and see that they give a gradient only to what training can find."""
    query, key, value, d_out = rng.normal(size=(4, BATCH, config.heads, config.length, config.d))
    own = parameters(scheme.scheme).values()  # training too looks for them before the first call
    arguments, backward = scheme(query, key, config.causal)
    _, cache = api.forward(value=value, causal=config.causal, method="blocked", **arguments)

    in_reach = parameters([backward, *type(scheme.scheme).__mro__], _within_reach).values()
    others = {parameter: parameter.grad.copy() for parameter in in_reach if parameter not in own}
    backward(api.backward(d_out, cache))
    for parameter, before in others.items():
        if not np.array_equal(parameter.grad, before, equal_nan=True):
            raise ValueError(
                f"{scheme.name} uses a Parameter of shape {parameter.value.shape} that training "
                "cannot find, so it would never be learned; in __init__, keep it in an attribute, "
                f"as in self.table = table (layers may share one in this way). {ON_PURPOSE}"
            )


def _within_reach(part: object) -> Iterable[tuple[Any, object]]:
    """What an object holds, and the variables that a function uses."""
    if not inspect.isfunction(part):
        return contents(part)
    try:
        variables = inspect.getclosurevars(part)
    except ValueError:  # one of them has not been set
        return ()
    return [*variables.nonlocals.items(), *variables.globals.items()]


def wrong_gradients(scheme: Checked, config: Config, rng: Generator) -> list[str]:
    """Check each gradient along a few random directions: every entry would take minutes."""
    own = parameters(scheme.scheme)
    query, key, value = rng.normal(size=(3, BATCH, config.heads, config.length, config.d))
    start = {name: parameter.value for name, parameter in own.items()}
    start |= {"the query": query, "the key": key}
    directions = {name: rng.normal(size=(*x.shape, DIRECTIONS)) for name, x in start.items()}
    state = rng.bit_generator.state

    def forward(**steps: Array) -> tuple[Array, Any]:
        rng.bit_generator.state = state  # a scheme that draws from it must draw the same each time
        moved = start | {name: start[name] + directions[name] @ steps[name] for name in steps}
        for name, parameter in own.items():
            parameter.value, parameter.grad = np.array(moved[name]), np.zeros(start[name].shape)
        arguments, back = scheme(moved["the query"].copy(), moved["the key"].copy(), config.causal)
        out, cache = api.forward(value=value, causal=config.causal, method="blocked", **arguments)
        return out, lambda d_out: back(api.backward(d_out, cache))

    def backward(d_out: Array, back: Any) -> dict[str, Array]:
        grads = dict(zip(["the query", "the key"], back(d_out), strict=True))
        grads |= {name: parameter.grad for name, parameter in own.items()}
        return {name: np.tensordot(x, directions[name], x.ndim) for name, x in grads.items()}

    if not np.array_equal(forward()[0], forward()[0]):
        return []  # it has randomness of its own, and so no numerical gradient
    check = partial(gradcheck, forward, backward, step=STEP, tolerance=TOLERANCE)
    return [name for name in start if not check({name: np.zeros(DIRECTIONS)})]
