"""Run a study on all cores, keeping each finished run so that an interruption loses little."""

import hashlib
import json
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .. import __version__
from ..files import writable_folder, write_json
from .study import FORMAT, VERSION, Record, Study, load_results, versions


def recompute(
    study: Study, folder: Path, only: Sequence[str] = (), workers: int | None = None
) -> Record:
    """Run `study`, write ``folder/NAME.json``, and return what it holds.

    With `only`, run just those settings, at their recorded learning rates; the other settings
    keep their recorded runs. Runs already in ``folder/runs`` are not repeated.
    """
    writable_folder(folder / "runs")
    data_hash = study.data_hash()  # this fetches the data, once, before the workers want it
    workers = 1 if study.timed else workers or cores()

    def run_all(jobs: list[Record]) -> list[Record]:
        return _run_all(study, jobs, folder / "runs", data_hash, workers)

    earlier = load_results(study.name, folder) if only else {"runs": [], "tuning": None}
    tuning = earlier["tuning"]
    if tuning is None:
        pilots = [
            {"setting": s, "seed": study.seeds[0], "rate": r}
            for s in study.settings
            for r in study.wider_rates.get(s, study.rates)
        ]
        kept = ("setting", "seed", "rate", "validation_loss", "seconds")
        tuning = [{name: run[name] for name in kept} for run in run_all(pilots)]

    runs = run_all(
        [
            {"setting": setting, "seed": seed, **_best_rate(setting, tuning)}
            for setting in only or study.settings
            for seed in study.seeds
        ]
    )
    runs += [run for run in earlier["runs"] if run["setting"] not in only]
    results = {
        "format": FORMAT,
        "version": VERSION,
        "question": study.question,
        "settings": study.settings,
        "versions": versions(*study.packages),
        "data_sha256": data_hash,
        "tuning": tuning,
        "runs": runs,
    }
    if only:  # say where the other runs come from
        results["recomputed"] = list(only)
        results["earlier"] = {name: earlier[name] for name in ("versions", "data_sha256")}
    write_json(folder / f"{study.name}.json", results)
    return results


def cost(study: Study, only: Sequence[str] = ()) -> tuple[int, float]:
    """How many runs recomputing takes, and how many seconds of one core they took when recorded."""
    results = load_results(study.name)
    runs = [run for run in results["runs"] if not only or run["setting"] in only]
    runs += [] if only else results["tuning"]
    seconds = {(run["setting"], run["seed"], run.get("rate")): run["seconds"] for run in runs}
    return len(seconds), sum(seconds.values())


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _best_rate(setting: str, tuning: list[Record]) -> Record:
    pilots = [run for run in tuning if run["setting"] == setting]
    return {"rate": min(pilots, key=lambda run: run["validation_loss"])["rate"]} if pilots else {}


def _run_all(
    study: Study, jobs: list[Record], folder: Path, data_hash: str | None, workers: int
) -> list[Record]:
    """A run's file is named after all that it depends on, so studies share the runs they can."""
    paths, todo = [], {}
    for job in jobs:
        options = study.settings[job["setting"]] | {k: v for k, v in job.items() if k != "setting"}
        identity = json.dumps(
            [study.run.__module__, options, data_hash, __version__], sort_keys=True
        )
        paths.append(folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json")
        if _finished(paths[-1]) is None:
            todo[paths[-1]] = options

    spawn, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, spawn, _start_worker) as pool:
        try:
            futures = [
                pool.submit(_run, study.run, options, path) for path, options in todo.items()
            ]
            done = len(jobs) - len(todo)
            bar = tqdm(
                as_completed(futures),
                study.name,
                len(jobs),
                initial=done,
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
    return [job | (_finished(path) or {}) for job, path in zip(jobs, paths, strict=True)]


def _start_worker() -> None:
    """On Ctrl-C the parent ends the workers, so they must hold nothing that outlives them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # tqdm's own lock is a system semaphore


def _run(run: Callable[..., Record], options: Record, path: Path) -> None:
    started = time.process_time()
    with threadpool_limits(1):
        numbers = run(**options)
    numbers["seconds"] = round(time.process_time() - started, 1)
    write_json(path, {"version": VERSION, "options": options, "measured": numbers})


def _finished(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))["measured"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
