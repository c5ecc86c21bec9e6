"""Do runs on all cores, keeping each finished one so that an interruption loses little."""

import hashlib
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ..arguments import NotFinite
from ..files import write_json
from .study import TUNING_SEED, VERSION, Record

MOST_WORKERS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else count or 1


def run_all(
    run: Callable[..., Record],
    jobs: list[Record],
    context: object,
    folder: Path,
    workers: int,
    label: str,
) -> list[Record]:
    """Return ``run(**options)`` for the options of each job, from `folder` if it is there.

    `context` stands for all else that a run depends on. A run's file is named after that and its
    options, so studies share the runs they can.
    """
    identities = (json.dumps([options, context], sort_keys=True).encode() for options in jobs)
    paths = [folder / f"{hashlib.sha256(text).hexdigest()[:16]}.json" for text in identities]
    todo = {path: job for path, job in zip(paths, jobs, strict=True) if _finished(path) is None}

    spawn, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, spawn, _start_worker) as pool:
        try:
            futures = [pool.submit(_run, run, options, path) for path, options in todo.items()]
            bar = tqdm(
                as_completed(futures),
                label,
                len(jobs),
                initial=len(jobs) - len(todo),
                unit="run",
                disable=None if todo else True,
            )
            for future in bar:
                future.result()
        except BrokenProcessPool:
            raise OSError("a worker was killed, perhaps for memory; rerun to resume") from None
        except BaseException:  # Ctrl-C, or a run that failed: do not wait for the rest
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
    return [_finished(path) or {} for path in paths]


def _start_worker() -> None:
    """On Ctrl-C the parent ends the workers, so they must hold nothing that outlives them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # tqdm's own lock is a system semaphore
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed has no chance to end its workers, so each watches for that."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def attempt(run: Callable[..., Record], options: Record) -> Record:
    """Only a run that tunes may diverge: then the search has found a rate that is too high."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return run(**options)
    except NotFinite:
        if "rate" not in options or options["seed"] != TUNING_SEED:
            raise
        return {"validation_loss": None}


def _run(run: Callable[..., Record], options: Record, path: Path) -> None:
    started = time.process_time()
    with threadpool_limits(1):
        numbers = attempt(run, options)
    numbers["seconds"] = round(time.process_time() - started, 1)
    # Too high a rate may give NaN or infinity, which JSON lacks. They become null.
    numbers = json.loads(json.dumps(numbers), parse_constant=lambda _: None)
    write_json(path, {"version": VERSION, "options": options, "measured": numbers})


def _finished(path: Path) -> Record | None:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8"))["measured"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
