"""Pictures of one table, by signed offset."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..arguments import Array, MaxDistance, window
from .arrays import checked
from .style import LINES, MARKERS, OFFSET, axes, heat_map, offset_ticks


def table(
    table: ArrayLike,
    *,
    max_distance: MaxDistance | None = None,
    ax: Axes | None = None,
    clipped: bool = True,
    colorbar: bool = True,
    **keywords: Any,
) -> Axes:
    """Draw a ``(rows, d)`` table, one row for each offset.

    Pass ``clipped=False`` if pairs beyond the window get no row. Other keywords go to `imshow`.
    """
    values = checked("table", table, "(rows, d)", 2)
    left, right = window(max_distance, len(values))
    ax = axes(ax)
    keywords.setdefault("aspect", "auto")
    image = heat_map(ax, values, signed=True, **keywords)
    offset_ticks(ax.yaxis, left, right, clipped, shift=left, most=9)
    ax.set(xlabel="dimension", ylabel=OFFSET)
    if colorbar:
        ax.figure.colorbar(image, ax=ax)
    return ax


def table_similarity(
    table: ArrayLike,
    *,
    max_distance: MaxDistance | None = None,
    ax: Axes | None = None,
    clipped: bool = True,
    colorbar: bool = True,
    **keywords: Any,
) -> Axes:
    """Draw the cosine similarity between each two rows of a ``(rows, d)`` table.

    A zero row has no direction, and is grey. The options are those of `table`.
    """
    values = checked("table", table, "(rows, d)", 2).astype(float)
    left, right = window(max_distance, len(values))
    ax = axes(ax)
    image = heat_map(ax, cosines(values), signed=True, top=1, **keywords)
    for axis in (ax.xaxis, ax.yaxis):
        offset_ticks(axis, left, right, clipped, shift=left, most=9)
    ax.set(xlabel=OFFSET, ylabel=OFFSET)
    if colorbar:
        ax.figure.colorbar(image, ax=ax, label="cosine similarity")
    return ax


def cosines(table: Array) -> Array:
    """Between each two rows; NaN for a row of zeros."""
    norms = np.linalg.norm(table, axis=1, keepdims=True)
    directions: Array = table / np.where(norms == 0, np.nan, norms)
    return directions @ directions.T


def row_lines(ax: Axes, by_row: Array, left: int, right: int, clipped: bool = True) -> Axes:
    """Draw ``(heads, rows)`` numbers against the offset. Clipped ends stand apart from the line."""
    offsets = np.arange(-left, right + 1)
    inner = slice(1, -1) if clipped else slice(None)
    for head, (values, colour, marker) in enumerate(zip(by_row, cycle(LINES), cycle(MARKERS))):
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4}
        ax.plot(offsets[inner], values[inner], label=f"head {head}", **style)
        if clipped:
            ax.plot(offsets[[0, -1]], values[[0, -1]], linestyle="none", **style)
    offset_ticks(ax.xaxis, left, right, clipped, most=9 if left == right <= 4 else 6)
    ax.set_xlabel(OFFSET)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
