"""The task of `relpos train`: hide some characters of a text, to be filled in."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from ..text import read_text

LENGTH, BATCH = 32, 32
SHARE_HIDDEN = 0.15
MIN_CHARACTERS = 20 * LENGTH
MAX_TESTED = 2**15  # characters of held-out text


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
    return " ".join(unicodedata.normalize("NFC", text.lower()).split())


def split(text: str) -> tuple[str, str]:
    """Hold out the last tenth of the text."""
    text = normalise(text)
    if len(text) < MIN_CHARACTERS:
        raise ValueError(
            f"the text is too short: {len(text)} characters, and training needs {MIN_CHARACTERS}"
        )
    cut = len(text) * 9 // 10
    return text[:cut], text[cut:]


def batches(tokens: Array, rng: Generator) -> Iterator[tuple[Array, Array]]:
    """Yield, for ever, random stretches of the text and the places to hide in them."""
    while True:
        starts = rng.integers(len(tokens) - LENGTH + 1, size=(BATCH, 1))
        yield tokens[starts + np.arange(LENGTH)], rng.random((BATCH, LENGTH)) < SHARE_HIDDEN


def hidden_places(tokens: Array, length: int) -> tuple[Array, Array]:
    """Cut held-out text into sequences. Every model and length gets the same places hidden."""
    count = min(len(tokens), MAX_TESTED) // length * length
    hide = np.random.default_rng(0).random(count) < SHARE_HIDDEN
    if not hide.any():
        raise ValueError(
            f"too little text to test at length {length}: there are {len(tokens):,} characters, "
            f"and at most {MAX_TESTED:,} are used"
        )
    return tokens[:count].reshape(-1, length), hide.reshape(-1, length)


def baseline(tokens: Array) -> float:
    """The accuracy of always answering with token 0, the training text's commonest character."""
    sequences, hide = hidden_places(tokens, LENGTH)
    return float(np.mean(sequences[hide] == 0))
