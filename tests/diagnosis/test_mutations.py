"""The inputs of our own tests must expose every mistake in the catalogue, in every form."""

import numpy as np
import pytest

from relpos.commands.vectors import examples
from relpos.diagnosis.choose_inputs import Probe, magnified, probe
from relpos.diagnosis.imitate_mistakes import imitate_head
from relpos.diagnosis.known_mistakes import BACKWARD, FORWARD, forms
from tests.attention import by_hand

FORMS = forms(FORWARD | BACKWARD)
BY_HAND = Probe(**by_hand.INPUTS, d_out=by_hand.D_OUT)


def exposes(given, on, backward):
    right, wrong = (imitate_head(switches, given, backward) for switches in (frozenset(), on))
    return not wrong.matches(right)


@pytest.mark.parametrize(
    "name", [name for name in FORWARD | BACKWARD if name != "unstable-softmax"]
)
def test_the_worked_example_and_the_first_test_vector_expose(name):
    vector = Probe(**examples()[0].inputs, d_out=np.random.default_rng(0).normal(size=(4, 5)))
    # A form that names no table changes nothing.
    real = [on for on in FORMS[name] if exposes(probe(9, 2, 3), on, name not in FORWARD)]
    assert real
    for on in real:
        assert exposes(BY_HAND, on, name not in FORWARD), on
        assert exposes(vector, on, name not in FORWARD), on


def test_only_large_scores_expose_an_unstable_softmax():
    on = frozenset({"unstable-softmax"})
    assert not exposes(BY_HAND, on, False)
    assert exposes(magnified(BY_HAND), on, False)
