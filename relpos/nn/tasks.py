"""What the character model can be asked. A task turns text into tokens, and an answer for each."""

import inspect
import os
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from ..text import read_text
from . import puzzles
from .examples import NO_ANSWER, Batch, Puzzle, Saved

LENGTH, BATCH = 32, 32
SHARE_HIDDEN = 0.15
MIN_LENGTHS = 20  # a text must be this many times as long as the sequences of training
MAX_TESTED = 2**15  # characters
HIDDEN = -1  # as a token, this picks the embedding's last row


class Task(NamedTuple):
    name: str
    answer: str  # what is asked for at each place, in words
    puzzle: Puzzle | None = None  # without one, the task reads a text
    solve: Callable[[str], str] | None = None  # a built-in puzzle's answers to any text
    steps: int = 600
    learning_rate: float = 0.01


def name_of(given: object) -> str:
    """What to call a task or a scheme."""
    if isinstance(given, partial):
        keywords = [f"{name}={value!r}" for name, value in given.keywords.items()]
        return f"{name_of(given.func)}({', '.join([*map(repr, given.args), *keywords])})"
    return given if isinstance(given, str) else getattr(given, "__name__", repr(given))


def of_puzzle(puzzle: Puzzle, name: str = "", **known: Any) -> Task:
    name = name or name_of(puzzle)
    docstring = inspect.getdoc(puzzle) if inspect.isroutine(puzzle) else None
    answer = docstring.splitlines()[0].rstrip(".") if docstring else f"the puzzle {name}"
    return Task(name, answer, puzzle, **known)


BUILT_IN = [
    Task("fill", "the character hidden behind each _", steps=1200),
    Task("next", "the next character", steps=800),
    of_puzzle(puzzles.three_back, "three-back", solve=puzzles.solve_three_back),
    of_puzzle(puzzles.told_where, "told-where", solve=puzzles.solve_told_where),
    of_puzzle(
        puzzles.how_far, "how-far", solve=puzzles.solve_how_far, steps=1200, learning_rate=0.005
    ),
    of_puzzle(puzzles.needle, solve=puzzles.solve_needle),
    of_puzzle(puzzles.first, solve=puzzles.solve_first),
]
TASKS = {task.name: task for task in BUILT_IN}


def find(task: str | Puzzle) -> Task:
    """Look up a name, or describe a user's own puzzle."""
    if isinstance(task, Saved):
        return Task(task.name, task.answer, task)
    if callable(task):
        return of_puzzle(task)
    if not isinstance(task, str) or task not in TASKS:
        raise ValueError(
            f"task must be one of {', '.join(TASKS)}, or a puzzle: a function of (n, rng); "
            f"got {task!r}"
        )
    return TASKS[task]


def random_stretches(task: Task, tokens: Array, length: int, rng: Generator) -> Batch:
    """A batch to train on, from a text's `tokens`."""
    last_start = _readable(task, tokens) - length
    starts = rng.integers(last_start + 1, size=(BATCH, 1))
    return _ask(task, tokens, starts + np.arange(length), rng)


def even_stretches(task: Task, tokens: Array, length: int, rng: Generator) -> Batch:
    """An exam: the text cut into sequences, or an even sample of them if they are too many."""
    readable = _readable(task, tokens)
    if readable < length:
        raise ValueError(
            f"too little text to test at length {length:,}: there are {len(tokens):,} characters"
        )
    sequences = readable // length
    chosen = np.linspace(0, sequences - 1, min(sequences, MAX_TESTED // length)).round()
    starts = length * chosen.astype(int)[:, None]
    return _ask(task, tokens, starts + np.arange(length), rng)


def baseline(answers: Array, task: str | Puzzle) -> float:
    """The accuracy of always giving the commonest answer. In a text, that is token 0."""
    counts = np.bincount(answers[answers != NO_ANSWER])
    return float((counts.max() if find(task).puzzle else counts[0]) / counts.sum())


def _readable(task: Task, tokens: Array) -> int:
    """The last character has no next one."""
    return len(tokens) - 1 if task.name == "next" else len(tokens)


def _ask(task: Task, tokens: Array, places: Array, rng: Generator) -> Batch:
    if task.name == "next":
        return tokens[places], tokens[places + 1]
    hide = rng.random(places.shape) < SHARE_HIDDEN
    return np.where(hide, HIDDEN, tokens[places]), np.where(hide, tokens[places], NO_ANSWER)


def given_text(text: str | os.PathLike[str]) -> str:
    """The text itself, or that of the file at a `Path`. A file's name as a str is a mistake."""
    if isinstance(text, os.PathLike):
        return read_text(Path(text))
    if isinstance(text, str) and len(text) < 1000 and os.path.isfile(text):
        raise ValueError(f"a str is the text itself; to read that file, pass Path({text!r})")
    return text


def normalise(text: str) -> str:
    """Lower the case, compose the accents, and make each run of white space one space."""
    if not isinstance(text, str):
        raise TypeError(f"text must be the text itself, as a str; got {type(text).__name__}")
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", text.lower()))


def split(text: str, least: int = 0) -> tuple[str, str]:
    """Hold out the last tenth of the text, which must have at `least` so many characters."""
    normal = normalise(text).strip()
    if len(normal) < least:
        count = f"{len(text):,} characters"
        if len(normal) != len(text):
            count += f" ({len(normal):,} without its extra spaces)"
        raise ValueError(f"the text is too short: it has {count}, and this needs {least:,}")
    cut = len(normal) * 9 // 10
    return normal[:cut], normal[cut:]
