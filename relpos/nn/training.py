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
        self.sums = [np.zeros_like(p.value) for p in self.parameters]  # of gradients, which fade
        self.squares = [np.zeros_like(p.value) for p in self.parameters]  # of their squares

    def rate(self, step: int) -> float:
        """A straight line up to the peak, and another down to zero just after the last step."""
        warm_up = max(1, round(WARM_UP * self.steps))
        rise, fall = step / warm_up, (self.steps + 1 - step) / (self.steps + 1 - warm_up)
        return self.peak_rate * max(0, min(rise, fall))

    def step(self) -> None:
        """Move every parameter against its gradient, and clear the gradient."""
        self.taken += 1
        # Dividing a sum by the total of its terms' weights makes it a mean.
        weight_1 = (1 - BETA_1**self.taken) / (1 - BETA_1)
        root_weight_2 = ((1 - BETA_2**self.taken) / (1 - BETA_2)) ** 0.5
        rate = self.rate(self.taken) * root_weight_2 / weight_1
        for p, total, square in zip(self.parameters, self.sums, self.squares, strict=True):
            total *= BETA_1
            total += p.grad
            square *= BETA_2
            square += p.grad * p.grad
            p.value -= rate * total / (np.sqrt(square) + EPSILON * root_weight_2)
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
