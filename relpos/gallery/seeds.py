"""Draw a measurement together with its spread over seeds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..arguments import Array

Bars = Mapping[str, tuple[Sequence[float] | Array, str]]  # each label's values and colour


def panels(title: str, count: int, width: float = 11) -> tuple[Figure, list[Axes]]:
    figure, (row,) = plt.subplots(
        1, count, figsize=(width, 4.4), squeeze=False, layout="constrained"
    )
    figure.suptitle(title, fontsize="x-large")
    for ax in row:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, list(row)


def bars(ax: Axes, groups: Bars, digits: int) -> None:
    """A labelled bar at each mean, and a dot for each seed."""
    for at, (values, colour) in enumerate(groups.values()):
        ax.bar(at, np.mean(values), 0.7, color=colour)
        if len(values) > 1:
            ax.scatter(
                at + np.linspace(-0.18, 0.18, len(values)),
                values,
                16,
                "white",
                edgecolors="black",
                zorder=3,
            )
        label = f"{np.mean(values):.{digits}f}"
        ax.annotate(label, (at, max(values)), (0, 5), textcoords="offset points", ha="center")
    ax.set_xticks(range(len(groups)), groups)
    ax.margins(y=0.12)


def band(
    ax: Axes, x: ArrayLike, by_seed: ArrayLike, middle: Callable[..., Any] = np.mean, **look: Any
) -> None:
    """A line through the middle of the seeds, shaded from the lowest to the highest."""
    values = np.asarray(by_seed)
    ax.plot(x, middle(values, axis=0), **{"marker": "o", "markersize": 4, **look})
    ax.fill_between(
        x, values.min(axis=0), values.max(axis=0), color=look["color"], alpha=0.25, linewidth=0
    )
