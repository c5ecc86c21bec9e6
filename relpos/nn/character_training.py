"""Train the character model, on a text or on a puzzle."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..arguments import integer
from ..text import standard_library_english
from . import puzzles, schemes, tasks
from .characters import CharacterModel
from .config import Config
from .schemes.checked import Checked, name_of
from .schemes.interface import MakeScheme
from .schemes.rehearsal import rehearse
from .training import fit

STEPS = tasks.TASKS["fill"].steps
MAX_ALPHABET = 2000  # rarer characters share one token
ONE_HEAD: dict[str, Any] = {"layers": 1, "heads": 1, "width": 32, "feed_forward": 32}


def train(
    text: str | Path | None = None,
    positions: str | MakeScheme = "shaw",
    *,
    task: str = "fill",
    max_distance: int = Config.max_distance,
    reach: int = Config.reach,
    steps: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> CharacterModel:
    """Train a small Transformer on characters.

    Parameters
    ----------
    text
        The text itself, or the `Path` of a file. Its last tenth is held out. By default, Python's
        help topics. A puzzle writes its own.
    positions
        A scheme's name, as for ``relpos train --positions``, or a class of your own.
    task
        "fill" in hidden characters, predict the "next" one, or a puzzle for one causal head:
        "three-back", "told-where", "how-far", "needle" or "first".
    max_distance
        Shaw's k.
    reach
        The distance from which T5's pairs all share the last bucket.
    steps, learning_rate
        Adam's rate rises to `learning_rate` over the first tenth of the steps, then falls to zero.
        Each task has its own defaults.
    seed
        Settles the first parameters and the batches.
    progress
        Show a progress bar.

    Returns
    -------
    model
        With ``losses``, ``accuracy(length)``, ``attention(text)``, and ``fill(text)`` or
        ``predict(text)``.

    Examples
    --------
    >>> model = train("tick tock " * 100, "rope", steps=60, progress=False)
    >>> model.fill("tick t_ck")  # doctest: +ELLIPSIS
    'tick t...ck'
    >>> model.losses[-1] < model.losses[0]
    True
    """
    scheme, defaults = schemes.find(positions), tasks.find(task)
    steps = defaults.steps if steps is None else steps
    learning_rate = defaults.learning_rate if learning_rate is None else learning_rate
    steps, seed = integer("steps", steps, least=1), integer("seed", seed, least=0)
    if not isinstance(learning_rate, Real) or not 0 < float(learning_rate) < math.inf:
        raise ValueError(f"learning_rate must be a positive number, got {learning_rate!r}")
    max_distance, reach = integer("max_distance", max_distance), integer("reach", reach)
    config = configure(task, positions=positions, max_distance=max_distance, reach=reach)
    for option in ("max_distance", "reach"):
        if getattr(config, option) != getattr(Config, option) and option not in scheme.options:
            warnings.warn(f"{positions} ignores the {option.replace('_', ' ')}", stacklevel=2)

    if isinstance(text, str) and text in schemes.SCHEMES:
        raise ValueError(f"the text comes first; for that scheme, pass positions={text!r}")
    training, held_out = texts(task, text)
    label = name_of(positions) if progress else None
    with np.errstate(over="ignore", invalid="ignore"):  # if it diverges, we say so ourselves
        model = learn(training, config, seed, steps, float(learning_rate), label, check=True)
    model.held_out = held_out
    for doubt in _doubts(model, float(learning_rate)):
        warnings.warn(doubt, stacklevel=2)
    return model


def _doubts(model: CharacterModel, rate: float) -> Iterator[str]:
    """Signs that training ran to its end and still failed."""
    first, last = model.losses[0], model.losses[-1]
    if not last < 2 * first:
        yield (
            f"training diverged: the loss went from {first:.3g} to {last:.3g}; "
            f"try a learning rate below {rate:g}"
        )
    scheme = model.encoder.blocks[0].attention.positions
    # At the first step, a parameter that is multiplied by zeros rightly has no gradient.
    if isinstance(scheme, Checked) and scheme.without_gradient and len(model.losses) > 1:
        yield (
            f"{scheme.name} did not learn {', '.join(sorted(scheme.without_gradient))}: "
            "its backward pass must add to each parameter's .grad"
        )


def configure(task: str = "fill", **options: Any) -> Config:
    """The model for a task. A puzzle's has one head, so that all that it does can be seen."""
    return Config(task=task, **(ONE_HEAD if tasks.find(task).puzzle else {}) | options)


def texts(task: str, text: str | Path | None) -> tuple[str, str]:
    """The text to train on, and the text to hold out."""
    if not tasks.find(task).puzzle:
        return tasks.split(standard_library_english() if text is None else tasks.given_text(text))
    if text is not None:
        raise ValueError(f"the puzzle {task} writes its own text, so it cannot be given one")
    return "", ""


def learn(
    text: str,
    config: Config,
    seed: int,
    steps: int,
    rate: float,
    label: str | None = None,
    check: bool = False,
) -> CharacterModel:
    """Train a new model on all of a normalised text, or on a puzzle."""
    rng = np.random.default_rng(seed)
    commonest_first = "".join(c for c, _ in Counter(text).most_common(MAX_ALPHABET))
    model = CharacterModel(commonest_first or puzzles.ALPHABET, config, rng)
    # Only now, since a class may make a table for all its layers when it is first called.
    for fault in rehearse(config) if check else ():
        warnings.warn(fault, stacklevel=3)
    batches = tasks.batches(model.encode(text), rng, config.task)
    model.losses = fit(model, batches, steps, rate, rng, label)
    return model
