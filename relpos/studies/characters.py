"""One run of the character model, which several studies and `compare_schemes` share."""

import hashlib
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..nn.character_training import STEPS, configure, learn, texts
from ..nn.characters import CharacterModel
from ..nn.schemes import SCHEMES
from ..nn.tasks import baseline, split
from ..text import standard_library_english
from .study import REPORTED_SEEDS, Record, Study, rounded

RATES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1, 3e-1)
# To pick from, if ALiBi has only one head. A tie goes to the first, which is its authors'.
SLOPES = [{"slope": slope} for slope in (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1.0, 2.0, 4.0)]
EVERY_SCHEME: dict[str, Record] = {name: {"positions": name} for name in SCHEMES}
EVERY_SCHEME["t5"]["reach"] = 8  # its default, which the results should state


def run(seed: int, rate: float, steps: int, lengths: Sequence[int] = (32,), **model: Any) -> Record:
    """Train a model, and measure it at each length."""
    trained, record = train(seed, rate, steps, **model)
    return record | measure(trained, lengths)


def train(
    seed: int, rate: float, steps: int, text: str | Path | None = None, **options: Any
) -> tuple[CharacterModel, Record]:
    """Hold out one part of the text to choose the rate by, and another to test on."""
    config = configure(**options)
    rest, test = texts(config, text)
    training, validation = split(rest)
    model = learn(training, config, seed, steps, rate)
    model.held_out = test
    # A puzzle has no text to hold out, so its validation differs from its test by the seed.
    questions = model.exam(text=validation) if rest else model.exam(seed=1)
    parts = np.array_split(model.losses, min(steps, 12))
    return model, {
        "validation_loss": rounded(model.evaluate(*questions)[1], 4),
        "baseline": rounded(baseline(model.exam()[1], config.task), 4),
        "training_loss": rounded([part.mean() for part in parts]),
    }


def measure(model: CharacterModel, lengths: Sequence[int], prefix: str = "") -> Record:
    """The accuracy and the bits at each length that the model can read."""
    found = {str(n): model.evaluate(*model.exam(n)) for n in lengths if model.can_read(n)}
    return {
        f"{prefix}accuracy": {n: rounded(accuracy, 4) for n, (accuracy, _) in found.items()},
        f"{prefix}bits": {n: rounded(loss / math.log(2), 4) for n, (_, loss) in found.items()},
    }


def data_hash() -> str:
    return hashlib.sha256(standard_library_english().encode()).hexdigest()


study = partial(Study, data_hash=data_hash, seeds=REPORTED_SEEDS, rates=RATES)


def setting(**changes: Any) -> Record:
    """The options of `relpos train`, with these changes."""
    return {"steps": STEPS, "positions": "shaw", "max_distance": 8} | changes
