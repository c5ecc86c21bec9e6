"""Lay out many attention maps, on one colour scale."""

import math
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ..arguments import Array, integer
from .labels import Labels
from .style import heat_map, is_signed, largest, quantity, with_scale

Chosen = int | Iterable[int] | None
GAP = np.array([0.1, 0.3])  # inches between panels: across, and down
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
    keywords = with_scale(maps, signed, largest(maps), keywords)
    rows = math.ceil(len(maps) / columns)
    many = len(maps) > MANY_PANELS

    # In inches. With a hundred panels, matplotlib's own layout would take longer than the drawing.
    least = 2.4 if len(maps) > 8 else np.clip(0.13 * maps.shape[-1], 2.8, 7)
    panel = np.maximum(0.7 * labels.panel, 1.5) if many else np.maximum(labels.panel, least)
    before = labels.margins + 0.7  # on the left, and below
    block = (panel + GAP) * (columns, rows) - GAP
    size = before + block + (1.4, 0.8)
    figure = plt.figure(figsize=tuple(size), layout="none")
    (left, bottom), (right, top) = before / size, (before + block) / size
    figure.subplots_adjust(left, bottom, right, top, *(GAP / panel))

    for number, (values, title) in enumerate(zip(maps, titles, strict=True)):
        ax = figure.add_subplot(rows, columns, number + 1)
        image = heat_map(ax, values, signed, numbered=not many, **keywords)
        labels.draw(ax, queries=number % columns == 0, keys=number + columns >= len(maps))
        # Given y, matplotlib does not search for the title's place, which is slow.
        ax.set_title(title, y=1, fontsize="medium" if many else "large")
    bar = figure.add_axes((right + 0.3 / size[0], bottom, 0.2 / size[0], top - bottom))
    figure.colorbar(image, bar, label=quantity(maps))
    return figure
