"""Lay out many attention maps, on one colour scale."""

import math
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ..arguments import Array, integer
from .labels import Labels
from .style import heat_map, is_signed, quantity, with_scale

Chosen = int | Iterable[int] | None
Box = tuple[float, float, float, float]  # left, bottom, width and height, as parts of the figure
GAP = np.array([0.1, 0.3])  # inches between panels: across, and down
FEW_PANELS = 8  # more than these share their labels
MANY_PANELS = 24  # more than these are drawn small, and without their numbers


def choose(name: str, chosen: Chosen, count: int, title: str) -> tuple[list[int], list[str]]:
    """The numbers of the layers or heads to draw, and their titles.

    One that comes alone has no title: it may have been cut from anywhere in a model.
    """
    if chosen is None:
        return list(range(count)), [title.format(n) if count > 1 else "" for n in range(count)]
    given: Any = chosen if np.iterable(chosen) else [chosen]
    numbers = [integer(name, n) for n in given]
    if not numbers or any(not -count <= n < count for n in numbers):
        raise ValueError(f"{name} must be among 0 to {count - 1}, got {numbers}")
    return [n % count for n in numbers], [title.format(n % count) for n in numbers]


def grid(maps: Array, titles: list[str], columns: int, labels: Labels, **keywords: Any) -> Figure:
    """Draw ``(panels, n_q, n_k)``, row by row. The keywords go to `imshow`."""
    signed = is_signed(maps)
    keywords = with_scale(maps, signed, keywords)
    rows, many = math.ceil(len(maps) / columns), len(maps) > MANY_PANELS
    shared = len(maps) > FEW_PANELS or labels.are_long
    if many:
        figure, bar = _fixed_layout(rows, columns, labels)
    else:
        least = 2.4 if shared else np.clip(0.13 * maps.shape[-1], 2.8, 7)
        panel = np.maximum(labels.panel, least) + GAP
        size = panel * (columns, rows) + labels.margins + (1.4, 0.8)
        figure, bar = plt.figure(figsize=tuple(size), layout="compressed"), None

    places = figure.add_gridspec(rows, columns)
    panels = [figure.add_subplot(places[number]) for number in range(len(maps))]
    for number, (ax, values, title) in enumerate(zip(panels, maps, titles, strict=True)):
        image = heat_map(ax, values, signed, numbered=not many, **keywords)
        left, bottom = number % columns == 0, number + columns >= len(maps)
        labels.draw(ax, queries=left or not shared, keys=bottom or not shared)
        ax.set(xlabel="key j" if bottom else "", ylabel="query i" if left else "")
        # Given y, matplotlib does not search for the title's place, which is slow.
        ax.set_title(title, y=1, fontsize="medium" if many else "large")
    cax = None if bar is None else figure.add_axes(bar)
    figure.colorbar(image, cax, panels, label=quantity(maps), shrink=0.8, pad=0.02)
    return figure


def _fixed_layout(rows: int, columns: int, labels: Labels) -> tuple[Figure, Box]:
    """An empty figure, and the place for its colour bar.

    With a hundred panels, matplotlib's own layout would take as long as the drawing.
    """
    panel = np.maximum(0.7 * labels.panel, 1.5)  # inches, like the next three
    before, after = labels.margins + 0.7, np.array([1.4, 0.8])  # left and below; right and above
    block = (panel + GAP) * (columns, rows) - GAP
    size = before + block + after
    (left, bottom), (right, top) = before / size, (before + block) / size
    figure = plt.figure(figsize=tuple(size), layout="none")
    figure.subplots_adjust(left, bottom, right, top, *(GAP / panel))
    return figure, (right + 0.3 / size[0], bottom, 0.2 / size[0], top - bottom)
