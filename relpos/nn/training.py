"""The training loop, for any model that has a `loss`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ..arguments import Array, NotFinite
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


def similar_lengths(lengths: Sequence[int], size: int, rng: Generator | None = None) -> list[Array]:
    """Split examples into batches that need little padding; with `rng`, differently each time."""
    order = np.arange(len(lengths)) if rng is None else rng.permutation(len(lengths))
    order = order[np.argsort(np.asarray(lengths)[order], kind="stable")]
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]
