"""The pictures, given real tensors of JAX and TensorFlow."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import relpos
from relpos import plot

pytestmark = pytest.mark.peers
WORDS = ["un", "café", "noir"]


@pytest.mark.parametrize(("module", "make"), [("jax.numpy", "array"), ("tensorflow", "constant")])
def test_the_first_of_four_axes_is_not_called_a_layer(rng, module, make):
    tensor = getattr(pytest.importorskip(module), make)
    maps = rng.random((2, 2, 3, 3), dtype=np.float32)
    panels = plot.heads(tensor(maps), tensor([7, 8, 9])).axes[:4]
    titles = [f"weights[{first}], head {head}" for first in (0, 1) for head in (0, 1)]
    assert [ax.get_title() for ax in panels] == titles
    assert_array_equal([ax.images[0].get_array() for ax in panels], maps.reshape(4, 3, 3))
    assert [label.get_text() for label in panels[0].get_yticklabels()] == ["7", "8", "9"]
    assert plot.heads(tensor(maps), layers=1).axes[0].get_title() == "layer 1, head 0"


def test_string_tensors_are_read_as_their_text():
    tf = pytest.importorskip("tensorflow")
    _, cache = relpos.forward(*np.ones((3, 3, 2)))
    page, words = plot.explore(cache, WORDS), tf.constant(WORDS)
    for tokens in [words, list(words), words[None], tf.strings.split([" ".join(WORDS)])]:
        ax = plot.attention(cache.weights, tokens)
        assert [label.get_text() for label in ax.get_xticklabels()] == WORDS
        assert plot.explore(cache, tokens) == page
