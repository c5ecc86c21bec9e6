"""Pictures of a checkpoint's tables, for `relpos inspect` and for the gallery."""

import math
import textwrap
from collections.abc import Iterator

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from .. import plot
from ..arguments import Array
from ..checkpoints.record import Tables
from ..nn.schemes import SCHEMES
from ..plot import style
from ..plot.tables import similarity
from ..studies.checkpoints import NEAR, cosines
from ..studies.study import Record, measured
from .learned import COLOURS, NAMES, positions


def every_table(layers: list[Tables]) -> Figure:
    title = "Every table, by offset, each on its own colour scale"
    rows = max(sum(layer.max_distance) for layer in layers)
    figure, panels = _grid(layers, title, height=4 if rows > 128 else 3)  # a pixel for each of T5's
    for ax, layer, name, table in panels:
        clipped = layer.beyond == "clip"
        plot.table(table, max_distance=layer.max_distance, ax=ax, clipped=clipped)
        ax.set_xlabel("head" if name == "bias" else "dimension")
    return figure


def every_similarity(layers: list[Tables]) -> Figure:
    figure, panels = _grid(layers, "Which offsets each table treats alike")
    for ax, layer, _, table in panels:
        similarity(
            cosines(table),
            *layer.max_distance,
            ax,
            layer.beyond == "clip",
            False,
            most=5,
            aspect="auto",
        )
    _similarity_bar(figure, figure.axes)
    return figure


def every_norm(layers: list[Tables]) -> Figure:
    figure, panels = _grid(layers, "The length of each row", height=2.4)
    for ax, layer, name, table in panels:
        _norms(ax, np.linalg.norm(table, axis=1), *layer.max_distance, layer.beyond, name)
    return figure


def own_positions(layers: list[Record], scheme: str) -> Figure:
    figure = positions(layers, SCHEMES[scheme].summary)
    figure.supxlabel("Measured on random characters from the model's alphabet", fontsize="small")
    return figure


def _grid(
    layers: list[Tables], title: str, height: float = 3.0
) -> tuple[Figure, list[tuple[Axes, Tables, str, Array]]]:
    """A titled panel for each table: every a^K, then every a^V."""
    labels = dict(zip((layer.name for layer in layers), _short_names(layers), strict=True))
    tables = [(layer, name) for name in NAMES for layer in layers if name in layer.matrices()]
    columns = len(tables) if len(tables) <= 4 else min(len(layers), 6)
    rows = math.ceil(len(tables) / columns)
    figure = plt.figure(
        figsize=(max(6, 3.2 * columns + 0.8), height * rows + 0.6), layout="constrained"
    )
    families = " and ".join(dict.fromkeys(layer.family for layer in layers))
    figure.suptitle(f"{title} ({families})", fontsize="x-large")
    if notes := _notes(layers, letters=int(14 * figure.get_figwidth())):
        figure.supxlabel(notes, fontsize="small", parse_math=False)
        figure.set_figheight(figure.get_figheight() + 0.15 * (notes.count("\n") + 1))
    panels = []
    for number, (layer, name) in enumerate(tables, 1):
        ax = figure.add_subplot(rows, columns, number)
        ax.set_title(f"{labels[layer.name]}: {NAMES[name]}", color=COLOURS[name], fontsize="medium")
        panels.append((ax, layer, name, layer.matrices()[name]))
    return figure, panels


def _notes(layers: list[Tables], letters: int) -> str:
    """What was converted or assumed stays with the picture, wherever that is shown."""
    notes = dict.fromkeys(layer.note for layer in layers if layer.note)
    return "\n".join(textwrap.fill(note, letters) for note in notes)


def _short_names(layers: list[Tables]) -> Iterator[str]:
    """Drop the parts of the path that all the layers share, but for the last of them."""
    paths = [layer.name.replace("$", r"\$").split(".") for layer in layers]
    shared = next(
        (i for i, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1), 0
    )
    for path in paths:
        spaced = ". ".join(path[max(shared - 1, 0) :])  # so that a long one breaks at its dots
        yield textwrap.fill(spaced, 30).replace(". ", ".")


