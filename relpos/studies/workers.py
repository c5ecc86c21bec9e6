"""Do a study's runs on all cores, and keep each so that an interruption loses little."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..arguments import NotFinite
from ..files import write_json
from .study import TUNING_SEED, VERSION, Record

ALL_CORES = -1  # as joblib counts workers


def run_all(
    run: Callable[[Record], Record], jobs: list[Record], bar: Any, workers: int = ALL_CORES
) -> list[Record]:
    """Return ``run(job)`` for each job. joblib can send a worker what a notebook defined."""
    pool = Parallel(workers, return_as="generator", initializer=_end_with, initargs=(os.getpid(),))
    found = []
    try:
        for numbers in pool(delayed(run)(job) for job in jobs):
            found.append(numbers)
            bar.update()
    except BrokenExecutor:
        raise OSError("a worker was killed, perhaps for memory; rerun to resume") from None
    return found


def _end_with(parent: int) -> None:
    """A parent that is killed has no chance to end its workers, so each watches for that."""

    def watch(process: psutil.Process) -> None:
        process.wait()
        os._exit(1)

    threading.Thread(target=watch, args=[psutil.Process(parent)], daemon=True).start()


def attempt(run: Callable[..., Record], options: Record) -> Record:
    """Only a run that tunes may diverge: then the search has found a rate that is too high."""
    started = time.process_time()
    try:
        with threadpool_limits(1), np.errstate(over="ignore", invalid="ignore"):
            numbers = run(**options)
    except NotFinite:
        if "rate" not in options or options["seed"] != TUNING_SEED:
            raise
        numbers = {"validation_loss": None}
    numbers["seconds"] = round(time.process_time() - started, 1)
    # Too high a rate may give NaN or infinity, which JSON lacks. They become null.
    return dict(json.loads(json.dumps(numbers), parse_constant=lambda _: None))


def attempt_once(folder: Path, context: object, run: Callable[..., Record], job: Record) -> Record:
    """`attempt` a run and keep it in `folder`, unless it is there already.

    `context` stands for all else that a run depends on. A run's file is named after that and its
    options, so studies share the runs they can.
    """
    identity = json.dumps([job, context], sort_keys=True).encode()
    path = folder / f"{hashlib.sha256(identity).hexdigest()[:16]}.json"
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # a damaged one is repeated
        return dict(json.loads(path.read_text(encoding="utf-8"))["measured"])
    numbers = attempt(run, job)
    write_json(path, {"version": VERSION, "options": job, "measured": numbers})
    return numbers
