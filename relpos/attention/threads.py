"""Plumbing: run `blocked` on several threads.

BLAS uses its threads for matrix products only. So we hold it to one thread and run as many of
our own as it had, and then `exp` and all the rest are done in parallel too.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, lru_cache
from threading import Event, Lock
from typing import Any

from threadpoolctl import ThreadpoolController

Work = Callable[[int, Event], None]

_LOCKS: dict[int, Lock] = {}  # by process, since a fork may copy a lock that is held


def available() -> int:
    """How many threads BLAS is set to use, at a moment when no other call has limited it."""
    with _lock():
        return _blas_threads()


def run(work: Work, count: int) -> None:
    """Call ``work(thread, stop)`` for each thread from 0 to ``count - 1``, all at once.

    The event `stop` is set after an error or Ctrl-C. Long work should look at it now and then.
    """
    stop = Event()
    if count == 0 or available() == 1:
        for thread in range(count):
            work(thread, stop)
    elif count == 1:
        with _lock():  # BLAS keeps its threads, and no other call may take them away
            work(0, stop)
    else:
        with _lock():
            _run_with_helpers(work, count, stop)


def _run_with_helpers(work: Work, count: int, stop: Event) -> None:
    def helper(thread: int) -> None:
        try:
            with _blas().limit(limits=1):  # MKL has a setting for each thread
                work(thread, stop)
        except BaseException:
            stop.set()
            raise

    pool, started = _pool(max(_blas_threads() - 1, 1), os.getpid()), []
    with _blas().limit(limits=1):
        try:
            for thread in range(1, count):
                started.append(pool.submit(helper, thread))
            work(0, stop)
            for future in started:
                future.result()
        finally:
            stop.set()
            wait(started)


@lru_cache(1)
def _pool(size: int, process: int) -> ThreadPoolExecutor:
    """It is reused, as new threads start slowly. `process` gives a fork a pool of its own."""
    return ThreadPoolExecutor(size)


def _lock() -> Lock:
    """Most BLAS libraries have one setting for the whole process, so calls take turns with it."""
    return _LOCKS.setdefault(os.getpid(), Lock())


def _blas_threads() -> int:
    return max((library.num_threads for library in _blas().lib_controllers), default=1)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
