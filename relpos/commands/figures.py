"""`relpos figures`."""

from pathlib import Path

from tqdm import tqdm

from ..files import check_output, writing
from ..studies import FIGURES, Entry, runner
from ..studies.study import Study
from .pictures import save_figure

DPI = 160
Job = tuple[Study, list[str]]  # a study, and the settings to rerun if not all


def run(
    names: list[str], out: Path, list_only: bool, recompute: bool, setting: list[str], suffix: str
) -> None:
    if unknown := [name for name in names if name not in FIGURES]:
        raise ValueError(f"there is no figure {unknown[0]!r}; choose from {', '.join(FIGURES)}")
    chosen = {name: FIGURES[name] for name in names or FIGURES}
    if list_only:
        for name, entry in chosen.items():
            cost = _cost(*_jobs([entry], [])[0]) if entry.study else "nothing to recompute"
            print(f"{name:<18}{entry.question}\n{'':<18}{cost}")
        return

    jobs, results = _jobs(list(chosen.values()), setting), out / "results"
    if setting and not (recompute and len(jobs) == 1):
        raise ValueError("--setting needs --recompute, and the name of one figure with a study")
    if unknown := [name for name in setting if name not in jobs[0][0].settings]:
        choices = ", ".join(map(repr, jobs[0][0].settings))
        raise ValueError(f"there is no setting {unknown[0]!r}; choose from {choices}")
    files = {name: f"{name}.{entry.suffix or suffix}" for name, entry in chosen.items()}
    paths = [out / file for file in files.values()]
    check_output(*paths)

    if recompute:
        for study, only in jobs:
            print(f"{study.name}: {_cost(study, only)}")
    for study, only in jobs:
        if recompute:
            runner.recompute(study, results, only)
        elif (yours := results / f"{study.name}.json").exists():
            print(f"Using your results in {yours}")
    with writing(*paths) as drafts:
        for name, entry in tqdm(chosen.items(), "drawing", unit="figure", disable=None):
            save_figure(entry.figure(results), drafts[files[name]], DPI)


def _jobs(entries: list[Entry], settings: list[str]) -> list[Job]:
    """Each study behind these figures, with the `settings` given, or else those that they show."""
    jobs = {}
    for study in (entry.study for entry in entries if entry.study):
        shown = {entry.setting for entry in entries if entry.study is study}
        is_whole = "" in shown or shown == set(study.settings)
        jobs[study.name] = study, sorted(set(settings or ([] if is_whole else shown)))
    return list(jobs.values())


def _cost(study: Study, only: list[str]) -> str:
    download = f"; downloads up to {study.download}" if study.download else ""
    if not (seconds := runner.recorded_seconds(study, only)):
        return f"cost unknown{download}"
    total = sum(seconds)
    duration = f"{total / 60:.0f} min" if total > 90 else f"{max(total, 1):.0f} s"
    return f"{len(seconds)} run{'s' if seconds[1:] else ''}, about {duration} of one core{download}"
