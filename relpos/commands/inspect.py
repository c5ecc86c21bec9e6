"""`relpos inspect`."""

import warnings
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .. import plot
from ..arguments import Array
from ..checkpoints.record import Tables
from ..checkpoints.sources import locate
from ..checkpoints.tables import own_tables, read_tables
from ..checkpoints.tensors import file_kind
from ..files import replacing, writable_folder
from ..gallery import learned
from ..nn.characters import CharacterModel
from ..nn.readout import effects
from ..nn.saving import load
from ..nn.schemes import SCHEMES
from ..nn.tasks import BATCH, LENGTH
from ..plot.explorer.page import Page
from .inspect_pictures import table_pictures
from .pictures import save_figure

FILES = (
    "tables.png",
    "similarity.png",
    "norms.png",
    "positions.png",
    "attention.png",
    "explore.html",
)
MAX_TEXT = 512
BEYOND = {"clip": "clipped", "zero": "zero", "masked": "masked", "error": "undefined"}


def run(
    source: str,
    out: Path,
    text: str | None,
    max_distance: tuple[int, int] | None,
    a_k: str | None = None,
    a_v: str | None = None,
    beyond: str | None = None,
) -> None:
    model = _own_model(source) if text is not None or (a_k, a_v) == (None, None) else None
    if text is not None:
        _check_text(text, model, source)
    if model and not own_tables(model) and (max_distance, a_k, a_v, beyond) == (None,) * 4:
        layers = []
    else:
        layers = read_tables(source, max_distance=max_distance, a_k=a_k, a_v=a_v, beyond=beyond)
    writable_folder(out, *FILES)

    pictures: dict[str, Figure | Page] = {}
    if model:
        scheme, config = str(model.config.positions), model.config
        print(f"{scheme} positions, {config.layers} layers of {config.heads} heads")
        print(f"  {SCHEMES[scheme].summary}")
        pictures["positions.png"] = figure = learned.positions(
            position_effects(model), SCHEMES[scheme].summary
        )
        figure.supxlabel(
            "Measured on random characters from the model's alphabet", fontsize="small"
        )
    if layers:
        _describe(layers)
        pictures |= table_pictures(layers)
    if model and text is not None:
        pictures |= _on_text(model, text)
    _save(pictures, out)


def _own_model(source: str) -> CharacterModel | None:
    """The model, if `source` is on disk and `relpos train` wrote it."""
    if not Path(source).expanduser().exists():
        return None
    files = locate(source, lambda name: False).files
    return load(files[0]) if files and file_kind(files[0]) == "relpos" else None


def position_effects(model: CharacterModel) -> list[dict[str, Array]]:
    """What each layer's positions do to its scores and weights, whatever the scheme.

    A saved model keeps no text. This reads random characters, whose content averages out.
    """
    tokens = np.random.default_rng(0).integers(len(model.alphabet), size=(4 * BATCH, LENGTH))
    return [effects(call) for call in model.trace(tokens, np.zeros(tokens.shape, bool))]


def _check_text(text: str, model: CharacterModel | None, source: str) -> None:
    if model is None:
        raise ValueError(f"--text needs a model.npz from `relpos train`, got {source}")
    if not 0 < (length := len(model.tokens(text))) <= MAX_TEXT:
        raise ValueError(f"--text has {length} characters; from 1 to {MAX_TEXT} can be drawn")
    if unseen := sorted(set(model.tokens(text)) - {*model.alphabet, "_"}):
        warnings.warn(
            f"the model did not learn {''.join(unseen)!r}, and reads each as 'any other character'",
            stacklevel=1,
        )


def _describe(layers: list[Tables]) -> None:
    for (summary, note), alike in groupby(layers, lambda layer: (_summary(layer), layer.note)):
        names = [layer.name for layer in alike]
        count = "1 layer" if len(names) == 1 else f"{len(names)} layers"
        print(f"{count}: {summary}", *names, sep="\n  ")
        if note:
            print(f"  note: {note}")


def _summary(layer: Tables) -> str:
    left, right = layer.max_distance
    tables = " and ".join(f"{name} {getattr(layer, name).shape}" for name in layer.matrices())
    return f"{layer.family}, {tables}, offsets {-left} to {right:+d}, {BEYOND[layer.beyond]} beyond"


def _on_text(model: CharacterModel, text: str) -> dict[str, Figure | Page]:
    caches, tokens = model.attention(text), model.tokens(text)
    figure = learned.attention([cache.weights[0] for cache in caches], tokens)
    caption = SCHEMES[str(model.config.positions)].summary
    try:
        page = plot.explore(caches, tokens, caption=caption)
    except ValueError as error:  # a picture can hold a longer text than the page can
        warnings.warn(f"explore.html is not written: {error}", stacklevel=1)
        return {"attention.png": figure}
    return {"attention.png": figure, "explore.html": page}


def _save(pictures: dict[str, Figure | Page], out: Path) -> None:
    with ExitStack() as stack:  # earlier files stay until all the new ones are ready
        for name, picture in pictures.items():
            save_figure(picture, stack.enter_context(replacing(out / name)))
    print("Wrote", *(out / name for name in pictures), sep="\n  ")
