"""The pictures of a trained model that `train` and `inspect` share, and how any is saved."""

from collections.abc import Sequence
from pathlib import Path
from warnings import warn

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from .. import plot
from ..arguments import Array
from ..nn import schemes
from ..nn.characters import CharacterModel
from ..nn.config import Config
from ..nn.exploring import explore_model, sample
from ..nn.readout import seen_weights
from ..plot.explorer import Page
from ..plot.style import TABLE_COLOURS, TABLE_NAMES, largest
from ..plot.tables import row_lines

Layer = dict[str, Array]  # as from `readout.describe`
Pictures = dict[str, Figure | Page]  # by file name
UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {"Software": None}}
EFFECTS = {  # each table, the measure of what it does, and that panel's title and axis
    "a_k": ("position_term", "what $a^K$ adds to a score", "mean query · $a^K$, scaled, centred"),
    "a_v": ("row_weights", "how much each $a^V$ row is used", "mean weight"),
}


def positions(layers: Sequence[Layer], config: Config) -> Figure:
    """A row for each layer: each table and what it does, or else what happens by offset."""
    tables = [name for name in EFFECTS if name in layers[0]]
    columns = 2 * len(tables) or len(layers[0])
    width, height = max(4.3 * columns + 1, 10), 3.4 * len(layers) + 0.8  # inches
    figure, axes = plt.subplots(len(layers), columns, figsize=(width, height), squeeze=False)
    # Fixed margins, since matplotlib's own layout takes longer than the drawing.
    figure.subplots_adjust(1 / width, 0.85 / height, 1 - 1.2 / width, 1 - 0.8 / height, 0.5, 0.36)
    for number, (layer, row) in enumerate(zip(layers, axes, strict=True)):
        for at, name in enumerate(tables):
            top = largest(*(other[name] for other in layers))
            _table_and_effect(row[2 * at :], layer, name, top, config.causal)
        if not tables:
            _by_offset(row, layer, config.causal)
        row[0].title.set_text(f"layer {number}: {row[0].get_title()}")
    axes[0, -1].legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, fontsize="small")
    title = schemes.find(config.positions).summary.replace("a^K", "$a^K$").replace("a^V", "$a^V$")
    figure.suptitle(title, y=1 - 0.1 / height, fontsize="x-large")
    if config.causal:
        figure.supxlabel("The model is causal, so it uses no offset above 0", fontsize="small")
    return figure


def _table_and_effect(axes: Array, layer: Layer, name: str, top: float, causal: bool) -> None:
    measure, title, unit = EFFECTS[name]
    left = layer[name].shape[-2] // 2
    right = 0 if causal else left
    table = np.hstack(list(layer[name])) if layer[name].ndim == 3 else layer[name]
    plot.table(table[: left + right + 1], max_distance=(left, right), ax=axes[0], vmax=top)
    axes[0].set_xlabel("dimension, head after head" if layer[name].ndim == 3 else "dimension")
    axes[0].set_title(TABLE_NAMES[name], y=1, color=TABLE_COLOURS[name])
    row_lines(axes[1], layer[measure][:, : left + right + 1], left, right).set_ylabel(unit)
    axes[1].set_title(title, y=1, color=TABLE_COLOURS[name])


def _by_offset(row: Array, layer: Layer, causal: bool) -> None:
    if "score_by_offset" in layer:
        left = layer["score_by_offset"].shape[1] // 2
        right = 0 if causal else left
        row_lines(row[0], layer["score_by_offset"][:, : left + right + 1], left, right, False)
        row[0].set(title="what positions do to a score", ylabel="change from offset 0")
    plot.by_offset(layer["mean_weights"], ax=row[-1]).legend().remove()
    row[-1].set(title="attention", ylabel="mean weight", ylim=(0, None))


def on_text(model: CharacterModel, text: str | None, accuracy: float | None = None) -> Pictures:
    """The attention on `text`, or on the model's own sample, as a figure and as a page."""
    shown = sample(model)[0] if text is None else text
    weights = [seen_weights(cache)[0] for cache in model.attention(shown)]
    figure = plot.heads(weights, model.tokens(shown))
    hidden = " (_ is hidden)" if model.config.task == "fill" and "_" in shown else ""
    figure.suptitle(f"Where each head looks{hidden}", fontsize="x-large")
    try:
        page = explore_model(model, text, accuracy=accuracy)
    except ValueError as error:  # a figure can hold more than the page can
        warn(f"explore.html is not written: {error}", stacklevel=1)
        return {"attention.png": figure}
    return {"attention.png": figure, "explore.html": page}


def save_figure(figure: Figure | Page, path: Path, dpi: int = 110) -> None:
    """Save it the same way every time, so that a picture that has not changed keeps its bytes."""
    if isinstance(figure, Page):
        figure.save(path)
    else:
        with plt.rc_context({"svg.hashsalt": "relpos"}):
            figure.savefig(path, dpi=dpi, metadata=UNDATED[path.suffix])
        plt.close(figure)
