"""`relpos inspect`."""

from itertools import groupby
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np
from matplotlib.figure import Figure

from .. import plot
from ..data.record import Tables
from ..data.sources import locate
from ..data.tables import own_tables, read_tables
from ..data.tensors import file_kind
from ..files import check_output, writing
from ..nn.characters import CharacterModel
from ..nn.readout import effects
from ..nn.saving import load
from ..nn.schemes import SCHEMES
from ..plot.explorer import Page
from .inspect_pictures import table_pictures
from .pictures import attention, positions, save_figure

FILES = [f"{name}.png" for name in ("tables", "similarity", "norms", "positions", "attention")]
FILES += ["explore.html"]
MAX_TEXT = 512
BEYOND = {"clip": "clipped", "zero": "zero", "masked": "masked", "error": "undefined"}


def run(source: str, out: Path, text: str | None, **options: Any) -> None:
    """`options` are those of `read_tables`."""
    model = None if text is None and options.keys() & {"a_k", "a_v"} else _own_model(source)
    if text is not None and model is None:
        raise ValueError(f"--text needs a model.npz from `relpos train`, got {source}")
    has_tables = model is None or own_tables(model)
    layers = read_tables(source, **options) if has_tables or any(options.values()) else []
    pictures = _of_model(model, text) if model else {}
    if layers:
        _describe(layers)
        pictures |= table_pictures(layers)
    _save(pictures, out, source)


def _own_model(source: str) -> CharacterModel | None:
    """The model, if `source` is on disk and `relpos train` wrote it."""
    if not Path(source).expanduser().exists():
        return None
    files = locate(source, lambda name: False).files
    return load(files[0]) if files and file_kind(files[0]) == "relpos" else None


def _of_model(model: CharacterModel, text: str | None) -> dict[str, Figure | Page]:
    config, summary = model.config, SCHEMES[str(model.config.positions)].summary
    on_text = {} if text is None else _on_text(model, text, summary)
    print(f"{config.positions} positions, for the task {config.task}\n  {summary}")
    if model.task.puzzle:
        tokens, origin = model.exam()[0][:128], "new examples of the puzzle"
    else:  # a saved model keeps no text, and in random characters the content averages out
        tokens = np.random.default_rng(0).integers(len(model.alphabet), size=(128, config.length))
        origin = "random characters from the model's alphabet"
    figure = positions([effects(call) for call in model.trace(tokens)], summary, config.causal)
    figure.supxlabel(f"Measured on {origin}", fontsize="small")
    return {"positions.png": figure, **on_text}


def _on_text(model: CharacterModel, text: str, caption: str) -> dict[str, Figure | Page]:
    tokens = model.tokens(text)
    if not 0 < len(tokens) <= MAX_TEXT:
        raise ValueError(f"--text has {len(tokens)} characters; from 1 to {MAX_TEXT} can be drawn")
    caches = model.attention(text)
    if unseen := "".join(sorted(set(tokens) - {*model.alphabet, "_"})):
        warn(f"the model did not learn {unseen!r}, and reads each as unknown", stacklevel=1)
    figure = attention(caches, tokens)
    try:
        page = plot.explore(caches, tokens, caption=caption)
    except ValueError as error:  # a picture can hold a longer text than the page can
        warn(f"explore.html is not written: {error}", stacklevel=1)
        return {"attention.png": figure}
    return {"attention.png": figure, "explore.html": page}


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


def _save(pictures: dict[str, Figure | Page], out: Path, source: str) -> None:
    """Write the pictures. An earlier run's others are set aside, as they may show another model."""
    paths = [out / name for name in pictures]
    others = [out / name for name in FILES if name not in pictures]
    for path in paths + others:
        check_output(path, inputs=[source])
    with writing(*paths, outdated=others) as drafts:
        for name, picture in pictures.items():
            save_figure(picture, drafts[name])
    print("Wrote", *paths, sep="\n  ")
