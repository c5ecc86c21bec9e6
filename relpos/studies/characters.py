"""One run of the masked-character task, which three studies share."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..nn.character_training import STEPS, learn
from ..nn.config import Config
from ..nn.tasks import LENGTH, baseline, split
from ..text import standard_library_english
from .study import Record, rounded

RATES = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)


def run(
    seed: int, rate: float, steps: int, lengths: Sequence[int] = (32,), **config: Any
) -> Record:
    rest, test = split(standard_library_english())
    training, validation = split(rest)
    model = learn(training, Config(**config), seed, steps, rate)
    parts = np.array_split(model.losses, min(steps, 12))
    return {
        "validation_loss": rounded(model.evaluate(validation, LENGTH)[1], 4),
        "accuracy": {str(n): rounded(model.accuracy(n, test), 4) for n in lengths},
        "baseline": rounded(baseline(model.encode(test)), 4),
        "training_loss": rounded([part.mean() for part in parts]),
    }


def data_hash() -> str:
    return hashlib.sha256(standard_library_english().encode()).hexdigest()


def setting(**changes: Any) -> Record:
    """The options of `relpos train`, with these changes."""
    return {"steps": STEPS, "positions": "shaw", "max_distance": 8} | changes
