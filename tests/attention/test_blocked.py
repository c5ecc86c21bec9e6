"""What is special to `blocked`: real tile sizes, float32, threads, and no n × n array."""

import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import relpos


def both_passes(method, heads=6, n=300, k=16, dtype=np.float64, sharpness=1, **options):
    rng = np.random.default_rng(0)
    query, key, value, d_out = rng.standard_normal((4, heads, n, 8), np.float32).astype(dtype)
    tables = rng.standard_normal((2, 2 * k + 1, 8), np.float32)
    out, cache = relpos.forward(sharpness * query, key, value, *tables, method=method, **options)
    return out, *relpos.backward(d_out, cache)[:5]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"causal": True},
        {"k": 0},
        {"k": 200},
        {"query_start": -150, "causal": True},
        {"mask": np.arange(300) % 3 > 0},
    ],
    ids=str,
)
def test_it_equals_vectorised_over_several_blocks(options):
    for ours, expected in zip(
        both_passes("blocked", **options), both_passes("vectorised", **options), strict=True
    ):
        assert_allclose(ours, expected, rtol=0, atol=1e-12, equal_nan=False)


@pytest.mark.parametrize("sharpness", [1, 8, 64])
def test_float32_is_as_accurate_as_vectorised(sharpness):
    exact = both_passes("vectorised", sharpness=sharpness)

    def errors(method):
        results = both_passes(method, dtype=np.float32, sharpness=sharpness)
        return np.array([np.linalg.norm(a - b) for a, b in zip(results, exact, strict=True)])

    assert np.all(errors("blocked") <= 2 * errors("vectorised"))


def test_threads_change_neither_the_result_nor_the_blas_setting():
    with threadpool_limits(2):
        before, first = threadpool_info(), both_passes("blocked")
        for again in (both_passes("blocked") for _ in range(3)):
            for a, b in zip(again, first, strict=True):
                assert_array_equal(a, b)
        with ThreadPoolExecutor(3) as callers:
            for again in callers.map(both_passes, ["blocked"] * 6):
                assert_allclose(again[-1], first[-1], rtol=0, atol=1e-12)
        assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    with threadpool_limits(2):
        both_passes("blocked")
        child = multiprocessing.get_context("fork").Process(target=both_passes, args=["blocked"])
        child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("option", ["plain", "causal", "mask", "bias", "relations"])
def test_no_n_by_n_array_is_built(option):
    n = 4096
    per_key = {
        "causal": True,
        "mask": np.ones(n, bool),
        "bias": np.ones(n),
        "relations": np.ones(n, int),
    }
    tracemalloc.start()
    both_passes(
        "blocked", 1, n, dtype=np.float32, **{k: v for k, v in per_key.items() if k == option}
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n * (
        2 if option == "relations" else 1
    )  # one byte for each pair; two for a graph
