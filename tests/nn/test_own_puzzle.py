"""A puzzle that a user wrote: wherever a built-in one works, and where it breaks the rules."""

import pickle
from functools import partial

import numpy as np
import pytest

from relpos import nn
from relpos.nn import puzzles, readout


def back(n, rng, places=2, characters="xyz089"):
    """The character two places back."""
    text = "".join(rng.choice(list(characters), n))
    return text, (" " * places + text)[:n]


def what_followed(n, rng):
    text = "".join(rng.choice(list("abcdefgh"), n))
    last_copies = [text.rfind(letter, 0, i) for i, letter in enumerate(text)]
    return text, "".join(text[j + 1] if j >= 0 else " " for j in last_copies)


def train(puzzle, steps=1, **options):
    return nn.train(task=puzzle, steps=steps, progress=False, **options)


@pytest.mark.parametrize("characters", ["xyz089", "aA_ $\n", "é́жЖ😀"])
def test_it_is_learned_with_its_characters_as_they_are_and_is_saved(characters, tmp_path):
    model = train(partial(back, characters=characters), steps=100)
    assert model.accuracy(24) > 0.98
    nn.save(model, tmp_path / "model.npz")
    nn.save(nn.load(tmp_path / "model.npz"), tmp_path / "again.npz")
    loaded, text = nn.load(tmp_path / "again.npz"), 3 * characters
    assert loaded.tokens(text) == list(text)
    assert loaded.predict(text) == model.predict(text)

    example, answers = loaded.example()
    assert answers[2:] == example[:-2]
    assert readout.describe(model)[0]["position_term"][0, :9].argmax() == 8 - 2
    with pytest.raises(ValueError, match="does not hold the function back"):
        loaded.accuracy()
    with pytest.raises(ValueError, match="has only"):
        loaded.predict("Q")


def test_a_built_in_puzzle_is_one_like_any_other():
    assert train(puzzles.how_far, 3, learning_rate=0.005).losses == train("how-far", 3).losses


def test_its_name_and_question_come_from_the_function_and_it_can_be_pickled():
    model = pickle.loads(pickle.dumps(train(back)))
    assert (model.task.name, model.task.answer) == ("back", "The character two places back")
    assert train(partial(back, places=3)).task.answer == "the puzzle back(places=3)"


def test_a_puzzle_with_the_name_of_a_task_is_still_its_own(tmp_path):
    def next(n, rng):
        return back(n, rng, characters="AB")

    nn.save(train(next), tmp_path / "model.npz")
    assert nn.load(tmp_path / "model.npz").tokens("AB") == ["A", "B"]


def test_one_layer_fails_what_followed_last_time_and_two_solve_it():
    one, two = (train(what_followed, 600, layers=layers).accuracy() for layers in (1, 2))
    assert one < 0.8 < 0.95 < two


def test_a_batch_with_no_answer_is_passed_over():
    def seldom(n, rng):
        return "a" * n, ("b" if rng.random() < 0.01 else " ").rjust(n)

    assert np.isfinite(train(seldom, 10).losses).all()


def new_character_later():
    calls = iter(range(10**6))
    return lambda n, rng: ("a" * n, "a" * n) if next(calls) < 1050 else ("b" * n, "a" * n)


@pytest.mark.parametrize(
    ("puzzle", "message"),
    [
        (lambda n, rng: ("a" * n, "ab"), "have 16 and 2:\n  text     'a{16}'\n  answers  'ab'"),
        (lambda n, rng: ("abc", "abc"), "n = 16, .* have 3 and 3"),
        (lambda n, rng: ("a" * n, " " * n), "answers nothing.*\n  text     'a{16}'"),
        (new_character_later(), "wrote 'b', .*\n  text     'b{16}'"),
        (lambda n, rng: "ab", "must return two strings.*got 'ab'"),
        (lambda n, rng: (["a"] * n, ["a"] * n), r"must return two strings.*\['a', "),
        (lambda n, rng: None, "must return two strings.*None"),
        (partial(back, characters="".join(map(chr, range(20_000, 23_000)))), "may use 2,000"),
        (("abc", "  a"), r"or a puzzle: a function of \(n, rng\)"),
    ],
)
def test_a_puzzle_that_breaks_the_rules_is_shown_its_example(puzzle, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(puzzle, 3)


def test_a_new_character_in_a_longer_text_is_shown_too():
    model = train(lambda n, rng: ("a" * n, "".join(chr(97 + i) for i in range(n))))
    with pytest.raises(ValueError, match="wrote 'q'"):
        model.accuracy(17)
