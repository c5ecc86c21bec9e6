"""Five puzzles that one causal head can solve, if its positions allow it.

The tokens are letters and digits, so a puzzle is a text like any other.
"""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

LETTERS, DIGITS = "abcdefgh", "0123456789"
ALPHABET = LETTERS + DIGITS


class Puzzle(NamedTuple):
    write: Callable[[int, Generator], str]  # a random text of n characters
    answer: Callable[[str, int], str]  # at place i of a text; a space if there is none
    characters: str = LETTERS  # all that `write` uses

    def example(self, length: int, rng: Generator) -> tuple[str, str]:
        text = self.write(length, rng)
        return text, "".join(self.answer(text, i) for i in range(length))


def letters(n: int, rng: Generator) -> str:
    return "".join(LETTERS[i] for i in rng.integers(len(LETTERS), size=n))


def letters_and_digits(n: int, rng: Generator) -> str:
    """About one character in three is a digit from 1 to 5."""
    draws = zip(letters(n, rng), rng.integers(1, 6, size=n), rng.random(n), strict=True)
    return "".join(str(digit) if chance < 1 / 3 else letter for letter, digit, chance in draws)


def letters_and_one_digit(n: int, rng: Generator) -> str:
    """The digit is in the first half."""
    text, at = letters(n, rng), rng.integers(max(n // 2, 1))
    return text[:at] + str(rng.integers(10)) + text[at + 1 :]


def three_back(text: str, i: int) -> str:
    return text[i - 3] if i >= 3 else " "


def told_where(text: str, i: int) -> str:
    return text[i - int(text[i])] if text[i] in DIGITS and int(text[i]) <= i else " "


def how_far(text: str, i: int) -> str:
    last_copy = text.rfind(text[i], 0, i)
    return str(i - last_copy) if last_copy >= 0 and i - last_copy < 8 else " "


def needle(text: str, i: int) -> str:
    return text.strip(LETTERS) if i >= len(text) / 2 else " "


def first(text: str, i: int) -> str:
    return text[0] if i >= len(text) / 2 else " "


THREE_BACK = Puzzle(letters, three_back)  # one offset, whatever the query
TOLD_WHERE = Puzzle(letters_and_digits, told_where, LETTERS + "12345")  # the query picks an offset
HOW_FAR = Puzzle(letters, how_far)  # the answer is an offset
NEEDLE = Puzzle(letters_and_one_digit, needle, ALPHABET)  # the key may be any distance away
FIRST = Puzzle(letters, first)  # the key is known by its absolute position
