"""What is special to `blocked`: real tile sizes, float32, threads, and memory linear in n."""

import multiprocessing
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import relpos
from relpos.attention import blocked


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
        with ThreadPoolExecutor(4) as callers:
            for again in callers.map(both_passes, ["blocked"] * 8):
                for a, b in zip(again, first, strict=True):
                    assert_array_equal(a, b)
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


@pytest.mark.parametrize("options", [{}, {"causal": True}, {"sharpness": 1000}], ids=str)
def test_keeping_none_some_or_all_of_the_weights_gives_the_same_bits(monkeypatch, options):
    results = []
    for queries in (0, 200, 300):
        monkeypatch.setattr(blocked, "KEPT_BYTES", queries * 2 * (300 + 33) * 8)
        results.append(both_passes("blocked", heads=2, **options))
    for none, some, every in zip(*results, strict=True):
        assert_array_equal(some, none)
        assert_array_equal(every, none)


def test_the_backward_pass_does_not_compute_kept_weights_again(rng, monkeypatch):
    x = rng.normal(size=(300, 2))
    out, cache = relpos.forward(x, x, x, method="blocked")
    first = relpos.backward(out, cache)
    monkeypatch.delattr(np, "exp")
    assert_array_equal(relpos.backward(out, cache).key, first.key)  # nor does it spoil them


@pytest.mark.parametrize(("heads", "k"), [(1, 1), (4, 1), (2, 500)])
def test_the_cache_holds_its_budget_and_no_more(monkeypatch, heads, k):
    monkeypatch.setattr(blocked, "KEPT_BYTES", budget := 3_000_000)
    x, table = np.ones((heads, 1000, 1), np.float32), np.ones((2 * k + 1, 1))
    tracemalloc.start()
    _results = relpos.forward(x, x, x, table, table, method="blocked")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert budget / 2 < held < budget + 100_000


def test_one_head_of_16_384_tokens_takes_less_than_100_mb():
    x, table = np.zeros((16_384, 64), np.float32), np.zeros((33, 64), np.float32)
    tracemalloc.start()
    out, cache = relpos.forward(x, x, x, table, table, method="blocked")
    relpos.backward(out, cache)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.fixture
def _keep_nothing(monkeypatch):
    """So that the fixed budget does not hide an n × n array."""
    monkeypatch.setattr(blocked, "KEPT_BYTES", 0)


def peak_bytes(*arguments, **options):
    tracemalloc.start()
    try:
        both_passes("blocked", *arguments, dtype=np.float32, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("option", ["plain", "causal", "mask", "bias", "relations"])
@pytest.mark.usefixtures("_keep_nothing")
def test_no_n_by_n_array_is_built(monkeypatch, option):
    monkeypatch.setattr(blocked, "BLOCK", 32)
    n = 1024
    per_key = {
        "causal": True,
        "mask": np.ones(n, bool),
        "bias": np.ones(n),
        "relations": np.ones(n, int),
    }
    peak = peak_bytes(1, n, **{name: x for name, x in per_key.items() if name == option})
    bytes_per_pair = 2 if option == "relations" else 1
    assert peak < n * n * bytes_per_pair


@pytest.mark.parametrize(
    ("option", "dtype"), [("mask", bool), ("mask", int), ("relations", int), ("bias", float)]
)
@pytest.mark.usefixtures("_keep_nothing")
def test_a_broadcast_view_is_not_copied_out_in_full(option, dtype):
    x, view = np.ones((2000, 1), np.float32), np.broadcast_to(np.ones(2000, dtype), (2000, 2000))
    cache = relpos.forward(x, x, x, x[:3], **{option: view}, method="blocked")[1]
    assert getattr(cache.inputs, option).shape == (1, 2000)


@pytest.mark.parametrize("steps", [(1, 1), (-1, 1), (1, -1), (-1, -1)])
@pytest.mark.usefixtures("_keep_nothing")
def test_a_sliding_window_is_copied_in_linear_memory(rng, steps):
    x, by_offset = rng.normal(size=(500, 1)), rng.integers(3, size=999)
    view = np.lib.stride_tricks.sliding_window_view(by_offset, 500)[:: steps[0], :: steps[1]]
    forward = partial(relpos.forward, x, x, x, x[:3], method="blocked")
    expected = relpos.backward(x, forward(relations=view.copy())[1])
    tracemalloc.start()
    _, cache = forward(relations=view)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    by_offset[:] = 0
    assert held < view.nbytes / 10
    assert_array_equal(relpos.backward(x, cache).a_k, expected.a_k)


@pytest.mark.usefixtures("_keep_nothing")
def test_unsigned_relations_take_no_more_memory_than_signed():
    signed, unsigned = (
        peak_bytes(1, 1024, relations=np.ones((1024, 1024), dtype)) for dtype in (np.int8, np.uint8)
    )
    assert unsigned < 1.1 * signed


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.usefixtures("_keep_nothing")
def test_a_bias_that_the_heads_share_has_one_gradient_in_memory(monkeypatch, threads):
    monkeypatch.setattr(blocked, "BLOCK", 32)
    monkeypatch.setattr(blocked, "LARGE_TILE", 1)
    bias = np.zeros((768, 768), np.float32)
    with threadpool_limits(threads):
        assert peak_bytes(4, 768, bias=bias) < 3 * bias.nbytes  # the cache's copy is the other


@pytest.mark.parametrize("shape", [(300, 300), (6, 300, 300), (300,), (6, 1, 300), (300, 1)])
def test_threads_add_up_the_gradient_of_a_shared_bias(rng, shape):
    *arrays, d_out = rng.normal(size=(4, 6, 300, 2))
    bias = rng.normal(size=shape)
    with threadpool_limits(3):
        ours, expected = (
            relpos.backward(d_out, relpos.forward(*arrays, bias=bias, method=method)[1]).bias
            for method in ("blocked", "vectorised")
        )
    assert_allclose(ours, expected, rtol=0, atol=1e-12, equal_nan=False)


@pytest.mark.parametrize("options", [{"causal": True}, {"relations": [0, 2, 1, 1, 0]}], ids=str)
def test_a_cache_survives_pickling(method, rng, options):
    query, table = rng.normal(size=(2, 5, 4)), rng.normal(size=(3, 4))
    out, cache = relpos.forward(query, query, query, table, table, **options, method=method)
    again = relpos.backward(out, pickle.loads(pickle.dumps(cache)))
    for a, b in zip(again[:5], relpos.backward(out, cache)[:5], strict=True):
        assert_allclose(a, b, rtol=0, atol=1e-13, equal_nan=False)


@pytest.mark.usefixtures("_keep_nothing")
def test_a_pickled_cache_holds_no_n_by_n_array():
    x, per_key = np.ones((1000, 1)), np.ones(1000, int)
    cache = relpos.forward(x, x, x, x[:2], mask=per_key, relations=per_key, method="blocked")[1]
    assert len(pickle.dumps(cache)) < 10 * x.nbytes
