"""Five puzzles that one causal head can solve, if its positions allow it.

A puzzle is a function ``(n, rng) -> text, answers``. It writes a random text of n characters, and
an answer under each, with a space where there is none. Its docstring says what is asked.
Yours can be used wherever these can. Each of these has its rule in a second function, so that a
text which you type can be answered too.
"""

from numpy.random import Generator

LETTERS, DIGITS = "abcdefgh", "0123456789"


def letters(n: int, rng: Generator) -> str:
    return "".join([LETTERS[i] for i in rng.integers(len(LETTERS), size=n).tolist()])


def three_back(n: int, rng: Generator) -> tuple[str, str]:
    """the letter three places back"""
    text = letters(n, rng)
    return text, solve_three_back(text)


def solve_three_back(text: str) -> str:
    return ("   " + text)[: len(text)]


def told_where(n: int, rng: Generator) -> tuple[str, str]:
    """at a digit, the character that far back"""
    bag = 5 * LETTERS + 4 * "12345"  # one in three is a digit
    text = "".join([bag[i] for i in rng.integers(len(bag), size=n).tolist()])
    return text, solve_told_where(text)


def solve_told_where(text: str) -> str:
    answers = [" "] * len(text)
    for i, character in enumerate(text):
        if character in DIGITS and int(character) <= i:
            answers[i] = text[i - int(character)]
    return "".join(answers)


def how_far(n: int, rng: Generator) -> tuple[str, str]:
    """how far back this letter's last copy is"""
    text = letters(n, rng)
    return text, solve_how_far(text)


def solve_how_far(text: str) -> str:
    answers = [" "] * len(text)
    for i, letter in enumerate(text):
        last_copy = text.rfind(letter, max(i - 7, 0), i)
        if last_copy >= 0:
            answers[i] = str(i - last_copy)
    return "".join(answers)


def needle(n: int, rng: Generator) -> tuple[str, str]:
    """in the second half, the first half's one digit"""
    text, at = letters(n, rng), rng.integers(max(n // 2, 1))
    text = text[:at] + str(rng.integers(10)) + text[at + 1 :]
    return text, solve_needle(text)


def solve_needle(text: str) -> str:
    """A text that you type has an answer only if its first half has exactly one digit."""
    digits = [i for i, character in enumerate(text) if character in DIGITS]
    if len(digits) != 1 or digits[0] >= len(text) / 2:
        return " " * len(text)
    return _in_the_second_half(text, text[digits[0]])


def first(n: int, rng: Generator) -> tuple[str, str]:
    """in the second half, the first letter"""
    text = letters(n, rng)
    return text, solve_first(text)


def solve_first(text: str) -> str:
    return _in_the_second_half(text, text[0])


def _in_the_second_half(text: str, answer: str) -> str:
    return (answer * (len(text) // 2)).rjust(len(text))
