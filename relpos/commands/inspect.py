"""`relpos inspect`."""

from itertools import groupby
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from ..data.record import Tables
from ..data.sources import locate
from ..data.tables import own_tables, read_tables
from ..data.tensors import file_kind
from ..files import check_output, writing
from ..nn import schemes
from ..nn.characters import CharacterModel
from ..nn.examples import pose
from ..nn.readout import SAMPLE, effects
from ..nn.saving import load
from .inspect_pictures import table_pictures
from .pictures import Pictures, on_text, positions, save_figure

FILES = [f"{name}.png" for name in ("tables", "similarity", "norms", "positions", "attention")]
FILES += ["explore.html"]
MAX_TEXT = 512
BEYOND = {"clip": "clipped", "error": "undefined"}


def run(source: str, out: Path, text: str | None, **options: Any) -> None:
    """`options` are those of `read_tables`."""
    model = None if text is None and options.keys() & {"a_k", "a_v"} else _own_model(source)
    if text is not None and model is None:
        raise ValueError(f"--text needs a model.npz from `relpos train`, got {source}")
    has_tables = model is None or own_tables(model)
    layers = read_tables(source, **options) if has_tables or any(options.values()) else []
    pictures = _of_model(model, text) if model else {}
    for summary, alike in groupby(layers, _summary):
        names = [layer.name for layer in alike]
        print(f"{len(names)} layer{'s' if names[1:] else ''}: {summary}", *names, sep="\n  ")
    if layers:
        pictures |= table_pictures(layers)
    paths = [out / name for name in FILES]
    check_output(*paths, inputs=[source])
    with writing(*(out / name for name in pictures), outdated=paths) as drafts:
        for name, picture in pictures.items():
            save_figure(picture, drafts[name])


def _own_model(source: str) -> CharacterModel | None:
    """The model, if `source` is on disk and `relpos train` wrote it."""
    if not Path(source).expanduser().exists():
        return None
    files = locate(source, lambda name: False).files
    return load(files[0]) if files and file_kind(files[0]) == "relpos" else None


def _of_model(model: CharacterModel, text: str | None) -> Pictures:
    config, summary = model.config, schemes.find(model.config.positions).summary
    if text is not None:
        _check_text(model, text)
    pictures = on_text(model, text) if text is not None or model.task.puzzle else {}
    print(f"{config.positions} positions, for the task {model.task.name}\n  {summary}")

    rng, count = np.random.default_rng(0), SAMPLE // config.length
    if model.task.puzzle:
        tokens, _ = pose(model.task.puzzle, model.alphabet, count, config.length, rng)
    else:  # a saved model keeps no text, and in random characters the content averages out
        tokens = rng.integers(len(model.alphabet), size=(count, config.length))
    figure = positions([effects(call) for call in model.trace(tokens)], config)
    origin = "examples of the puzzle" if model.task.puzzle else "random characters"
    figure.supxlabel(f"Measured on {origin}", fontsize="small")
    return {"positions.png": figure, **pictures}


def _check_text(model: CharacterModel, text: str) -> None:
    tokens = model.tokens(text)
    if not 0 < len(tokens) <= MAX_TEXT:
        raise ValueError(f"--text has {len(tokens)} characters; from 1 to {MAX_TEXT} can be drawn")
    hidden = "_" if model.config.task == "fill" else ""
    unseen = "".join(sorted(set(tokens).difference(model.alphabet, hidden)))
    if unseen and not model.task.puzzle:  # a puzzle's model refuses them itself
        warn(f"the model did not learn {unseen!r}, and reads each as unknown", stacklevel=1)


def _summary(layer: Tables) -> str:
    left, right = layer.max_distance
    tables = " and ".join(f"{name} {getattr(layer, name).shape}" for name in layer.matrices())
    reach = f"offsets {-left} to {right:+d}, {BEYOND.get(layer.beyond, layer.beyond)} beyond"
    return f"{layer.family}, {tables}, {reach}" + (f"\n  note: {layer.note}" if layer.note else "")
