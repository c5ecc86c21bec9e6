"""Call a puzzle for examples, and say with the example where it breaks the rules."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from ..arguments import Array

Example = tuple[str, str]  # a text, and the answer under each character
Puzzle = Callable[[int, Generator], Example]
Batch = tuple[Array, Array]  # tokens and answers, both (batch, n)
NO_ANSWER = -1
MAX_ALPHABET = 2000
SURVEYED = 2**14  # characters that a puzzle writes before training, to show which it uses


@dataclass(frozen=True)
class Saved:
    """What a model's file keeps of a user's puzzle: no code, but a few examples."""

    name: str
    answer: str
    examples: list[Example]

    def __call__(self, n: int, rng: Generator) -> Example:
        text, answers = self.examples[rng.integers(len(self.examples))]
        if n != len(text):
            raise self.missing()
        return text, answers

    def missing(self) -> ValueError:
        return ValueError(
            f"a saved model does not hold the function {self.name}, so it cannot write new texts; "
            "give one of yours to predict"
        )


def write(puzzle: Puzzle, n: int, rng: Generator) -> Example:
    try:
        example: Any = puzzle(n, rng)
    except (TypeError, AttributeError) as error:
        error.add_note(f"A puzzle is called as f(n, rng), here with n = {n} and a NumPy Generator.")
        raise
    is_pair = isinstance(example, tuple | list) and len(example) == 2
    if not is_pair or not (isinstance(example[0], str) and isinstance(example[1], str)):
        raise TypeError(
            'a puzzle must return two strings, the text and its answers ("".join makes a string '
            f"of a list); got {example!r:.300}"
        )
    text, answers = example
    if len(text) != n or len(answers) != n:
        raise ValueError(
            f"with n = {n}, a puzzle's text and answers must each have {n} characters, with a "
            f"space where there is no answer. They have {len(text)} and {len(answers)}:"
            + _shown(example)
        )
    return text, answers


def survey(puzzle: Puzzle, n: int) -> tuple[str, str]:
    """All the characters that a puzzle uses, and those of its texts alone."""
    rng = np.random.default_rng(2)  # no exam is written from this seed
    examples = [write(puzzle, n, rng) for _ in range(max(SURVEYED // n, 256))]
    in_texts = set("".join(text for text, _ in examples))
    in_answers = set("".join(answers for _, answers in examples)) - {" "}
    if not in_answers:
        raise ValueError(
            f"the puzzle answers nothing: with n = {n}, its answers are all spaces:"
            + _shown(examples[0])
        )
    alphabet = "".join(sorted(in_texts | in_answers))
    if len(alphabet) > MAX_ALPHABET:
        raise ValueError(f"a puzzle may use {MAX_ALPHABET:,} characters; got {len(alphabet):,}")
    return alphabet, "".join(sorted(in_texts))


def pose(puzzle: Puzzle, alphabet: str, count: int, n: int, rng: Generator) -> Batch:
    """`count` new examples, as tokens."""
    examples = [write(puzzle, n, rng) for _ in range(count)]
    in_text = {character: token for token, character in enumerate(alphabet)}
    in_answers = in_text | {" ": NO_ANSWER}
    for text, answers in examples:
        if new := set(text).difference(in_text) or set(answers).difference(in_answers):
            raise ValueError(
                f"the puzzle wrote {min(new)!r}, which the model has no token for. Its first "
                f"examples used only {alphabet!r:.300}, and later ones must keep to those:"
                + _shown((text, answers))
            )
    texts, answers = map("".join, zip(*examples, strict=True))
    questions = np.fromiter(map(in_text.get, texts), np.intp)
    targets = np.fromiter(map(in_answers.get, answers), np.intp)
    return questions.reshape(-1, n), targets.reshape(-1, n)


def _shown(example: Example) -> str:
    text, answers = map(str, example)  # they may be NumPy's strings
    return f"\n  text     {text!r:.300}\n  answers  {answers!r:.300}"
