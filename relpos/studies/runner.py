"""Carry out a study: choose each setting's learning rate, run its seeds, and write the results."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path

from tqdm.auto import tqdm

from ..files import check_output, writable_folder, write_json, writing
from .corpora import sha256
from .study import FORMAT, TUNING_SEED, VERSION, Record, Study, load_results, results_file, versions
from .workers import ALL_CORES, attempt_once, run_all

PACKAGE = Path(__file__).parents[1]
TRIAL = ("setting", "seed", "rate", "validation_loss", "seconds")  # what is kept of a tuning run
USUAL_TRIALS = 3  # the best rate, and one on each side
RunJobs = Callable[[list[Record]], list[Record]]


def recompute(
    study: Study, folder: Path, only: Sequence[str] = (), workers: int = ALL_CORES
) -> Record:
    """Run `study`, write ``folder/NAME.json``, and return what it holds.

    With `only`, run just those settings; the others keep their earlier runs. A run is not
    repeated if ``folder/runs`` holds it with the same options, code, data and libraries.
    """
    path = folder / f"{study.name}.json"
    check_output(path)
    writable_folder(folder / "runs")
    code = sha256(*sorted(PACKAGE.rglob("*.py")))  # so that no run of other code is reused
    # Hashing the data also fetches it, once, before the workers want it.
    context = [study.run.__module__, code, study.data_hash(), versions(*study.packages)]
    measure = partial(attempt_once, folder / "runs", context, study.run)
    earlier = None
    if only and results_file(study.name, folder).exists():
        earlier = load_results(study.name, folder)
    results = conduct(study, measure, only, earlier, 1 if study.timed else workers)
    with writing(path) as drafts:
        write_json(drafts[path.name], results)
    return results


def conduct(
    study: Study,
    measure: Callable[[Record], Record],  # from a run's options to what it measured
    only: Sequence[str] = (),
    earlier: Record | None = None,
    workers: int = ALL_CORES,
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

    tuned = {trial["setting"] for trial in results["tuning"]}
    untuned = {name: study.constants.get(name, [{}]) for name in fresh if name not in tuned}
    searches = sum(map(len, untuned.values())) if study.rates else 0
    estimate = USUAL_TRIALS * searches + len(fresh) * len(study.seeds)

    def run(jobs: list[Record]) -> list[Record]:
        options = [
            fresh[job["setting"]] | {name: job[name] for name in job if name != "setting"}
            for job in jobs
        ]
        bar.total = max(bar.total or 0, bar.n + len(jobs))
        found = run_all(measure, options, bar, workers)
        return [job | numbers for job, numbers in zip(jobs, found, strict=True)]

    with tqdm(desc=study.name, total=estimate, unit="run", disable=None) as bar:
        tuning = results["tuning"] + _tune(untuned, study.rates, run)
        picked = {name: best_choice(tuning, name) if study.rates else {} for name in fresh}
        jobs = [{"setting": s, "seed": seed, **picked[s]} for s in fresh for seed in study.seeds]
        bar.total = bar.n + len(jobs)
        runs = run(jobs)
    return results | {"tuning": tuning, "runs": runs + results["runs"]}


def best_choice(tuning: list[Record], setting: str) -> Record:
    """The rate, and any constants, with the lowest validation loss. Ties go to the lower rate."""

    def rank(trial: Record) -> tuple[float, float]:
        loss = trial["validation_loss"]  # None if it diverged
        return math.inf if loss is None else loss, trial["rate"]

    best = min((trial for trial in tuning if trial["setting"] == setting), key=rank)
    return {"rate": best["rate"], **best.get("constants", {})}


def recorded_seconds(study: Study, only: Sequence[str] = ()) -> list[float]:
    """How long each run that `recompute` would repeat took, on one core, when it was recorded."""
    if not results_file(study.name).exists():
        return []
    recorded = load_results(study.name)
    runs = recorded["runs"] if only else recorded["runs"] + recorded["tuning"]
    return [run["seconds"] for run in runs if run["setting"] in (only or study.settings)]


def _tune(
    constants: dict[str, list[Record]], ladder: Sequence[float], run: RunJobs
) -> list[Record]:
    """Search the ladder for each setting, and each choice of its constants."""
    searches: list[tuple[str, Record, list[Record]]] = [
        (setting, choice, []) for setting, choices in constants.items() for choice in choices
    ]
    while wanted := [
        (setting, choice, trials, rate)
        for setting, choice, trials in searches
        for rate in _next_rates(setting, trials, ladder)
    ]:
        jobs = [
            {"setting": setting, "seed": TUNING_SEED, "rate": rate, **choice}
            for setting, choice, _, rate in wanted
        ]
        for (_, choice, trials, _), found in zip(wanted, run(jobs), strict=True):
            trial = {name: found[name] for name in TRIAL if name in found}
            trials.append(trial | {"constants": choice} if choice else trial)

    tuning = [trial for *_, trials in searches for trial in sorted(trials, key=itemgetter("rate"))]
    for setting in constants if len(ladder) > 1 else ():
        if (rate := best_choice(tuning, setting)["rate"]) in (ladder[0], ladder[-1]):
            warnings.warn(
                f"the best learning rate for {setting!r}, {rate:g}, is at an end of the study's "
                "rates; a better one may lie beyond it",
                stacklevel=2,
            )
    return tuning


def _next_rates(setting: str, trials: list[Record], ladder: Sequence[float]) -> list[float]:
    """First the ladder's middle two rates, then any untried neighbour of the best so far."""
    if not trials:
        middle = len(ladder) // 2
        return list(ladder[max(middle - 1, 0) : middle + 1])
    best = ladder.index(best_choice(trials, setting)["rate"])
    tried = [trial["rate"] for trial in trials]
    return [rate for rate in ladder[max(best - 1, 0) : best + 2] if rate not in tried]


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
