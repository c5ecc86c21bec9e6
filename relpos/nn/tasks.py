"""What the character model can be asked. A task turns text into tokens, and an answer for each."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from ..text import read_text
from . import puzzles

LENGTH, BATCH = 32, 32
SHARE_HIDDEN = 0.15
MIN_CHARACTERS = 20 * LENGTH
MAX_TESTED = 2**15  # characters
HIDDEN = NO_ANSWER = -1  # as a token, this picks the embedding's last row
Batch = tuple[Array, Array]  # tokens and answers, both (batch, n)


class Task(NamedTuple):
    answer: str  # what is asked for at each place, in words
    steps: int
    learning_rate: float
    puzzle: puzzles.Puzzle | None = None  # without one, the task reads a text

    @property
    def length(self) -> int:
        """Of the sequences in training."""
        return 16 if self.puzzle else LENGTH


TASKS = {
    "fill": Task("the character hidden behind each _", 1200, 0.01),
    "next": Task("the next character", 800, 0.01),
    "three-back": Task("the letter three places back", 600, 0.01, puzzles.THREE_BACK),
    "told-where": Task("at a digit, the character that far back", 600, 0.01, puzzles.TOLD_WHERE),
    "how-far": Task("how far back this letter's last copy is", 1200, 0.005, puzzles.HOW_FAR),
    "needle": Task("in the second half, the first half's one digit", 600, 0.01, puzzles.NEEDLE),
    "first": Task("in the second half, the first letter", 600, 0.01, puzzles.FIRST),
}


def find(task: str) -> Task:
    if not isinstance(task, str) or task not in TASKS:
        raise ValueError(f"task must be one of {', '.join(TASKS)}; got {task!r}")
    return TASKS[task]


def batches(tokens: Array, rng: Generator, task: str = "fill") -> Iterator[Batch]:
    """Yield batches for ever: new puzzles, or random stretches of a text's `tokens`."""
    while True:
        if puzzle := TASKS[task].puzzle:
            yield _pose(puzzle, BATCH, TASKS[task].length, rng)
        else:
            last_start = len(tokens) - LENGTH - (task == "next")
            starts = rng.integers(last_start + 1, size=(BATCH, 1))
            yield _ask(task, tokens, starts + np.arange(LENGTH), rng)


def exam(tokens: Array, length: int, task: str = "fill", seed: int = 0) -> Batch:
    """The sequences on which a model is measured. Every model gets the same ones."""
    puzzle = TASKS[task].puzzle
    available = MAX_TESTED if puzzle else min(len(tokens) - (task == "next"), MAX_TESTED)
    if (count := available // length) < 1:
        raise ValueError(
            f"too little text to test at length {length}: there are {max(available, 0):,} "
            f"characters, and at most {MAX_TESTED:,} are used"
        )
    if puzzle:
        questions, answers = map(np.copy, _pose_once(puzzle, count, length, seed))
    else:
        places = np.arange(count * length).reshape(count, length)
        questions, answers = _ask(task, tokens, places, np.random.default_rng(seed))
    if (answers == NO_ANSWER).all():
        raise ValueError(f"too little text to test at length {length}: no place has an answer")
    return questions, answers


def baseline(answers: Array, task: str) -> float:
    """The accuracy of always giving the commonest answer. In a text, that is token 0."""
    counts = np.bincount(answers[answers != NO_ANSWER])
    return float((counts.max() if TASKS[task].puzzle else counts[0]) / counts.sum())


def _pose(puzzle: puzzles.Puzzle, count: int, length: int, rng: Generator) -> Batch:
    texts, answers = zip(*(puzzle.example(length, rng) for _ in range(count)), strict=True)
    token = puzzles.ALPHABET.find  # it gives -1 for a space, which is NO_ANSWER
    return (
        np.array([list(map(token, text)) for text in texts]),
        np.array([list(map(token, answer)) for answer in answers]),
    )


@lru_cache(16)  # writing an exam takes as long as sitting it
def _pose_once(puzzle: puzzles.Puzzle, count: int, length: int, seed: int) -> Batch:
    return _pose(puzzle, count, length, np.random.default_rng(seed))


def _ask(task: str, tokens: Array, places: Array, rng: Generator) -> Batch:
    if task == "next":
        return tokens[places], tokens[places + 1]
    hide = rng.random(places.shape) < SHARE_HIDDEN
    return np.where(hide, HIDDEN, tokens[places]), np.where(hide, tokens[places], NO_ANSWER)


def given_text(text: str | os.PathLike[str]) -> str:
    """The text itself, or that of the file at a `Path`. A file's name as a str is a mistake."""
    if isinstance(text, os.PathLike):
        return read_text(Path(text))
    if isinstance(text, str) and len(text) < MIN_CHARACTERS and os.path.isfile(text):
        raise ValueError(f"a str is the text itself; to read that file, pass Path({text!r})")
    return text


def normalise(text: str) -> str:
    """Lower the case, compose the accents, and make each run of white space one space."""
    if not isinstance(text, str):
        raise TypeError(f"text must be the text itself, as a str; got {type(text).__name__}")
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", text.lower()))


def split(text: str) -> tuple[str, str]:
    """Hold out the last tenth of the text."""
    text = normalise(text).strip()
    if len(text) < MIN_CHARACTERS:
        raise ValueError(
            f"the text is too short: {len(text)} characters, and training needs {MIN_CHARACTERS}"
        )
    cut = len(text) * 9 // 10
    return text[:cut], text[cut:]
