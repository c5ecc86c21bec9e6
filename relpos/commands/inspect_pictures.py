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
from ..plot.style import TABLE_COLOURS, TABLE_NAMES, offset_ticks
from ..plot.tables import row_lines

FURTHEST_COMPARED = 512  # the similarities of n rows take n * n numbers
MOST_PANELS = 128


def table_pictures(layers: list[Tables]) -> dict[str, Figure]:
    is_long = any(max(layer.max_distance) > FURTHEST_COMPARED for layer in layers)
    reach = f", up to ±{FURTHEST_COMPARED}" if is_long else ""
    figure = _grid(layers, _similarity, f"Which offsets each table treats alike{reach}")
    figure.colorbar(figure.axes[0].images[0], ax=figure.axes, label="cosine similarity", aspect=30)
    return {
        "tables.png": _grid(layers, _table, "Every table, each on its own colour scale"),
        "similarity.png": figure,
        "norms.png": _grid(layers, _norms, "The length of each row"),
    }


def _table(ax: Axes, layer: Tables, name: str, table: Array) -> None:
    plot.table(table, max_distance=layer.max_distance, ax=ax, clipped=layer.beyond == "clip")
    if name == "bias" or getattr(layer, name).ndim == 3:
        ax.set_xlabel("head" if name == "bias" else "dimension, head after head")


def _similarity(ax: Axes, layer: Tables, name: str, table: Array) -> None:
    left, right = (min(side, FURTHEST_COMPARED) for side in layer.max_distance)
    zero = layer.max_distance[0]
    near = table[zero - left : zero + right + 1]
    clipped = layer.beyond == "clip" and len(near) == len(table)
    plot.table_similarity(near, max_distance=(left, right), ax=ax, clipped=clipped, colorbar=False)
    offset_ticks(ax.xaxis, left, right, clipped, shift=left, most=3)


def _norms(ax: Axes, layer: Tables, name: str, table: Array) -> None:
    lengths = np.linalg.norm(table, axis=1)
    row_lines(ax, lengths[None], *layer.max_distance, clipped=layer.beyond == "clip")
    ax.set(ylabel="length of the row", ylim=(0, None))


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
    figure.suptitle(title, fontsize="x-large", wrap=True)
    figure.supxlabel("\n".join(lines), fontsize="small", parse_math=False)
    for number, (layer, name) in enumerate(tables, 1):
        ax = figure.add_subplot(rows, columns, number)
        path = textwrap.fill(layer.name.replace(".", ". "), 34).replace(". ", ".")  # break at dots
        heading = path.replace("$", r"\$") + f": {TABLE_NAMES[name]}"
        ax.set_title(heading, color=TABLE_COLOURS[name], fontsize="medium")
        draw(ax, layer, name, layer.matrices()[name])
    return figure
