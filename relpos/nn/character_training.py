"""Train the character model on a text."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from numbers import Real
from pathlib import Path

import numpy as np

from ..arguments import integer
from ..text import standard_library_english
from . import schemes
from .characters import CharacterModel
from .config import Config
from .schemes.checked import Checked
from .schemes.interface import MakeScheme
from .tasks import batches, given_text, split
from .training import fit

STEPS, LEARNING_RATE = 1200, 1e-2
MAX_ALPHABET = 2000  # rarer characters share one token


def train(
    text: str | Path | None = None,
    positions: str | MakeScheme = "shaw",
    *,
    max_distance: int = Config.max_distance,
    reach: int = Config.reach,
    steps: int = STEPS,
    learning_rate: float = LEARNING_RATE,
    seed: int = 0,
    progress: bool = True,
) -> CharacterModel:
    """Train a small Transformer to fill in hidden characters, 32 characters at a time.

    Parameters
    ----------
    text
        The text itself, or the `Path` of a file. Its last tenth is held out. By default, Python's
        help topics.
    positions
        A scheme's name, as for ``relpos train --positions``, or a class of your own.
    max_distance
        Shaw's k.
    reach
        The distance from which T5's pairs all share the last bucket.
    steps, learning_rate
        Adam's rate rises to `learning_rate` over the first tenth of the steps, then falls to zero.
    seed
        Settles the first parameters and the batches.
    progress
        Show a progress bar.

    Returns
    -------
    model
        With ``losses``, ``accuracy(length)``, ``attention(text)`` and ``fill(text)``.

    Examples
    --------
    >>> model = train("tick tock " * 100, "rope", steps=60, progress=False)
    >>> model.fill("tick t_ck")  # doctest: +ELLIPSIS
    'tick t...ck'
    >>> model.losses[-1] < model.losses[0]
    True
    """
    scheme = schemes.find(positions)
    steps, seed = integer("steps", steps, least=1), integer("seed", seed, least=0)
    if not isinstance(learning_rate, Real) or not 0 < float(learning_rate) < math.inf:
        raise ValueError(f"learning_rate must be a positive number, got {learning_rate!r}")
    max_distance, reach = integer("max_distance", max_distance), integer("reach", reach)
    config = Config(positions, max_distance, reach=reach)
    for option in ("max_distance", "reach"):
        if getattr(config, option) != getattr(Config, option) and option not in scheme.options:
            warnings.warn(f"{positions} ignores the {option.replace('_', ' ')}", stacklevel=2)

    if isinstance(text, str) and text in schemes.SCHEMES:
        raise ValueError(f"the text comes first; for that scheme, pass positions={text!r}")
    training, held_out = split(standard_library_english() if text is None else given_text(text))
    with np.errstate(over="ignore", invalid="ignore"):  # if it diverges, we say so ourselves
        model = learn(training, config, seed, steps, float(learning_rate), progress)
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


def learn(
    text: str, config: Config, seed: int, steps: int, rate: float, progress: bool = False
) -> CharacterModel:
    """Train a new model on all of a normalised text."""
    rng = np.random.default_rng(seed)
    commonest_first = "".join(c for c, _ in Counter(text).most_common(MAX_ALPHABET))
    model = CharacterModel(commonest_first, config, rng)
    model.losses = fit(model, batches(model.encode(text), rng), steps, rate, rng, progress)
    return model
