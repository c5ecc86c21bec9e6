"""`compare_schemes`: a study of your own, carried out by the runner of the recorded ones."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..arguments import integer
from ..nn import tasks
from ..nn.character_training import configure, texts, untrained
from ..nn.characters import CharacterModel
from ..nn.config import LIMITS, Config
from ..nn.examples import Puzzle
from ..nn.parameter import parameters, restored
from ..nn.schemes.interface import MakeScheme
from ..nn.schemes.rehearsal import rehearse
from ..nn.tasks import name_of
from . import characters
from .drawing import bars, differences, literal, panels, provenance
from .runner import best_choice, conduct
from .study import TUNING_SEED, Record, Study
from .verdicts import SOLVED, by_setting, compare, scores
from .workers import attempt

OPTIONS = (*LIMITS, "per_head", "max_distance", "reach")


def compare_schemes(
    schemes: Sequence[str | MakeScheme],
    task: str | Puzzle = "fill",
    *,
    text: str | Path | None = None,
    seeds: int = 5,
    steps: int | None = None,
    lengths: Iterable[int] | None = None,
    check: bool = True,
    **model: Any,
) -> "Comparison":
    """Train each scheme in the same way, and compare each with the first.

    Seed 0 picks each scheme's learning rate. Then seeds 1 to `seeds` are trained, and tested at
    `lengths`: by default that of training, and 16 times that if the text allows. `schemes` holds
    names, or classes of your own. The rest are as for `relpos.nn.train`; `model` takes its
    `layers`, `heads`, `width`, `length`, `per_head`, `max_distance` and `reach`.
    """
    if isinstance(schemes, str) or not np.iterable(schemes) or not (schemes := list(schemes)):
        raise TypeError('schemes must be a list of names or classes, such as ["shaw", "rope"]')
    names = [name_of(scheme) for scheme in schemes]
    if len(set(names)) < len(names):
        raise ValueError(f"each scheme needs its own name, got {names}")
    if unknown := model.keys() - set(OPTIONS):
        raise TypeError(f"there is no option {min(unknown)!r}; choose from {', '.join(OPTIONS)}")
    steps = tasks.find(task).steps if steps is None else integer("steps", steps, least=1)
    reported = tuple(range(1, integer("seeds", seeds, least=1) + 1))

    # Whatever is wrong with a scheme or a length shows now, and not after minutes of training.
    configs = [configure(task, scheme, **model) for scheme in schemes]
    least = math.ceil(tasks.MIN_LENGTHS * configs[0].length / 0.9)  # two parts are held out
    training, held_out = texts(configs[0], text, least)
    text = training + held_out or None
    spares = [untrained(training, config, np.random.default_rng(0)) for config in configs]
    lengths = _lengths(lengths, spares, held_out)
    if check:
        for config in configs:
            rehearse(config)

    shared = {"task": name_of(task), "steps": steps, "lengths": lengths}
    shared |= {name: getattr(configs[0], name) for name in model if model[name] is not None}
    study = Study(
        "comparison",
        f"Which scheme does best at the task {name_of(task)}?",
        partial(_run, dict(zip(names, configs, strict=True)), text),
        {name: {"positions": name, **shared} for name in names},
        data_hash=lambda: hashlib.sha256(text.encode()).hexdigest() if text else None,
        seeds=reported,
        rates=characters.RATES,
        constants={"alibi": characters.SLOPES} if configs[0].heads == 1 else {},
    )
    return Comparison(conduct(study, partial(attempt, study.run)))


def _run(configs: dict[str, Config], text: str | None, /, **options: Any) -> Record:
    """The results hold only names, so here the task and the scheme take their names' place."""
    config = configs[options["positions"]]
    options |= {"task": config.task, "positions": config.positions}
    spare = CharacterModel("a", config, np.random.default_rng(0))
    # A table that a class keeps from model to model must start each run as it is now.
    with restored(list(parameters(spare).values())):
        return characters.run(text=text, **options)


def _lengths(given: Iterable[int] | None, models: list[CharacterModel], held_out: str) -> list[int]:
    first = models[0]
    if given is None:
        near, far = first.config.length, 16 * first.config.length
        given = [near, far] if first.task.puzzle or len(held_out) > far else [near]
    if not np.iterable(given) or not (given := list(given)):
        raise TypeError(f"lengths must be a list, such as [32, 512]; got {given!r}")
    lengths = sorted({integer("each length", n, least=1) for n in given})
    for n in lengths:
        first.exam(n, held_out or None)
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
        rates = map(self._picked, names)
        lines.append(f"Learning rates, picked on seed {TUNING_SEED}: {', '.join(rates)}")
        for length in self._setting["lengths"]:
            lines.append(f"\nAt length {length:,}:")
            lines += [f"  {name:<{width}}  {self._row(name, names[0], length)}" for name in names]
        return "\n".join(lines)

    def _picked(self, name: str) -> str:
        choice = best_choice(self.results["tuning"], name)
        slope = f" (with slope {choice['slope']:g})" if "slope" in choice else ""
        return f"{name} {choice['rate']:g}{slope}"

    def _row(self, name: str, first: str, length: int) -> str:
        found, task = by_setting(self.results, "accuracy", length), self._setting["task"]
        if name not in found:
            return "cannot read this length"
        row = f"accuracy {found[name].mean():.3f}"
        if self.results["data_sha256"] is None:  # a puzzle
            return f"{row}  solved by {np.sum(found[name] >= SOLVED)} of {len(found[name])} seeds"
        if task == "next":
            row = f"{scores(self.results, name, 'bits', length).mean():.2f} bits  {row}"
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
        figure, axes = panels(
            literal(results["question"]), len(lengths), 2, height, note, sharey="row"
        )
        for left, right, length in zip(axes[::2], axes[1::2], lengths, strict=True):
            if found := by_setting(results, "accuracy", length):
                bars(left, found, top=1)
                differences(right, results, list(found), next(iter(found)), "accuracy", length)
            left.set_xlabel(f"accuracy at length {length:,}")
        return figure
