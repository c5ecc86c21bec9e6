"""Other libraries' arrays are detached and widened, by every function."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import relpos

X = np.float32([[1, -2], [0.5, 3], [2, 0.25]])  # exact in bfloat16 and in float8
INDEX = relpos.relative_index(3, 2, (1, 0), query_start=0)


def assert_acts_like_x(given, method):
    def results(x):
        out, cache = relpos.forward(x, x, x, x, x, bias=x[0][0], scale=x[1][0], method=method)
        helpers = relpos.gather(x, INDEX), relpos.sum_by_row(x, INDEX, 2), relpos.pad_table(x)
        return out, *relpos.backward(x, cache), *helpers

    for ours, expected in zip(results(given), results(X), strict=True):
        assert_array_equal(ours, expected, strict=True)


def assert_single_numbers_are_taken(tensor):
    """`tensor` makes a framework's array, here with no axes, from a Python value."""

    def results(make):
        options = {"query_start": 1, "max_distance": 1, "causal": True, "scale": 2.0}
        options = {name: make(value) for name, value in (options | {"max_bytes": 1e6}).items()}
        return (
            relpos.forward(X, X, X, X, **options)[0],
            relpos.forward(X, X, X, X, max_distance=(make(2), make(0)), causal=make(False))[0],
            relpos.forward(X, X, X, X, max_distance=make((2, 0)))[0],
            relpos.relative_index(make(2), make(3), make(1), query_start=make(0)),
            relpos.sum_by_row(X, INDEX, make(2)),
        )

    for ours, expected in zip(results(tensor), results(lambda value: value), strict=True):
        assert_array_equal(ours, expected, strict=True)


def test_numpy_arrays_as_single_numbers():
    assert_single_numbers_are_taken(np.array)


@pytest.mark.peers
def test_tensors_as_single_numbers():
    assert_single_numbers_are_taken(pytest.importorskip("torch").tensor)


@pytest.mark.peers
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_that_require_grad(method, dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(X, dtype=getattr(torch, dtype), requires_grad=True)
    assert_acts_like_x(tensor, method)
    assert_acts_like_x(list(tensor), method)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_types_that_numpy_lacks(method, dtype):
    assert_acts_like_x(X.astype(getattr(pytest.importorskip("ml_dtypes"), dtype)), method)


def test_an_np_ma_array_with_nothing_masked(method):
    assert_acts_like_x(np.ma.array(X), method)
