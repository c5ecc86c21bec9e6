"""`compare_schemes`: a study of your own, carried out by the runner of the recorded ones."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm.auto import tqdm

from ..arguments import integer
from ..nn import tasks
from ..nn.character_training import configure, texts
from ..nn.characters import CharacterModel
from ..nn.parameter import parameters, restored
from ..nn.schemes.checked import name_of
from ..nn.schemes.interface import MakeScheme
from ..nn.schemes.rehearsal import rehearse
from . import characters
from .drawing import bars, differences, panels, provenance
from .runner import best_rate, conduct
from .study import TUNING_SEED, Record, Study
from .verdicts import SOLVED, by_setting, compare, scores
from .workers import attempt


def compare_schemes(
    schemes: Sequence[str | MakeScheme],
    task: str = "fill",
    *,
    text: str | Path | None = None,
    seeds: int = 5,
    steps: int | None = None,
    lengths: Sequence[int] | None = None,
) -> "Comparison":
    """Train each scheme in the same way, and compare each with the first.

    Seed 0 picks each scheme's learning rate. Then seeds 1 to `seeds` are trained and reported.

    Parameters
    ----------
    schemes
        Names, or classes of your own.
    task, text, steps
        As for `relpos.nn.train`.
    lengths
        To test at. By default the length of training, and 16 times that if the text allows.
    """
    if isinstance(schemes, str) or not np.iterable(schemes) or not (schemes := list(schemes)):
        raise TypeError('schemes must be a list of names or classes, such as ["shaw", "rope"]')
    by_name = {name_of(scheme): scheme for scheme in schemes}
    if len(by_name) < len(schemes):
        raise ValueError(f"each scheme needs its own name, got {list(map(name_of, schemes))}")
    steps = tasks.find(task).steps if steps is None else integer("steps", steps, least=1)
    reported = tuple(range(1, integer("seeds", seeds, least=1) + 1))
    training, held_out = texts(task, text)
    text = training + held_out or None

    # Whatever is wrong with a scheme or a length shows now, and not after minutes of training.
    rng = np.random.default_rng(0)
    spares = [CharacterModel("a", configure(task, positions=s), rng) for s in schemes]
    lengths = _lengths(lengths, spares, held_out)
    for fault in (fault for model in spares for fault in rehearse(model.config)):
        warnings.warn(fault, stacklevel=2)
    # A table that a class keeps from model to model must start each run as it is now.
    kept = list(parameters(spares).values())

    def run(positions: str, **options: Any) -> Record:
        bar.set_description(positions)
        bar.update()
        with restored(kept):
            return characters.run(positions=by_name[positions], text=text, **options)

    study = Study(
        "comparison",
        f"Which scheme does best at the task {task}?",
        run,
        {s: {"positions": s, "task": task, "steps": steps, "lengths": lengths} for s in by_name},
        data_hash=lambda: hashlib.sha256(text.encode()).hexdigest() if text else None,
        seeds=reported,
        rates=characters.RATES,
    )
    with tqdm(unit="run", disable=None) as bar:
        return Comparison(conduct(study, lambda jobs: [attempt(run, job) for job in jobs]))


def _lengths(given: Sequence[int] | None, models: list[CharacterModel], held_out: str) -> list[int]:
    task = models[0].task
    if given is None:
        far = 16 * task.length
        given = [task.length, far] if task.puzzle or len(held_out) > far else [task.length]
    if not np.iterable(given) or not list(given):
        raise TypeError(f"lengths must be a list, such as [32, 512]; got {given!r}")
    lengths = sorted({integer("each length", n, least=1) for n in given})
    for n in lengths:
        models[0].exam(n, held_out or None)
        for model in models:
            model.check_length(n)
    return lengths


@dataclass(frozen=True, repr=False)
class Comparison:
    """Print it for a table. `results` is as from `load_results`."""

    results: Record

    @property
    def _setting(self) -> Record:
        """What all the schemes share."""
        return dict(next(iter(self.results["settings"].values())))

    def __repr__(self) -> str:
        names, task = list(self.results["settings"]), self._setting["task"]
        width = max(map(len, names))
        lines = [f"{task}, after {self._setting['steps']:,} steps. {provenance(self.results)}"]
        rates = (f"{name} {best_rate(self.results['tuning'], name):g}" for name in names)
        lines.append(f"Learning rates, picked on seed {TUNING_SEED}: {', '.join(rates)}")
        for length in self._setting["lengths"]:
            lines.append(f"\nAt length {length:,}:")
            lines += [f"  {name:<{width}}  {self._row(name, names[0], length)}" for name in names]
        return "\n".join(lines)

    def _row(self, name: str, first: str, length: int) -> str:
        found, task = by_setting(self.results, "accuracy", length), self._setting["task"]
        if name not in found:
            return "cannot read this length"
        row = f"accuracy {found[name].mean():.3f}"
        if tasks.find(task).puzzle:
            return f"{row}  solved by {np.sum(found[name] >= SOLVED)} of {len(found[name])} seeds"
        if task == "next":
            row += f"  {scores(self.results, name, 'bits', length).mean():.2f} bits"
        if name == first or first not in found:
            return row
        gap = compare(self.results, name, first, "accuracy", length)
        interval = f"95% interval {gap.low:+.3f} to {gap.high:+.3f}"
        return f"{row}  {gap.mean:+.3f} against {first} ({interval}): {gap.verdict}"

    def plot(self) -> Figure:
        """For each length: each seed's accuracy, and the differences from the first scheme."""
        results, lengths = self.results, self._setting["lengths"]
        height = 0.8 + len(lengths) * (0.9 + 0.32 * len(results["settings"]))
        note = f"Dots are seeds, and lines are 95% intervals. {provenance(results)}"
        figure, axes = panels(results["question"], len(lengths), 2, height, note, sharey="row")
        for left, right, length in zip(axes[::2], axes[1::2], lengths, strict=True):
            if found := by_setting(results, "accuracy", length):
                bars(left, found, top=1)
                differences(right, results, list(found), next(iter(found)), "accuracy", length)
            left.set_xlabel(f"accuracy at length {length:,}")
        return figure
