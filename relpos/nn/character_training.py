"""Train the character model, on a text or on a puzzle."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from ..arguments import integer
from ..text import standard_library_english
from . import examples, schemes, tasks
from .characters import CharacterModel
from .config import Config
from .examples import MAX_ALPHABET, Puzzle
from .schemes.interface import MakeScheme
from .schemes.rehearsal import rehearse
from .schemes.t5 import fitted_buckets
from .training import fit

STEPS = tasks.TASKS["fill"].steps
MAX_DISTANCE = 1024
ON_TEXT = {"layers": 2, "heads": 4, "width": 64, "length": tasks.LENGTH}
ON_PUZZLES = {"layers": 1, "heads": 1, "width": 32, "length": 16}  # so that all of it can be seen
Watch = Callable[[CharacterModel], object]


def train(
    text: str | Path | None = None,
    positions: str | MakeScheme = "shaw",
    *,
    task: str | Puzzle = "fill",
    layers: int | None = None,
    heads: int | None = None,
    width: int | None = None,
    length: int | None = None,
    per_head: bool = False,
    max_distance: int = Config.max_distance,
    reach: int | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    check: bool = True,
    progress: bool | Watch = True,
) -> CharacterModel:
    """Train a small Transformer on characters, and return it.

    `text` is the text itself, or the `Path` of a file; by default, Python's help topics. Its last
    tenth is held out. `positions` is a scheme's name, or a class of your own. `task` is "fill",
    "next", a puzzle's name, or your own puzzle: ``f(n, rng) -> text, answers``. A size, `steps` or
    `learning_rate` that is None is the task's own. `check` stops a scheme of yours whose backward
    pass is wrong. `progress` shows a bar, or is a function that gets the model after each step.
    docs/schemes.md explains every option.

    >>> model = train("tick tock " * 100, "rope", steps=60, progress=False)
    >>> model.fill("tick t_ck")  # doctest: +ELLIPSIS
    'tick t...ck'
    >>> model.losses[-1] < model.losses[0]
    True
    """
    config = configure(
        task,
        positions,
        layers=layers,
        heads=heads,
        width=width,
        length=length,
        per_head=per_head,
        max_distance=max_distance,
        reach=reach,
    )
    defaults = tasks.find(task)
    steps = defaults.steps if steps is None else integer("steps", steps, least=1)
    rate = defaults.learning_rate if learning_rate is None else learning_rate
    if not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
        raise ValueError(f"learning_rate must be a positive number, got {rate!r}")
    seed = integer("seed", seed, least=0)
    for option in ("max_distance", "reach", "per_head"):
        is_set = getattr(config, option) != getattr(Config, option)
        if is_set and option not in schemes.find(positions).options:
            warn(f"{positions} ignores {option}", stacklevel=2)
    if isinstance(text, str) and text in schemes.SCHEMES:
        raise ValueError(f"the text comes first; for that scheme, pass positions={text!r}")
    if isinstance(text, str) and text in tasks.TASKS:
        raise ValueError(f"the text comes first; for that task, pass task={text!r}")
    if callable(text):
        raise TypeError("the text comes first; pass a puzzle as task=, and a scheme as positions=")
    training, held_out = texts(config, text)

    overflow = np.errstate(over="ignore", invalid="ignore")  # if it diverges, we say so ourselves
    with overflow, _watching(progress, tasks.name_of(positions), steps) as watch:
        model = learn(training, config, seed, steps, float(rate), watch, check)
    model.held_out = held_out
    first, last = model.losses[0], model.losses[-1]
    if not last < 2 * first:
        diverged = f"training diverged: the loss went from {first:.3g} to {last:.3g}"
        warn(f"{diverged}; try a learning rate below {float(rate):g}", stacklevel=2)
    return model


def configure(
    task: str | Puzzle = "fill", positions: str | MakeScheme = "shaw", **options: Any
) -> Config:
    """The model for a task and a scheme. An option that is None keeps its default."""
    schemes.find(positions)
    is_puzzle = tasks.find(task).puzzle is not None
    chosen: dict[str, Any] = dict(ON_PUZZLES if is_puzzle else ON_TEXT)
    chosen |= {name: value for name, value in options.items() if value is not None}
    for name in chosen.keys() & ON_TEXT:
        chosen[name] = integer(name, chosen[name])
    for name in chosen.keys() & {"max_distance", "reach"}:
        chosen[name] = integer(name, chosen[name], most=MAX_DISTANCE)
    if not isinstance(per_head := chosen.get("per_head", False), bool):
        raise TypeError(f"per_head must be True or False, got {per_head!r}")

    chosen.setdefault("feed_forward", chosen["width"] if is_puzzle else 4 * chosen["width"])
    if positions == "t5":
        chosen |= fitted_buckets(chosen.get("reach"), chosen["length"], causal=task != "fill")
    return Config(positions, task=task, **chosen)


def texts(config: Config, text: str | Path | None, least: int = 0) -> tuple[str, str]:
    """The text to train on, and the text to hold out."""
    task = tasks.find(config.task)
    if task.puzzle:
        if text is not None:
            raise ValueError(f"the puzzle {task.name} writes its own text; leave text out")
        return "", ""
    text = standard_library_english() if text is None else tasks.given_text(text)
    return tasks.split(text, least or tasks.MIN_LENGTHS * config.length)


def untrained(text: str, config: Config, rng: np.random.Generator) -> CharacterModel:
    """A model with a token for each character of its puzzle, or each common one of the text."""
    if puzzle := tasks.find(config.task).puzzle:
        alphabet, characters = examples.survey(puzzle, config.length)
        model = CharacterModel(alphabet, config, rng)
        model.characters = characters
        return model
    commonest_first = "".join(c for c, _ in Counter(text).most_common(MAX_ALPHABET))
    return CharacterModel(commonest_first, config, rng)


def learn(
    text: str,
    config: Config,
    seed: int,
    steps: int,
    rate: float,
    watch: Watch | None = None,
    check: bool = False,
) -> CharacterModel:
    """Train a new model on all of a normalised text, or on a puzzle."""
    rng = np.random.default_rng(seed)
    model = untrained(text, config, rng)
    if check:  # only now, since a class may make a table for all its layers when first called
        rehearse(config)

    def after_step(losses: list[float]) -> None:
        model.losses = losses
        if watch:
            watch(model)

    fit(model, model.batches(text, rng), steps, rate, rng, after_step)
    return model


@contextmanager
def _watching(progress: bool | Watch, label: str, steps: int) -> Iterator[Watch | None]:
    """What to call after each step: the caller's function, one that moves a bar, or nothing."""
    if callable(progress):
        yield progress
    elif not progress:
        yield None
    else:
        from tqdm.auto import tqdm  # only here, since it cannot start its thread in a browser

        def advance(model: CharacterModel) -> None:
            bar.set_postfix_str(f"loss {model.losses[-1]:.2f}", refresh=False)
            bar.update()

        with tqdm(desc=label, total=steps, unit="step") as bar:
            yield advance
