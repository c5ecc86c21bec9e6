"""Figures that explain the method, and need no study."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from .. import plot
from ..attention.positions import relative_index
from ..plot.style import A_K, A_V, BOTH, CONTENT, NEITHER, offset_label
from .drawing import panels


def canvas(title: str, height: float) -> tuple[Figure, Axes]:
    figure, (ax,) = panels(title, height=height + 0.3)
    ax.set(xlim=(0, 6), ylim=(0, height))
    ax.set_axis_off()
    return figure, ax


def box(ax: Axes, x: float, y: float, text: str, colour: str = BOTH) -> Text:
    frame = {"boxstyle": "round,pad=0.35", "fc": "white", "ec": colour}
    return ax.text(x, y, text, ha="center", va="center", bbox=frame)


def arrow(ax: Axes, start: Text, end: Text) -> None:
    """From the edge of one box to the edge of another."""
    look = {
        "arrowstyle": "-|>",
        "color": NEITHER,
        "patchA": start.get_bbox_patch(),
        "patchB": end.get_bbox_patch(),
    }
    ax.annotate("", end.get_position(), start.get_position(), arrowprops=look)


def edges() -> Figure:
    """After the paper's Figure 1: the input as a graph whose edges are labelled by offset."""
    words, k, query = "the old cat sat on a warm mat".split(), 2, 3  # noqa: SIM905
    offsets = relative_index(len(words), len(words), k)[query] - k
    title = f"Each edge carries its offset's vector, clipped here at k = {k}"
    figure, (ax,) = panels(title, height=3.1)
    colours = {-2: "#2166AC", -1: "#67A9CF", 0: BOTH, 1: "#EF8A62", 2: "#B2182B"}
    for j, (word, offset) in enumerate(zip(words, offsets, strict=True)):
        colour, reach = colours[offset], j - query
        box(ax, j, -0.22, word, colour).set_fontsize("large")
        angle = np.linspace(0, np.pi, 80)
        if reach:
            x, y = query + reach * (1 - np.cos(angle)) / 2, 0.5 * abs(reach) * np.sin(angle)
            ax.text(j, -0.65, f"j − i = {offset_label(reach)}", ha="center", color="#666666")
        else:  # a loop under the word
            x, y = query - 0.18 * np.cos(angle), -0.44 - 0.35 * np.sin(angle)
        ax.plot(x[:-2], y[:-2], color=colour, linewidth=2)
        tip = {"arrowstyle": "-|>", "color": colour, "mutation_scale": 15, "shrinkB": 0}
        ax.annotate("", (x[-1], y[-1]), (x[-8], y[-8]), arrowprops=tip)
        label, height = f"$a_{{{offset_label(offset)}}}$", y[40] + (0.1 if reach else -0.25)
        ax.text(x[40] + 0.1 * np.sign(reach), height, label, ha="center", color=colour, fontsize=13)
    ax.set(xlim=(-0.6, len(words) - 0.4), ylim=(-1.15, 2.35))
    ax.set_axis_off()
    return figure


def index() -> Figure:
    figure, axes = panels("Pairs with the same clipped offset share a table row", 1, 2)
    windows = {(2, 2): "k = 2", (3, 1): "3 to the left, 1 to the right"}
    for ax, (window, title) in zip(axes, windows.items(), strict=True):
        rows = relative_index(6, 6, window)
        plot.index_matrix(rows, max_distance=window, ax=ax, colorbar=False, vmax=4).set_title(title)
    return figure


def graph() -> Figure:
    figure, ax = canvas("The backward pass visits the forward pass's steps in reverse", 4.4)
    key = box(ax, 0.6, 4.05, "key\n(n, $d_k$)", CONTENT)
    query = box(ax, 1.7, 4.05, "query\n(n, $d_k$)", CONTENT)
    a_k = box(ax, 2.9, 4.05, "a_k\n(2k + 1, $d_k$)", A_K)
    value = box(ax, 0.6, 1.95, "value\n(n, $d_v$)", CONTENT)
    a_v = box(ax, 2.9, 1.95, "a_v\n(2k + 1, $d_v$)", A_V)
    scores = box(ax, 1.7, 3.0, "scores\n(n, n)")
    weights = box(ax, 1.7, 1.95, "weights\n(n, n)")
    out = box(ax, 1.7, 0.95, "out\n(n, $d_v$)")
    loss = box(ax, 1.7, 0.15, "loss")
    for end, starts in [
        (scores, [key, query, a_k]),
        (weights, [scores]),
        (out, [value, weights, a_v]),
        (loss, [out]),
    ]:
        for start in starts:
            arrow(ax, start, end)

    steps = {
        0.4: "We are given d_out",
        1.45: "1. Back through the output:\nd_value, d_a_v, d_weights",
        2.5: "2. Back through the softmax:\nd_scores",
        3.5: "3. Back through the scores:\nd_key, d_a_k, d_query",
    }
    for y, text in steps.items():
        ax.text(3.85, y, text, va="center")
    look = {"arrowstyle": "-|>", "color": BOTH, "linewidth": 2}
    ax.annotate("", (3.7, 4.1), (3.7, 0.2), arrowprops=look)
    return figure


def layer() -> Figure:
    figure, ax = canvas("In a layer, $a^K$ enters the scores and $a^V$ the weighted sum", 5.4)
    x = box(ax, 3, 5.2, "x   (n, width)")
    scores = box(ax, 2.35, 2.75, "scores, softmax\n(heads, n, n)")
    mix = box(ax, 3, 1.75, "weighted sum\n(heads, n, d)")
    for at, name, end in [(1.7, "query", scores), (3, "key", scores), (4.3, "value", mix)]:
        projected = box(ax, at, 4.5, f"x @ w_{name[0]}\n(n, heads·d)")
        split = box(ax, at, 3.7, f"split: {name}\n(heads, n, d)", CONTENT)
        arrow(ax, x, projected)
        arrow(ax, projected, split)
        arrow(ax, split, end)
    joined = box(ax, 3, 0.9, "join the heads   (n, heads·d)")
    arrow(ax, box(ax, 0.65, 2.75, "a_k\n(2k + 1, d)", A_K), scores)
    arrow(ax, box(ax, 0.65, 1.75, "a_v\n(2k + 1, d)", A_V), mix)
    arrow(ax, scores, mix)
    arrow(ax, mix, joined)
    arrow(ax, joined, box(ax, 3, 0.2, "@ w_o   (n, width)"))
    ax.axhspan(1.3, 3.2, color="#F0F0F0", zorder=0)
    ax.text(5.9, 1.42, "relpos.forward", ha="right", family="monospace")
    return figure
