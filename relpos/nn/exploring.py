"""The explorer's page for a character model: its attention on a text, and its answers."""

from contextlib import suppress

from ..plot.explorer import Page, render
from ..plot.explorer.contents import page_data
from .characters import CharacterModel
from .schemes.checked import name_of


def explore_model(model: CharacterModel, text: str | None = None) -> Page:
    """Show how the model reads `text`, by default an example of its puzzle."""
    text = model.example()[0] if text is None else text
    shown = page_data(model.attention(text), model.tokens(text), None)
    return render(shown | {"caption": _caption(model)})


def _caption(model: CharacterModel) -> str:
    caption = f"The task is to give {model.task.answer}."
    with suppress(ValueError):  # a loaded model may have nothing to be tested on
        caption += f" On new texts, {model.accuracy():.0%} of its answers are right."
    return f"{caption} The scheme is {name_of(model.config.positions)}."
