"""Pictures of numbers that belong to pairs (i, j)."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..arguments import MaxDistance, booleans, first_query, integer, per_pair, row_index, window
from ..attention.records import Cache
from . import style
from .arrays import checked, checked_cache, layers_of_heads, unbatched, without_masked
from .grid import Chosen, choose, grid
from .labels import pair_labels
from .names import Tokens, known_start, offset_label
from .style import axes, heat_map, largest


def index_matrix(
    index: ArrayLike,
    *,
    max_distance: MaxDistance | None = None,
    ax: Axes | None = None,
    colorbar: bool = True,
    **keywords: Any,
) -> Axes:
    """Draw the table row of each pair, ``(n_q, n_k)``; with `max_distance`, as signed offsets.

    Other keywords go to `imshow`.
    """
    left, right = (0, 0) if max_distance is None else window(max_distance)
    rows = np.inf if max_distance is None else left + right + 1
    given = checked("index", index, "(n_q, n_k)", 2)
    row_index("index", index.compressed() if isinstance(index, np.ma.MaskedArray) else given, rows)
    values = given.astype(float)
    ax = axes(ax)
    if max_distance is None:
        keywords.setdefault("cmap", "cividis")
        image = heat_map(ax, values, False, "{:.0f}".format, **keywords)
    else:
        top = 1.3 * max(left, right, 1)  # short of the darkest colours
        image = heat_map(ax, values - left, True, offset_label, top=top, **keywords)
    ax.set(xlabel="key j", ylabel="query i")
    if colorbar and max_distance is None:
        ax.figure.colorbar(image, ax=ax, label="table row", ticks=MaxNLocator(integer=True))
    elif colorbar:
        edges = np.arange(-left - 0.5, right + 1).tolist()
        bar = ax.figure.colorbar(image, ax=ax, label=style.OFFSET, boundaries=edges)
        style.offset_ticks(bar.ax.yaxis, left, right, most=9)
    return ax


def attention(
    weights: ArrayLike,
    tokens: Tokens = None,
    *,
    query_tokens: Tokens = None,
    query_start: int | None = None,
    mask: ArrayLike | None = None,
    ax: Axes | None = None,
    colorbar: bool = True,
    **keywords: Any,
) -> Axes:
    """Draw one head's weights or scores, ``(n_q, n_k)``. Pairs where `mask` is false are grey.

    `tokens` name the keys, and `query_tokens` the queries. Without those, a square map's queries
    take the names of the keys. Any other's are numbered, unless `query_start` places them among the
    keys. Other keywords go to `imshow`.
    """
    values = without_masked(checked("weights", weights, "(n_q, n_k)", 2))
    if mask is not None:
        visible = per_pair("mask", unbatched(booleans(mask), 2), values.shape)
        values = np.where(visible, values, np.nan)
    labels = pair_labels(values.shape, tokens, query_tokens, query_start)
    if ax is None:
        needed = np.maximum(labels.panel, 3) + labels.margins + (1.8, 0.8)
        size = np.maximum(plt.rcParams["figure.figsize"], needed)
        ax = plt.subplots(figsize=size, layout="compressed")[1]
    image = heat_map(ax, values, style.is_signed(values), **keywords)
    labels.draw(ax)
    if colorbar:
        ax.figure.colorbar(image, ax=ax, label=style.quantity(values))
    return ax


def by_offset(
    by_pair: ArrayLike, *, query_start: int | None = None, ax: Axes | None = None, **keywords: Any
) -> Axes:
    """Draw the mean score or weight at each offset, a line for each head.

    `by_pair` is ``(n_q, n_k)`` or ``(heads, n_q, n_k)``. Masked scores are left out of the
    means. Other keywords go to `plot`.
    """
    values = without_masked(checked("by_pair", by_pair, "(n_q, n_k) or (heads, n_q, n_k)", 2, 3))
    n_q, n_k = values.shape[-2:]
    seen = np.ma.masked_invalid(values)
    diagonals = np.arange(1 - n_q, n_k)
    means = [np.ma.filled(seen.diagonal(d, -2, -1).mean(axis=-1), np.nan) for d in diagonals]
    offsets = diagonals - first_query(n_q, n_k, query_start)
    ax = axes(ax)
    if values.ndim == 3:  # the dashes change when the colours run out
        ax.set_prop_cycle(cycler(linestyle=style.DASHES) * cycler(color=style.LINES))
        keywords.setdefault("label", [f"head {head}" for head in range(len(values))])
    keywords.setdefault("marker", ".")
    ax.plot(offsets, means, **keywords)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.xaxis.set_major_formatter(lambda offset, _: offset_label(offset))
    ax.set(xlabel=style.OFFSET, ylabel="mean over the pairs")
    if values.ndim == 3:
        ax.legend(frameon=False)
    return ax


def heads(
    weights: ArrayLike | Sequence[ArrayLike],
    tokens: Tokens = None,
    *,
    query_tokens: Tokens = None,
    query_start: int | None = None,
    layers: Chosen = None,
    heads: Chosen = None,
    **keywords: Any,
) -> Figure:
    """Draw every head's weights or scores in a grid, on one scale.

    `weights` is ``(heads, n_q, n_k)``, ``(layers, heads, n_q, n_k)``, or the ``.attentions`` that
    transformers returns for one sentence. `layers` and `heads` choose some, which keep their
    numbers. The tokens and other keywords, such as `norm` and `vmax`, are those of `attention`.
    """
    every = layers_of_heads(weights)
    # The first axis of a framework's tensor is as likely to be the batch, unless `layers` says so.
    by_layer = isinstance(weights, np.ndarray | Sequence) or layers is not None
    layer_title = "layer {}" if by_layer else "weights[{}]"
    layer_numbers, layer_names = choose("layers", layers, every.shape[0], layer_title)
    head_numbers, head_names = choose("heads", heads, every.shape[1], "head {}")
    maps = without_masked(np.stack([every[at] for at in product(layer_numbers, head_numbers)]))
    titles = [", ".join(filter(None, names)) for names in product(layer_names, head_names)]
    labels = pair_labels(maps.shape[1:], tokens, query_tokens, query_start)

    columns = len(head_numbers)
    if len(layer_numbers) == 1 or columns == 1:  # one long line would be too small to read
        columns = len(maps) if len(maps) <= 6 else 4
    return grid(maps, titles, columns, labels, **keywords)


def decomposition(
    cache: Cache,
    tokens: Tokens = None,
    *,
    query_tokens: Tokens = None,
    at: int | tuple[int, ...] = (),
    **keywords: Any,
) -> Figure:
    """Draw content + position = scores, and the weights, to whose `imshow` other keywords go.

    `at` picks one head of the cache.
    """
    leading = checked_cache(cache).scores.shape[:-2]
    at = tuple(integer("at", i) for i in (at if isinstance(at, tuple | list) else [at]))
    if not at and set(leading) == {1}:  # there is only one head
        at = (0,) * len(leading)
    if len(at) != len(leading) or any(not -n <= i < n for i, n in zip(at, leading, strict=True)):
        raise ValueError(f"at={at} must pick one head from the cache's leading shape, {leading}")
    arrays = [cache.content_scores, cache.position_scores, cache.scores, cache.weights]
    content, position, scores, weights = (checked("cache", a[at], "(n_q, n_k)", 2) for a in arrays)
    scores = without_masked(scores)
    # A query whose every key has a finite mask still gets weights, and those are not hidden.
    weights = np.where(np.isfinite(scores) | (weights > 0), weights, np.nan)
    labels = pair_labels(weights.shape, tokens, query_tokens, known_start(cache.inputs))
    size = (np.maximum(labels.panel, 2.7) + labels.margins) * (4, 1) + (3.2, 1.5)  # inches
    figure, panels = plt.subplots(1, 4, figsize=size, layout="compressed")
    total = "+ bias = scores" if "bias" in cache.inputs.given else "= scores"
    titles = ["content term", "+ position term", total]
    parts, colours = [content, position, scores], [style.CONTENT, style.A_K, "black"]
    for ax, values, title, colour in zip(panels, parts, titles, colours, strict=False):
        image = heat_map(ax, values, signed=True, vmax=largest(*parts))
        ax.set_title(title, color=colour)
    figure.colorbar(image, ax=panels[:3], shrink=0.7, pad=0.01)
    image = heat_map(panels[3], weights, signed=False, **keywords)
    figure.colorbar(image, ax=panels[3], shrink=0.7)
    panels[3].set_title("→ weights")
    for ax in panels:
        labels.draw(ax)
    return figure
