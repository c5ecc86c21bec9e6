"""`relpos figures`."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ..files import check_output, writing
from ..studies import FIGURES, Entry, runner
from ..studies.study import Study
from ..studies.workers import cores
from .pictures import save_figure

DPI = 160
Plan = dict[str, tuple[Study, list[str]]]  # each study, and the settings to rerun if not all


def run(
    names: list[str], out: Path, list_only: bool, recompute: bool, settings: list[str], suffix: str
) -> None:
    if unknown := [name for name in names if name not in FIGURES]:
        raise ValueError(f"there is no figure {unknown[0]!r}; choose from {', '.join(FIGURES)}")
    chosen = {name: FIGURES[name] for name in names or FIGURES}
    if list_only:
        for name, entry in chosen.items():
            costs = [_cost(*job) for job in _plan([entry]).values()] or ["nothing to recompute"]
            print(f"{name:<18}{entry.question}\n{'':<18}{costs[0]}")
        return

    plan = _plan(list(chosen.values()))
    rerun = _narrow(plan, settings, recompute) if settings else plan
    files = {name: out / f"{name}.{entry.suffix or suffix}" for name, entry in chosen.items()}
    for file in files.values():
        check_output(file)
    results = out / "results"

    if recompute:
        _recompute(rerun, results)
    for name in plan:
        if (results / f"{name}.json").exists():
            print(f"Using your results in {results / name}.json")

    with writing(*files.values()) as drafts:
        for name, entry in tqdm(chosen.items(), "drawing", unit="figure", disable=None):
            save_figure(entry.figure(results), drafts[files[name].name], DPI)
    print("Wrote", *files.values(), sep="\n  ")


def _recompute(plan: Plan, folder: Path) -> None:
    for study, only in plan.values():
        print(f"{study.name}: {_cost(study, only)}")
    if total := sum(sum(runner.recorded_seconds(*job)) for job in plan.values()):
        print(f"In all {_duration(total)} of one core, to share among {cores()}.")
    print(f"Finished runs are kept in {folder / 'runs'}, until their code or data changes.")
    for study, only in plan.values():
        runner.recompute(study, folder, only)


def _plan(entries: list[Entry]) -> Plan:
    """Rerun the settings that these figures show."""
    plan: Plan = {}
    for study in (entry.study for entry in entries if entry.study):
        shown = sorted({entry.setting for entry in entries if entry.study is study})
        plan[study.name] = study, [] if "" in shown or set(shown) == set(study.settings) else shown
    return plan


def _narrow(plan: Plan, settings: list[str], recompute: bool) -> Plan:
    if not recompute or len(plan) != 1:
        raise ValueError("--setting needs --recompute, and the name of one figure with a study")
    ((study, _),) = plan.values()
    if unknown := [setting for setting in settings if setting not in study.settings]:
        choices = ", ".join(map(repr, study.settings))
        raise ValueError(f"{study.name} has no setting {unknown[0]!r}; choose from {choices}")
    return {study.name: (study, list(dict.fromkeys(settings)))}


def _cost(study: Study, only: Sequence[str]) -> str:
    download = f"; downloads up to {study.download}" if study.download else ""
    if not (seconds := runner.recorded_seconds(study, only)):
        return f"cost unknown{download}"
    runs = "1 run" if len(seconds) == 1 else f"{len(seconds)} runs"
    return f"{runs}, {_duration(sum(seconds))} of one core{download}"


def _duration(seconds: float) -> str:
    return f"about {seconds / 60:.0f} min" if seconds > 90 else f"about {max(seconds, 1):.0f} s"
