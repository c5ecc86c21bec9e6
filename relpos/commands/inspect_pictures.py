"""Pictures of every table in a checkpoint."""

import math
import textwrap
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plot
from ..arguments import Array
from ..data.record import Tables
from ..plot import style
from ..plot.style import TABLE_COLOURS, TABLE_NAMES
from . import pictures

FURTHEST_COMPARED = 512  # the similarities of n rows take n * n numbers
MOST_PANELS = 128


def table_pictures(layers: list[Tables]) -> dict[str, Figure]:
    alike = "Which offsets each table treats alike"
    if any(max(layer.max_distance) > FURTHEST_COMPARED for layer in layers):
        alike += f", up to ±{FURTHEST_COMPARED}"
    similarity = _grid(layers, _similarity, alike)
    panels, image = similarity.axes, similarity.axes[0].images[0]
    similarity.colorbar(image, ax=panels, label="cosine similarity", aspect=30, pad=0.01)
    return {
        "tables.png": _grid(layers, _table, "Every table, each on its own colour scale"),
        "similarity.png": similarity,
        "norms.png": _grid(layers, _norms, "The length of each row"),
    }


def _table(ax: Axes, layer: Tables, name: str, table: Array) -> None:
    stored = table if name == "bias" else getattr(layer, name)  # with any heads still apart
    pictures.table(ax, stored, layer.max_distance, layer.beyond == "clip")
    if name == "bias":
        ax.set_xlabel("head")


def _similarity(ax: Axes, layer: Tables, name: str, table: Array) -> None:
    left, right = (min(side, FURTHEST_COMPARED) for side in layer.max_distance)
    zero = layer.max_distance[0]
    near = table[zero - left : zero + right + 1]
    clipped = layer.beyond == "clip" and len(near) == len(table)
    plot.table_similarity(near, max_distance=(left, right), ax=ax, clipped=clipped, colorbar=False)
    style.offset_ticks(ax.xaxis, left, right, clipped, shift=left, most=3)


def _norms(ax: Axes, layer: Tables, name: str, table: Array) -> None:
    left, right = layer.max_distance
    lengths = np.linalg.norm(table, axis=1)
    ax.plot(range(-left, right + 1), lengths, ".-", color=TABLE_COLOURS[name])
    style.offset_ticks(ax.xaxis, left, right, layer.beyond == "clip", most=5)
    ax.set(xlabel=style.OFFSET, ylabel="length of the row", ylim=(0, None))


def _grid(
    layers: list[Tables], draw: Callable[[Axes, Tables, str, Array], None], title: str
) -> Figure:
    """A panel for each table: every a^K, then every a^V. The notes stand under them."""
    tables = [(x, name) for name in TABLE_NAMES for x in layers if name in x.matrices()]
    if len(tables) > MOST_PANELS:
        raise ValueError(f"only {MOST_PANELS} tables can be drawn; choose some with --a-k or --a-v")
    columns = len(tables) if len(tables) <= 4 else min(len(layers), 6)
    rows, width = math.ceil(len(tables) / columns), max(6.5, 3.2 * columns + 0.8)
    notes = dict.fromkeys(layer.note for layer in layers)
    lines = [line for note in notes for line in textwrap.wrap(note, int(14 * width))]
    figure = plt.figure(figsize=(width, 3.2 * rows + 0.6 + 0.15 * len(lines)), layout="constrained")
    families = " and ".join(dict.fromkeys(layer.family for layer in layers))
    figure.suptitle(f"{title} ({families})", fontsize="x-large", wrap=True)
    figure.supxlabel("\n".join(lines), fontsize="small", parse_math=False)
    for number, (layer, name) in enumerate(tables, 1):
        ax = figure.add_subplot(rows, columns, number)
        symbol, colour = TABLE_NAMES[name], TABLE_COLOURS[name]
        ax.set_title(f"{_short_name(layer, layers)}: {symbol}", color=colour, fontsize="medium")
        draw(ax, layer, name, layer.matrices()[name])
    return figure


def _short_name(layer: Tables, layers: list[Tables]) -> str:
    """Drop the parts of the path that all the layers share, but for the last of them."""
    levels = zip(*(other.name.split(".") for other in layers), strict=False)
    shared = next((at for at, names in enumerate(levels) if len(set(names)) > 1), 0)
    parts = layer.name.replace("$", r"\$").split(".")[max(shared - 1, 0) :]
    return textwrap.fill(". ".join(parts), 30).replace(". ", ".")  # a long one breaks at its dots
