"""`blocked`'s threads stop when told to, and hold BLAS to one thread each."""

import runpy
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl

import relpos
from relpos.attention import blocked, threads


class LikeMkl(threading.local):
    """A BLAS with a setting for each thread, behind threadpoolctl's interface."""

    num_threads = 3

    @property
    def lib_controllers(self):
        return [self]

    def limit(self, limits):
        restore = ExitStack()
        restore.callback(setattr, self, "num_threads", self.num_threads)
        self.num_threads = limits
        return restore


@pytest.fixture
def blas():
    return LikeMkl()


@pytest.fixture
def run(blas, monkeypatch):
    """`threads.run`, loaded afresh as on a machine with that BLAS. `blocked` gets it too."""
    controller = SimpleNamespace(select=lambda user_api: blas)
    monkeypatch.setattr(threadpoolctl, "ThreadpoolController", lambda: controller)
    fresh = SimpleNamespace(**runpy.run_path(threads.__file__))
    monkeypatch.setattr(blocked, "threads", fresh)
    return fresh.run


@pytest.mark.parametrize(("groups", "expected"), [(3, [1, 1, 1]), (1, [3])])
def test_blas_has_one_thread_in_each_of_ours_and_is_then_restored(run, blas, groups, expected):
    all_at_once, seen = threading.Barrier(groups, timeout=30), []

    def work(group, stop):
        all_at_once.wait()
        seen.append(blas.num_threads)

    run(work, groups)
    assert seen == expected
    assert blas.num_threads == 3


@pytest.mark.parametrize("failing", range(3))
def test_an_error_in_any_thread_reaches_the_caller_and_nobody_waits_for_it(run, blas, failing):
    all_at_once = threading.Barrier(3, timeout=30)

    def work(group, stop):
        all_at_once.wait()
        if group == failing:
            raise MemoryError(f"group {group}")
        assert stop.wait(30)

    with pytest.raises(MemoryError, match=f"group {failing}"):
        run(work, 3)
    assert blas.num_threads == 3


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize("interrupted", ["forward", "backward"])
def test_ctrl_c_stops_every_thread(monkeypatch, interrupted):
    monkeypatch.setattr(blocked, "BLOCK", 1)
    monkeypatch.setattr(blocked, "LARGE_TILE", 1)
    x = np.ones((3, 50, 1))  # 50 tiles for each of three threads
    out, cache = relpos.forward(x, x, x, method="blocked")
    matmul, products, caller = np.matmul, [], threading.get_ident()
    others_have_begun = threading.Event()

    def matmul_until_ctrl_c(*arrays, out):
        if threading.get_ident() == caller:
            assert others_have_begun.wait(30)
            raise KeyboardInterrupt
        others_have_begun.set()
        time.sleep(0.005)
        products.append(None)
        return matmul(*arrays, out=out)

    monkeypatch.setattr(np, "matmul", matmul_until_ctrl_c)
    calls = {
        "forward": lambda: relpos.forward(x, x, x, method="blocked"),
        "backward": lambda: relpos.backward(out, cache),
    }
    with pytest.raises(KeyboardInterrupt):
        calls[interrupted]()
    done = len(products)
    time.sleep(0.05)
    assert 0 < len(products) == done < 50
