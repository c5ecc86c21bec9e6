"""The pictures of a trained model that `train` and `inspect` share, and how any is saved."""

from collections.abc import Sequence
from pathlib import Path
from warnings import warn

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plot
from ..arguments import Array
from ..files import replacing
from ..nn.characters import CharacterModel
from ..nn.exploring import explore_model, sample
from ..nn.readout import seen_weights
from ..plot import style
from ..plot.explorer import Page
from ..plot.labels import pair_labels
from ..plot.style import TABLE_COLOURS, TABLE_NAMES
from ..plot.tables import row_lines

Layer = dict[str, Array]  # as from `readout.describe`
Pictures = dict[str, Figure | Page]  # by file name
UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {"Software": None}}
EFFECTS = {  # each table, the measure of what it does, and that panel's title and axis
    "a_k": ("position_term", "what $a^K$ adds to a score", "mean query · $a^K$, scaled, centred"),
    "a_v": ("row_weights", "how much each $a^V$ row is used", "mean weight"),
}


def panels(
    title: str, rows: int, columns: int, size: tuple[float, float], gap: tuple[float, float]
) -> tuple[Figure, Array]:
    """Panels of this `size` and `gap` in inches, with room on the right for a legend.

    The margins are fixed, since matplotlib's own layout takes longer than the drawing.
    """
    block = np.add(size, gap) * (columns, rows) - gap
    before, after = np.array([0.95, 0.85]), np.array([1.2, 0.8])  # left and below; right and above
    whole = before + block + after
    figure, axes = plt.subplots(rows, columns, figsize=whole, squeeze=False, layout="none")
    (left, bottom), (right, top) = before / whole, (before + block) / whole
    figure.subplots_adjust(left, bottom, right, top, *np.divide(gap, size))
    figure.suptitle(title, y=1 - 0.1 / whole[1], fontsize="x-large")
    return figure, axes


def positions(layers: Sequence[Layer], title: str, causal: bool) -> Figure:
    """A row for each layer: each table and what it does, or else what happens by offset."""
    tables = [name for name in EFFECTS if name in layers[0]]
    columns = 2 * len(tables) or len(layers[0])
    title = title.replace("a^K", TABLE_NAMES["a_k"]).replace("a^V", TABLE_NAMES["a_v"])
    figure, axes = panels(title, len(layers), columns, (max(2.8, 6.5 / columns), 2.5), (1.1, 0.9))
    for number, (layer, row) in enumerate(zip(layers, axes, strict=True)):
        if tables:
            _tables_and_effects(row, layer, f"layer {number}", layers, causal)
        else:
            _by_offset(row, layer, f"layer {number}", causal)
    axes[0, -1].legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, fontsize="small")
    if causal:
        figure.supxlabel("The model is causal, so it uses no offset above 0", fontsize="small")
    return figure


def _tables_and_effects(
    row: Sequence[Axes], layer: Layer, label: str, peers: Sequence[Layer], causal: bool
) -> None:
    """Fill two panels for each table of `layer`, on a colour scale shared with `peers`."""
    for at, name in enumerate(name for name in EFFECTS if name in layer):
        measure, title, unit = EFFECTS[name]
        top = style.largest(*(peer[name] for peer in peers))
        left = layer[name].shape[-2] // 2
        right = 0 if causal else left
        used = slice(left + right + 1)
        table(row[2 * at], layer[name][..., used, :], (left, right), top=top)
        row[2 * at].set_title(f"{label}: {TABLE_NAMES[name]}", y=1, color=TABLE_COLOURS[name])
        ax = row_lines(row[2 * at + 1], layer[measure][:, used], left, right)
        ax.set_title(title, y=1, color=TABLE_COLOURS[name])
        ax.set_ylabel(unit)


def table(
    ax: Axes, values: Array, sides: tuple[int, int], clipped: bool = True, top: float | None = None
) -> None:
    """Draw ``(rows, d)``, or ``(heads, rows, d)`` with the heads side by side."""
    by_head = values.reshape(-1, *values.shape[-2:])
    heads, _, d = by_head.shape
    plot.table(np.hstack(list(by_head)), max_distance=sides, ax=ax, clipped=clipped, vmax=top)
    if heads > 1:
        starts = d * np.arange(heads) - 0.5
        for start in starts[1:]:
            ax.axvline(start, color="black", linewidth=0.8)
        ax.set_xticks(starts + d / 2, map(str, range(heads)), fontsize=min(10, 100 / heads))
        ax.set_xlabel(f"head (each with d = {d})")


def _by_offset(row: Sequence[Axes], layer: Layer, label: str, causal: bool) -> None:
    if "score_by_offset" in layer:
        left = layer["score_by_offset"].shape[1] // 2
        right = 0 if causal else left
        row_lines(row[0], layer["score_by_offset"][:, : left + right + 1], left, right, False)
        row[0].set_title(f"{label}: what positions do to a score")
        row[0].set_ylabel("change from offset 0\n(mean query and key)")
    plot.by_offset(layer["mean_weights"], ax=row[-1]).legend().remove()
    row[-1].set(title=f"{label}: attention", ylabel="mean weight", ylim=(0, None))


def on_text(model: CharacterModel, text: str | None, accuracy: float | None = None) -> Pictures:
    """The attention on `text`, or on the model's own sample, as a figure and as a page."""
    shown = sample(model)[0] if text is None else text
    weights = np.array([seen_weights(cache)[0] for cache in model.attention(shown)])
    hidden = " (_ is hidden)" if model.config.task == "fill" and "_" in shown else ""
    figure = attention(weights, model.tokens(shown), f"Where each head looks{hidden}")
    try:
        page = explore_model(model, text, accuracy=accuracy)
    except ValueError as error:  # a figure can hold more than the page can
        warn(f"explore.html is not written: {error}", stacklevel=1)
        return {"attention.png": figure}
    return {"attention.png": figure, "explore.html": page}


def attention(weights: Array, tokens: Sequence[str], title: str) -> Figure:
    """A map for each of ``(layers, heads, n, n)``, on one colour scale."""
    layers, heads, *shape = weights.shape
    labels, top = pair_labels(tuple(shape), tokens, tokens, None), style.largest(weights)
    side = max(labels.panel[0], 2.6) * (1 if max(layers, heads) <= 4 else 0.7)  # inches
    figure, axes = panels(title, layers, heads, (side, side), (0.15, 0.35))
    for (layer, head), ax in np.ndenumerate(axes):
        image = style.heat_map(ax, weights[layer, head], signed=False, vmax=top)
        labels.draw(ax, queries=head == 0, keys=layer == layers - 1)
        ax.set_title(f"layer {layer}, head {head}", y=1)
    bar = axes[0, -1].inset_axes((1 + 0.15 / side, 0, 0.15 / side, 1))
    figure.colorbar(image, bar, label="weight")
    return figure


def save_figure(figure: Figure | Page, path: Path, dpi: int = 110) -> None:
    """Save it the same way every time, so that a picture that has not changed keeps its bytes."""
    if isinstance(figure, Page):
        figure.save(path)
        return
    with plt.rc_context({"svg.hashsalt": "relpos"}), replacing(path) as draft:
        figure.savefig(draft, dpi=dpi, metadata=UNDATED[path.suffix])
    plt.close(figure)
