"""Some recorded runs were trained by earlier releases. They stand while today's models match.

Each `steps_RELEASE.json` holds that release's loss at each of its first steps, on the inputs below.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relpos.nn.character_training import learn
from relpos.nn.config import Config
from relpos.nn.training import fit
from relpos.studies.pointer.model import Pointer
from relpos.studies.translation.translator import Translator, padded

FILES = sorted(Path(__file__).parent.glob("steps_*.json"))
RECORDED = [run for file in FILES for run in json.loads(file.read_text())]
STEPS, RATE = 10, 1e-2


def characters(rng, **options):
    text = "".join(rng.choice(["the ", "cat ", "saw ", "a ", "dog. "], 200))
    return learn(text, Config(width=16, **options), 1, STEPS, RATE).losses


def translator(rng, **options):
    def sentences():
        return padded([rng.integers(3, 20, n).tolist() for n in (2, 7, 5)])

    model = Translator(20, Config(width=16, **options), rng)
    return fit(model, ((sentences(), sentences()) for _ in range(STEPS)), STEPS, RATE, rng)


def pointer(rng, table, **options):
    model = Pointer(20, 2, Config(width=16, layers=1, dropout=0.1, **options), table, rng)
    links = np.array([[0, 0, 1, 0], [1, 1, 2, 5]])
    batches = ((rng.integers(1, 20, (2, 6)), links) for _ in range(STEPS))
    return fit(model, batches, STEPS, RATE, rng)


@pytest.mark.parametrize("run", RECORDED, ids=lambda run: f"{run['model']} {run['options']}")
def test_training_takes_the_same_steps(run, rng):
    model = {"characters": characters, "translator": translator, "pointer": pointer}[run["model"]]
    assert_allclose(model(rng, **run["options"]), run["losses"], rtol=1e-4)
