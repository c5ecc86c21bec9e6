"""The pictures of a trained model that `train` and `inspect` share, and how any is saved."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plot
from ..attention.records import Cache
from ..files import replacing
from ..nn.readout import seen_weights
from ..plot import style
from ..plot.explorer import Page
from ..plot.style import TABLE_COLOURS, TABLE_NAMES
from ..plot.tables import row_lines
from ..studies.study import Record

UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {"Software": None}}
EFFECTS = {  # each table, the measure of what it does, and that panel's title and axis
    "a_k": ("position_term", "what $a^K$ adds to a score", "mean query · $a^K$, scaled, centred"),
    "a_v": ("row_weights", "how much each $a^V$ row is used", "mean weight"),
}


def positions(layers: Sequence[Record], title: str, causal: bool) -> Figure:
    """A row for each layer of `readout.describe`: each table and what it does, if it has tables."""
    tables = [name for name in EFFECTS if name in layers[0]]
    columns = 2 * len(tables) or len(layers[0])
    size = (max(9, 3.7 * columns), 3.3 * len(layers) + 0.4)
    figure, panels = plt.subplots(
        len(layers), columns, figsize=size, squeeze=False, layout="constrained"
    )
    for number, (layer, row) in enumerate(zip(layers, panels, strict=True)):
        if tables:
            _tables_and_effects(row, layer, f"layer {number}", layers, causal)
        else:
            _by_offset(row, layer, f"layer {number}", causal)
    panels[0, min(1, columns - 1)].legend(frameon=False, fontsize="small")
    title = title.replace("a^K", TABLE_NAMES["a_k"]).replace("a^V", TABLE_NAMES["a_v"])
    figure.suptitle(title, fontsize="x-large")
    if causal:
        figure.supxlabel("The model is causal, so it uses no offset above 0", fontsize="small")
    return figure


def _tables_and_effects(
    row: Sequence[Axes], layer: Record, label: str, peers: Sequence[Record], causal: bool
) -> None:
    """Fill two panels for each table of `layer`, on a colour scale shared with `peers`."""
    for at, name in enumerate(name for name in EFFECTS if name in layer):
        measure, title, unit = EFFECTS[name]
        top = style.largest(*(peer[name] for peer in peers))
        left = len(layer[name]) // 2
        right = 0 if causal else left
        table, effect = layer[name][: left + right + 1], layer[measure][:, : left + right + 1]
        plot.table(table, max_distance=(left, right), ax=row[2 * at], vmax=top)
        row[2 * at].set_title(f"{label}: {TABLE_NAMES[name]}", color=TABLE_COLOURS[name])
        ax = row_lines(row[2 * at + 1], effect, left, right)
        ax.set_title(title, color=TABLE_COLOURS[name])
        ax.set_ylabel(unit)


def _by_offset(row: Sequence[Axes], layer: Record, label: str, causal: bool) -> None:
    if "score_by_offset" in layer:
        left = layer["score_by_offset"].shape[1] // 2
        right = 0 if causal else left
        row_lines(row[0], layer["score_by_offset"][:, : left + right + 1], left, right, False)
        row[0].set_title(f"{label}: what positions do to a score")
        row[0].set_ylabel("change from offset 0\n(mean query and key)")
    plot.by_offset(layer["mean_weights"], ax=row[-1]).legend().remove()
    row[-1].set(title=f"{label}: attention", ylabel="mean weight", ylim=(0, None))


def attention(caches: Sequence[Cache], tokens: Sequence[str]) -> Figure:
    figure = plot.heads([seen_weights(cache)[0] for cache in caches], tokens)
    title = "Where each head looks"
    if "_" in tokens:
        title += " (_ is hidden)"
    figure.suptitle(title, fontsize="x-large")
    return figure


def save_figure(figure: Figure | Page, path: Path, dpi: int = 110) -> None:
    """Save it whole or not at all, and the same way every time."""
    if isinstance(figure, Page):
        figure.save(path)
        return
    with plt.rc_context({"svg.hashsalt": "relpos"}), replacing(path) as draft:
        figure.savefig(draft, dpi=dpi, metadata=UNDATED[path.suffix])
    plt.close(figure)