def _norms(ax: Axes, norms: Array, left: int, right: int, beyond: str, name: str) -> None:
    ax.plot(
        np.arange(-left, right + 1),
        norms,
        ".-",
        color=COLOURS[name],
        markersize=4,
        label=NAMES[name],
    )
    style.offset_ticks(ax.xaxis, left, right, beyond == "clip", most=5)
    ax.set(xlabel=style.OFFSET, ylabel="length of the row")
    ax.update_datalim([(0, 0)])
    ax.spines[["top", "right"]].set_visible(False)


def _similarity_bar(figure: Figure, panels: list[Axes]) -> None:
    figure.colorbar(
        panels[0].images[0], ax=panels, label="cosine similarity", shrink=0.8, aspect=30, pad=0.01
    )


def _recorded(layers: list[Record], title: str, credit: str) -> Figure:
    """A column for each layer: each table's similarities, and under them the norms."""
    names = [name for name in ("a_k", "a_v") if name in layers[0]]
    side = min(3.3, 15 / len(layers))
    figure, panels = plt.subplots(
        len(names) + 1,
        len(layers),
        figsize=(max(8, side * len(layers) + 1), side * len(names) + 2.6),
        height_ratios=[side] * len(names) + [1.7],
        squeeze=False,
        layout="constrained",
    )
    for layer, column in zip(layers, panels.T, strict=True):
        (left, right), beyond = layer["max_distance"], layer["beyond"]
        for name, ax in zip(names, column, strict=False):
            table = layer[name]
            similarity(
                np.array(table["similarity"]),
                left,
                right,
                ax,
                beyond == "clip",
                False,
                most=5,
                aspect="auto",
            )
            ax.set_title(f"layer {layer['number']}: {NAMES[name]}", color=COLOURS[name])
            ax.set_xlabel("")
            _norms(column[-1], table["norms"], left, right, beyond, name)
    for ax in panels[:, 1:].flat:
        ax.set_ylabel("")
    for ax in panels[-1, 1:]:
        ax.sharey(panels[-1, 0])
    panels[-1, 0].autoscale()
    panels[-1, 0].legend(frameon=False, ncols=2, loc="upper left")
    _similarity_bar(figure, list(panels[:-1].flat))
    figure.suptitle(title, fontsize="x-large")
    figure.supxlabel(credit, fontsize="small")
    return figure


def piper(results: Record) -> Figure:
    return _recorded(
        measured(results, "piper", "layers")[0],
        "Piper's first $a^K$ treats left and right alike; $a^V$ in layers 3 and 4 does not",
        "Derived from en_US-ljspeech-medium in rhasspy/piper-voices (MIT licence)",
    )


def w2v_bert(results: Record) -> Figure:
    return _recorded(
        measured(results, "w2v-bert", "layers")[0],
        "w2v-BERT tells near offsets apart, and treats far ones alike",
        "Derived from facebook/w2v-bert-2.0 (MIT licence)",
    )


def t5(results: Record) -> Figure:
    layers = measured(results, "t5", "layers")[0]
    widths = [len(layer["near_weights"][0]) for layer in layers]
    figure, (panels,) = plt.subplots(
        1, len(layers), figsize=(12, 4), width_ratios=widths, squeeze=False, layout="constrained"
    )
    top = style.largest(*(layer["near_weights"] for layer in layers))
    for ax, layer, width in zip(panels, layers, widths, strict=True):
        weights = np.array(layer["near_weights"])
        image = style.heat_map(ax, weights, False, norm=PowerNorm(0.5, 0, top), aspect="auto")
        style.offset_ticks(
            ax.xaxis, NEAR, width - NEAR - 1, clipped=False, shift=NEAR, most=width // 2 + 1
        )
        ax.set(title=layer["name"].split(".")[0], xlabel=style.OFFSET, ylabel="head")
    figure.colorbar(image, ax=panels, label="weight from the bias alone (square-root scale)")
    figure.suptitle(
        "T5's bias gives most encoder heads one side, and each head its own range",
        fontsize="x-large",
    )
    figure.supxlabel("Derived from google-t5/t5-small (Apache-2.0 licence)", fontsize="small")
    return figure
