"""Before training a scheme that a user wrote, find the faults that would only make it look bad."""

import gc
from functools import partial
from typing import Any

import numpy as np

from ...arguments import Array
from ...attention import api
from ...gradient_check import gradcheck
from ..config import Config
from ..parameter import Parameter, parameters, restored
from ..tasks import BATCH
from .checked import Checked

STEP, TOLERANCE = 1e-4, 0.02  # loose, since a scheme may round to float32
DIRECTIONS = 3


def rehearse(config: Config) -> list[str]:
    """Say what is wrong with a spare copy of the scheme. Training is not affected."""
    if isinstance(config.positions, str):
        return []
    rng = np.random.default_rng(0)
    # One for each layer, in case the class counts them.
    scheme, *_ = (Checked(config.positions, config, rng) for _ in range(config.layers))
    own = list(parameters(scheme.scheme).values())
    # A Parameter may be kept anywhere. It is in use if the backward pass changes its gradient.
    others = [p for p in gc.get_objects() if type(p) is Parameter and vars(p) and p not in own]
    grads = [parameter.grad.tobytes() for parameter in others]
    with restored(own):
        wrong = wrong_gradients(scheme, config, rng)

    faults = [
        f"{scheme.name} uses a Parameter of shape {parameter.value.shape} that training cannot "
        "find, so it is never learned; keep it in an attribute, as in self.table = table "
        "(layers may share one in this way)"
        for parameter, grad in zip(others, grads, strict=True)
        if parameter.grad.tobytes() != grad
    ]
    if wrong:
        faults.append(
            f"the backward pass of {scheme.name} gives a wrong gradient for {', '.join(wrong)}: "
            "it disagrees with the numerical one, so the model will learn badly"
        )
    return faults


def wrong_gradients(scheme: Checked, config: Config, rng: np.random.Generator) -> list[str]:
    """Check each gradient along a few random directions: every entry would take minutes."""
    own = parameters(scheme.scheme)
    query, key, value = rng.normal(size=(3, BATCH, config.heads, config.length, config.d))
    # Parameters often start at zero, where a missing term would not show.
    start = {name: p.value + rng.normal(0, 0.1, p.value.shape) for name, p in own.items()}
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
