"""The training loop, for any model that has a `loss`."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator
from tqdm import tqdm

from ..arguments import NotFinite
from .adam import Adam
from .parameter import parameters


def fit(
    model: Any,
    batches: Iterator[tuple[Any, ...]],
    steps: int,
    peak_rate: float,
    rng: Generator,
    progress: bool = False,
) -> list[float]:
    """Take `steps` steps of Adam, and return each step's loss.

    ``model.loss(*batch, rng)`` returns the loss and a function that runs the backward pass.
    `rng` is for dropout.
    """
    adam = Adam(parameters(model).values(), peak_rate, steps)
    losses: list[float] = []
    with tqdm(range(steps), "training", unit="step", disable=not progress) as bar:
        for _ in bar:
            try:
                loss, backward = model.loss(*next(batches), rng)
                backward()
            except NotFinite as error:
                if not losses:  # nothing has been learned yet, so the rate is not the cause
                    raise
                raise NotFinite(
                    f"training diverged at step {len(losses) + 1} ({error}); "
                    f"try a learning rate below {peak_rate:g}"
                ) from None
            adam.step()
            losses.append(float(loss))
            bar.set_postfix_str(f"loss {loss:.2f}", refresh=False)
    return losses
