"""The explorer's page for a character model: its attention on a text, and its answers."""

import textwrap
from contextlib import suppress
from typing import Any

from ..plot.explorer import Page, render
from ..plot.explorer.contents import page_data
from ..plot.names import printable
from .characters import CharacterModel

SHOWN = 20  # the most characters in a phrase of the held-out text


def explore_model(
    model: CharacterModel,
    text: str | None = None,
    *,
    answers: str | None = None,
    accuracy: float | None = None,
) -> Page:
    """Show how the model reads `text`, by default its `sample`, and what it answers.

    Give the true `answers` if the task cannot work them out, and the `accuracy` if you have it.
    """
    if text is None:
        text, answers = sample(model)
    shown = page_data(model.attention(text), model.tokens(text), None)
    caption = f"The task is “{model.task.name}”: {model.task.answer}."
    with suppress(ValueError):  # a loaded model may have nothing to be tested on
        accuracy = model.accuracy() if accuracy is None else accuracy
        caption += f" Its accuracy on new texts of length {model.config.length} is {accuracy:.1%}."
    return render(shown | {"caption": caption, "questions": questions(model, text, answers)})


def sample(model: CharacterModel) -> tuple[str, str]:
    """A new puzzle and its answers; or a held-out phrase as the model gets it, and as it is."""
    if model.task.puzzle:
        return model.example()
    if not model.held_out:
        raise ValueError("a loaded model has no held-out text; give a text to show")
    sentence = model.held_out.partition(". ")[2] or model.held_out
    phrase = textwrap.wrap(sentence[: 2 * SHOWN], min(SHOWN, model.config.length))[0]
    if model.config.task == "next":
        return phrase, phrase
    word = max(phrase.split(), key=len)
    middle = phrase.index(word) + len(word) // 2
    return f"{phrase[:middle]}_{phrase[middle + 1 :]}", phrase


def questions(model: CharacterModel, text: str, answers: str | None) -> list[dict[str, Any]]:
    """Each place where something is asked: the model's answer, and the true one if it is known."""
    given = model.fill(text) if model.config.task == "fill" else model.predict(text)
    return [
        {"i": i, "given": printable(given[i]), "truth": truth and printable(truth)}
        for i, truth in _truths(model, "".join(model.tokens(text)), answers).items()
    ]


def _truths(model: CharacterModel, text: str, answers: str | None) -> dict[int, str | None]:
    if answers is not None and len(answers) != len(text):
        raise ValueError(f"there are {len(answers)} answers for {len(text)} characters")
    if model.config.task == "next":
        return dict(enumerate([*text[1:], None]))
    if model.config.task == "fill":
        return {i: answers and answers[i] for i in range(len(text)) if text[i] == "_"}
    if answers is None and model.task.solve:
        answers = model.task.solve(text)
    if answers is None:
        return dict.fromkeys(range(len(text)))
    return {i: answer for i, answer in enumerate(answers) if answer != " "}
