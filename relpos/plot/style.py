"""What every picture shares: colours, labels and the heat map."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..arguments import Array
from .names import offset_label as offset_label
from .names import signed_text as signed_text

# From Okabe and Ito's palette, which stays distinct under colour blindness.
CONTENT, A_K, A_V, BOTH, NEITHER = "#009E73", "#0072B2", "#D55E00", "#444444", "#999999"
TABLE_NAMES = {"a_k": "$a^K$", "a_v": "$a^V$", "bias": "bias"}
TABLE_COLOURS = {"a_k": A_K, "a_v": A_V, "bias": BOTH}
OTHERS = ["#CC79A7", "#E69F00", "#56B4E9"]
# For heads, which stand for no concept: colours from Paul Tol's muted palette.
LINES = ["#332288", "#88CCEE", "#DDCC77", "#AA4499", "#117733", "#CC6677", "#44AA99", "#882255"]
MARKERS, DASHES = "os^Dv", ["-", "--", ":", "-."]
SIGNED, WEIGHTS, MASKED = "RdBu_r", "Purples", "#BBBBBB"
OFFSET = "offset j − i"
MOST_NUMBERED = 12  # rows or columns
SMALLEST_TYPE = 4.8  # points


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def largest(*arrays: ArrayLike) -> float:
    """The top of a colour scale for these arrays to share."""
    sizes = np.abs(np.concatenate(arrays, axis=None, dtype=float))
    return float(sizes[np.isfinite(sizes)].max(initial=0)) or 1.0


def is_signed(values: Array) -> bool:
    return bool((values[np.isfinite(values)] < 0).any())


def quantity(values: Array) -> str:
    """What to call these numbers: a weight lies between 0 and 1, give or take rounding."""
    return "score" if is_signed(values) or largest(values) > 1.01 else "weight"


def with_scale(values: Array, signed: bool, top: float, keywords: Any) -> dict[str, Any]:
    """Turn `imshow`'s norm, vmin and vmax into one norm with both ends set, for panels to share."""
    others = dict(keywords)
    norm, vmin, vmax = (others.pop(name, None) for name in ("norm", "vmin", "vmax"))
    if norm is None:
        vmax = top if vmax is None else vmax
        norm = Normalize(-vmax if signed else 0, vmax)
    scale = ScalarMappable(norm)  # it looks up a name such as "log"
    scale.set_clim(vmin, vmax)
    scale.norm.autoscale_None(values[np.isfinite(values)])
    if isinstance(scale.norm, LogNorm):  # or a weight of zero would look like a masked pair
        scale.norm.clip = True
    return others | {"norm": scale.norm}


def heat_map(
    ax: Axes,
    values: Array,
    signed: bool,
    text: Callable[[Any], str] | None = None,
    numbered: bool = True,
    top: float | None = None,
    **keywords: Any,
) -> AxesImage:
    """Draw a matrix. Entries that are not finite are grey; a small matrix shows its numbers."""
    keywords = with_scale(values, signed, top or largest(values), keywords)
    cmap = plt.get_cmap(keywords.pop("cmap", SIGNED if signed else WEIGHTS))
    # With more rows than pixels, "nearest" would leave some out, and with them a thin stripe.
    dense = max(values.shape) > 128 and min(values.shape) >= 32
    keywords.setdefault("interpolation", "antialiased" if dense else "nearest")
    image = ax.imshow(np.ma.masked_invalid(values), cmap=cmap.with_extremes(bad=MASKED), **keywords)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if numbered and max(values.shape) <= MOST_NUMBERED:
        _write_numbers(ax, image, values, text or number_format(largest(values)))
    return image


def _write_numbers(ax: Axes, image: AxesImage, values: Array, text: Callable[[Any], str]) -> None:
    """Write each entry in its cell, if there is room to read it."""
    labels = {at: text(value) for at, value in np.ndenumerate(values) if np.isfinite(value)}
    width, height = inches(ax) / values.shape[::-1]  # of one cell
    longest = max([5, *map(len, labels.values())])
    size = min(10, 100 * width / longest, 40 * height)  # a digit is 0.64 of the type size wide
    if size > SMALLEST_TYPE:
        colours = image.to_rgba(values)
        for (i, j), label in labels.items():
            colour = "white" if colours[i, j][:3] @ [0.3, 0.6, 0.1] < 0.5 else "black"
            look: dict[str, Any] = {"color": colour, "fontsize": size, "in_layout": False}
            ax.text(j, i, label, ha="center", va="center", **look)


def inches(ax: Axes) -> Array:
    """The width and the height of a panel."""
    size: Array = np.multiply(ax.get_position().size, ax.figure.bbox.size) / ax.figure.dpi
    return size


def number_format(top: float) -> Callable[[float], str]:
    """Write numbers up to `top` briefly, and so that the largest keeps two digits or more."""
    if 1e-3 <= top < 1e5:
        decimals = 0 if top >= 100 else max(2, 1 - int(np.floor(np.log10(top))))
        return lambda number: signed_text(f"{number:z.{decimals}f}")
    return lambda number: signed_text(re.sub(r"e\+?(-?)0?", r"e\1", f"{number:z.2g}"))


def offset_ticks(
    axis: Axis, left: int, right: int, clipped: bool = True, shift: int = 0, most: int = 6
) -> None:
    """Label zero, the ends, and what fits between; each is drawn at ``offset + shift``."""
    step = 1
    while (left + right) / step >= most:
        step *= 2
    ticks = [0]
    for offset in (-left, right, *range(-(left // step) * step, right, step)):
        if all(abs(offset - tick) >= 0.7 * step for tick in ticks):
            ticks.append(offset)
    ticks.sort()
    ends = (left, right) if clipped else ()
    axis.set_ticks([tick + shift for tick in ticks], [offset_label(tick, *ends) for tick in ticks])


def token_ticks(axis: Axis, texts: Sequence[str], **font: Any) -> None:
    """Name each row or column, literally, in type that fits."""
    across = axis is axis.axes.xaxis
    width, height = inches(axis.axes)
    room = 72 * (width if across else height) / len(texts)  # points
    usual = 1 if len(texts) <= 14 else 0.83 if len(texts) <= 26 else 0.69
    size = min(usual * plt.rcParams["font.size"], max(room, SMALLEST_TYPE))
    longest = max(map(text_width, texts))
    fits = longest <= 1 or 0.7 * size * longest < room
    axis.set_ticks(range(len(texts)), texts, parse_math=False, usetex=False, fontsize=size, **font)
    axis.set_tick_params(length=0, labelrotation=90 if across and not fits else 0)


def text_width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
