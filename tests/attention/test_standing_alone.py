"""`loops.py` and `vectorised.py` can be copied out and used, and `relpos.forward` runs them."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos import loops, vectorised
from relpos.attention import pairwise
from tests.attention import by_hand

WITHOUT_RELPOS = """
import runpy, sys
sys.modules["relpos"] = None  # importing it now fails
runpy.run_path(sys.argv[1], run_name="__main__")
"""
three_files = pytest.mark.parametrize("module", [loops, vectorised, pairwise])
two_files = pytest.mark.parametrize("module", [loops, vectorised])


def assert_like_the_library(module, arrays, ours=(), theirs=()):
    out, cache = module.forward(*arrays, **dict(ours))
    expected, full_cache = relpos.forward(*arrays, **dict(theirs), method="blocked")
    results = out, *module.backward(out, cache)[:5]
    for a, b in zip(results, (expected, *relpos.backward(out, full_cache)[:5]), strict=True):
        assert_allclose(a, b, rtol=0, atol=1e-11, equal_nan=False, strict=True)


@two_files
def test_a_copy_runs_its_example_with_relpos_out_of_reach(module, tmp_path):
    copy = shutil.copy(module.__file__, tmp_path)
    command = [sys.executable, "-I", "-c", WITHOUT_RELPOS, copy]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "array([25., 10., 20., 30.])" in printed
    assert printed.endswith("Test passed.\n")


@two_files
def test_it_imports_only_numpy_and_the_standard_library(module):
    nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text(encoding="utf-8"))))
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert names - sys.stdlib_module_names == {"numpy"}


@three_files
def test_four_tokens_by_hand(module):
    out, cache = module.forward(**by_hand.INPUTS)
    assert_allclose(out, by_hand.OUT, atol=1e-13)
    gradients = module.backward(by_hand.D_OUT, cache)[:5]
    for gradient, expected in zip(gradients, by_hand.GRADIENTS.values(), strict=True):
        assert_allclose(gradient, expected, atol=1e-13)


@three_files
def test_the_library_runs_it_and_leaves_the_clipping_to_it(module):
    with patch.object(module, "forward", wraps=module.forward) as forward:
        relpos.forward(**by_hand.INPUTS, method=Path(module.__file__).stem)
    assert forward.call_args.args[5] is None


@three_files
@pytest.mark.parametrize("dtype", [int, float])
def test_fewer_queries_and_each_optional_argument(module, rng, dtype):
    shapes = [(3, 2), (6, 2), (6, 4), (5, 2), (5, 4)]
    arrays = [(2 * rng.normal(size=shape)).astype(dtype) for shape in shapes]
    index, bias = rng.integers(5, size=(3, 6)), np.where(np.tri(3, 6, -1), 0.5, -np.inf)
    assert_like_the_library(module, arrays)
    assert_like_the_library(module, arrays, {"index": index}, {"relations": index})
    assert_like_the_library(module, arrays, {"bias": bias}, {"bias": bias})
    assert_like_the_library(module, arrays, {"scale": 1}, {"scale": 1})


def test_each_gradient_has_the_shape_of_its_input(rng):
    shapes = [(2, 3, 6, 2), (2, 1, 6, 2), (6, 4), (5, 2), (3, 5, 4)]
    assert_like_the_library(vectorised, [rng.normal(size=shape) for shape in shapes])


@three_files
def test_float32_stays_float32(module, rng):
    out, cache = module.forward(*rng.standard_normal((5, 3, 2), np.float32))
    assert {array.dtype.name for array in (out, *module.backward(out, cache))} == {"float32"}


@two_files
@pytest.mark.parametrize("changed", [*by_hand.INPUTS, "index", "bias", "scale", "out"])
def test_a_change_after_forward_leaves_the_gradients_alone(module, rng, changed):
    given = {name: np.array(array, float) for name, array in by_hand.INPUTS.items()}
    given |= {"index": rng.integers(3, size=(4, 4)), "bias": np.eye(4), "scale": np.array(0.7)}
    out, cache = module.forward(**given)
    before = module.backward(by_hand.D_OUT, cache)
    (given | {"out": out})[changed][...] = 1
    for gradient, expected in zip(module.backward(by_hand.D_OUT, cache), before, strict=True):
        assert_array_equal(gradient, expected)


@two_files
def test_the_weights_that_backward_needs_cannot_be_changed(module):
    with pytest.raises(ValueError, match="read-only"):
        module.forward(**by_hand.INPUTS)[1].weights[0] = 0


@two_files
def test_gradcheck_takes_it_as_it_is(module):
    inputs = {"bias": np.eye(4)} | by_hand.INPUTS  # in another order than the gradients
    assert relpos.gradcheck(module.forward, module.backward, inputs)


def test_an_index_may_have_more_axes_than_the_queries(rng):
    query, key, table = (rng.normal(size=shape) for shape in [(4, 2), (3, 4, 2), (5, 2)])
    index = rng.integers(5, size=(3, 4, 4))
    arrays = query, key, key, table, table
    assert_like_the_library(vectorised, arrays, {"index": index}, {"relations": index})
