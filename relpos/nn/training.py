"""The training loop, for any model that has a `loss`.

Its optimiser is Adam, with the paper's constants and a learning rate that warms up and then decays.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from ..arguments import NotFinite
from .parameter import Parameter, parameters

BETA_1, BETA_2, EPSILON = 0.9, 0.98, 1e-9
WARM_UP = 0.1  # the share of the steps over which the rate rises


class Adam:
    def __init__(self, parameters: Iterable[Parameter], peak_rate: float, steps: int) -> None:
        self.peak_rate, self.steps, self.taken = peak_rate, steps, 0
        self.parameters = list(parameters)
        self.means = [np.zeros_like(p.value) for p in self.parameters]
        self.squares = [np.zeros_like(p.value) for p in self.parameters]

    def rate(self, step: int) -> float:
        """A straight line up to the peak, and another down to zero just after the last step."""
        warm_up = max(1, round(WARM_UP * self.steps))
        rise, fall = step / warm_up, (self.steps + 1 - step) / (self.steps + 1 - warm_up)
        return self.peak_rate * max(0, min(rise, fall))

    def step(self) -> None:
        """Move every parameter against its gradient, and clear the gradient."""
        self.taken += 1
        # The running means start at zero, which makes them too small at first by these factors.
        bias_1, bias_2 = 1 - BETA_1**self.taken, (1 - BETA_2**self.taken) ** 0.5
        rate = self.rate(self.taken) * bias_2 / bias_1
        for p, mean, square in zip(self.parameters, self.means, self.squares, strict=True):
            mean += (1 - BETA_1) * (p.grad - mean)
            square += (1 - BETA_2) * (p.grad * p.grad - square)
            p.value -= rate * mean / (np.sqrt(square) + EPSILON * bias_2)
            p.grad.fill(0)


def fit(
    model: Any,
    batches: Iterator[tuple[Any, ...]],
    steps: int,
    peak_rate: float,
    rng: Generator,
    watch: Callable[[list[float]], object] | None = None,
) -> list[float]:
    """Take `steps` steps of Adam, and return each step's loss.

    ``model.loss(*batch, rng)`` returns the loss and a function that runs the backward pass.
    `rng` is for dropout. After each step, `watch` is called with the losses so far.
    """
    adam = Adam(parameters(model).values(), peak_rate, steps)
    losses: list[float] = []
    # Products this small gain little from a second thread. And if another program is using a
    # core, the threads wait for each other, which makes a step several times slower.
    with threadpool_limits(1, "blas"):
        for step in range(1, steps + 1):
            try:
                loss, backward = model.loss(*next(batches), rng)
                backward()
            except NotFinite as error:
                if step == 1:  # nothing has been learned yet, so the rate is not the cause
                    raise
                raise NotFinite(
                    f"training diverged at step {step} ({error}); "
                    f"try a learning rate below {peak_rate:g}"
                ) from None
            adam.step()
            losses.append(float(loss))
            if watch:
                watch(losses)
    return losses
