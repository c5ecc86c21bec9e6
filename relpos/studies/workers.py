"""Do a study's runs on all cores, and keep each so that an interruption loses little."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ..arguments import NotFinite
from ..files import write_json
from .study import TUNING_SEED, VERSION, Record


def cores() -> int:
    return int(cpu_count())


def in_parallel(calls: Sequence[Callable[[], Any]], workers: int) -> Iterator[Any]:
    """Yield each call's result, in order. joblib can send a worker what a notebook defined."""
    pool = Parallel(workers, return_as="generator", initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield from pool(delayed(call)() for call in calls)
    except BrokenExecutor:
        raise OSError("a worker was killed, perhaps for memory; rerun to resume") from None


def _end_with(parent: int) -> None:
    """A parent that is killed has no chance to end its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # On Windows the parent may be a launcher, whose end cannot be seen in this way.
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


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
    calls = [partial(_run_and_keep, run, options, path) for path, options in todo.items()]
    done = len(jobs) - len(todo)
    with tqdm(desc=label, total=len(jobs), initial=done, unit="run", disable=None) as bar:
        for _ in in_parallel(calls, workers):
            bar.update()
    return [_finished(path) or {} for path in paths]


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


def _run_and_keep(run: Callable[..., Record], options: Record, path: Path) -> None:
    write_json(path, {"version": VERSION, "options": options, "measured": attempt(run, options)})


def _finished(path: Path) -> Record | None:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8"))["measured"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
