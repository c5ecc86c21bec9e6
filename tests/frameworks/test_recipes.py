"""What docs/porting.md says of JAX's and TensorFlow's arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import relpos
from tests.attention import test_foreign_arrays as foreign
from tests.attention.test_recipes import recipes

pytestmark = pytest.mark.peers
MAKERS = [("jax.numpy", "asarray"), ("tensorflow", "constant"), ("tensorflow", "Variable")]


def needs(module):
    return pytest.importorskip(module, reason="needs the frameworks extra")


def test_the_recipe():
    needs("jax"), needs("tensorflow")
    exec(recipes("porting.md", "Recipes")[0], names := {})
    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert type(names["out"]) is np.ndarray
    assert_array_equal(names["out"], relpos.forward(x, x, x, np.eye(3))[0], strict=True)


@pytest.mark.parametrize(("module", "maker"), MAKERS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_arrays_are_taken(module, maker, dtype):
    make = getattr(needs(module), maker)
    foreign.assert_acts_like_x(make(foreign.X, dtype=dtype), "vectorised")


@pytest.mark.parametrize(("module", "maker"), MAKERS)
def test_single_numbers_are_taken(module, maker):
    foreign.assert_single_numbers_are_taken(getattr(needs(module), maker))
