"""Carry out a study: choose each setting's learning rate, run its seeds, and write the results."""

import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from ..files import writable_folder, write_json
from .corpora import sha256
from .study import FORMAT, TUNING_SEED, VERSION, Record, Study, load_results, results_file, versions
from .workers import cores, run_all

PACKAGE = Path(__file__).parents[1]
Measure = Callable[[list[Record]], list[Record]]  # from each run's options to what it measured


def recompute(
    study: Study, folder: Path, only: Sequence[str] = (), workers: int | None = None
) -> Record:
    """Run `study`, write ``folder/NAME.json``, and return what it holds.

    With `only`, run just those settings; the others keep their earlier runs. A run is not
    repeated if ``folder/runs`` holds it with the same options, code, data and libraries.
    """
    writable_folder(folder / "runs")
    workers = 1 if study.timed else workers or cores()
    # Hashing the data also fetches it, once, before the workers want it.
    context = [study.run.__module__, code_hash(), study.data_hash(), versions(*study.packages)]
    earlier = None
    if only and results_file(study.name, folder).exists():
        earlier = load_results(study.name, folder)

    def measure(options: list[Record]) -> list[Record]:
        return run_all(study.run, options, context, folder / "runs", workers, study.name)

    results = conduct(study, measure, only, earlier)
    write_json(folder / f"{study.name}.json", results)
    return results


def conduct(
    study: Study, measure: Measure, only: Sequence[str] = (), earlier: Record | None = None
) -> Record:
    """The results of `study`, or of `only` some settings, laid over the `earlier` results.

    A setting whose options are as they were keeps its earlier learning rate.
    """
    fresh = {name: study.settings[name] for name in only or study.settings}
    results: Record = {
        "format": FORMAT,
        "version": VERSION,
        "question": study.question,
        "settings": fresh,
        "versions": versions(*study.packages),
        "data_sha256": study.data_hash(),
        "tuning": [],
        "runs": [],
    }
    if earlier is not None:
        results |= _kept(earlier, fresh, results["data_sha256"])

    def run(jobs: list[Record]) -> list[Record]:
        options = [
            fresh[job["setting"]] | {name: job[name] for name in job if name != "setting"}
            for job in jobs
        ]
        return [job | numbers for job, numbers in zip(jobs, measure(options), strict=True)]

    tuned = {trial["setting"] for trial in results["tuning"]}
    tuning = results["tuning"] + _tune([s for s in fresh if s not in tuned], study.rates, run)
    rates = {name: {"rate": best_rate(tuning, name)} if study.rates else {} for name in fresh}
    runs = run([{"setting": s, "seed": seed, **rates[s]} for s in fresh for seed in study.seeds])
    return results | {"tuning": tuning, "runs": runs + results["runs"]}


def best_rate(tuning: list[Record], setting: str) -> float:
    """The rate with the lowest validation loss. A run that diverged has None for its loss."""
    losses = {
        trial["rate"]: math.inf if trial["validation_loss"] is None else trial["validation_loss"]
        for trial in tuning
        if trial["setting"] == setting
    }
    return float(min(sorted(losses), key=losses.__getitem__))


def recorded_seconds(study: Study, only: Sequence[str] = ()) -> list[float]:
    """How long each run that `recompute` would repeat took, on one core, when it was recorded."""
    if not results_file(study.name).exists():
        return []
    recorded = load_results(study.name)
    runs = recorded["runs"] if only else recorded["runs"] + recorded["tuning"]
    return [run["seconds"] for run in runs if run["setting"] in (only or study.settings)]


def code_hash() -> str:
    """A hash of relpos's source files, so that a run made by other code is never reused."""
    return sha256(*sorted(PACKAGE.rglob("*.py")))


def _tune(settings: list[str], ladder: Sequence[float], run: Measure) -> list[Record]:
    """Try the ladder's middle two rates, then step outwards while the best is at an edge."""
    middle = len(ladder) // 2
    wanted = [(s, rate) for s in settings for rate in ladder[max(middle - 1, 0) : middle + 1]]
    tuning: list[Record] = []
    while wanted:
        trials = run([{"setting": s, "seed": TUNING_SEED, "rate": rate} for s, rate in wanted])
        kept = ("setting", "seed", "rate", "validation_loss", "seconds")
        tuning += [{name: trial[name] for name in kept if name in trial} for trial in trials]
        tried = {(trial["setting"], trial["rate"]) for trial in tuning}
        wanted = []
        for setting in settings:
            best = ladder.index(best_rate(tuning, setting))
            neighbours = ladder[max(best - 1, 0) : best + 2]
            wanted += [(setting, rate) for rate in neighbours if (setting, rate) not in tried]

    for setting in settings if len(ladder) > 1 else ():
        if (rate := best_rate(tuning, setting)) in (ladder[0], ladder[-1]):
            warnings.warn(
                f"the best learning rate for {setting!r}, {rate:g}, is at an end of the study's "
                "rates; a better one may lie beyond it",
                stacklevel=2,
            )
    return sorted(tuning, key=lambda trial: (settings.index(trial["setting"]), trial["rate"]))


def _kept(earlier: Record, fresh: dict[str, Record], data_hash: str | None) -> Record:
    """What still holds of earlier results when the `fresh` settings are run again."""
    others = [run for run in earlier["runs"] if run["setting"] not in fresh]
    hashes = {earlier["data_sha256"], earlier.get("earlier", earlier)["data_sha256"]}
    if hashes != {data_hash}:
        if not others:
            return {}
        raise ValueError(
            f"cannot run only {', '.join(map(repr, fresh))}: the other settings were run on other "
            "data (the hashes differ); recompute the whole study, or use the same data, which "
            "RELPOS_DATA and the release of Python decide"
        )
    settings = earlier["settings"] | fresh
    unchanged = [name for name, options in earlier["settings"].items() if settings[name] == options]
    return {
        "settings": settings,
        "tuning": [trial for trial in earlier["tuning"] if trial["setting"] in unchanged],
        "runs": others,
        "recomputed": list(dict.fromkeys([*earlier.get("recomputed", []), *fresh])),
        "earlier": {name: earlier[name] for name in ("versions", "data_sha256")},
    }
