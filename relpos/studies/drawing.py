"""What the studies' figures share: each setting's name and colour, and seeds and intervals."""

from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..arguments import Array
from ..plot import style
from .study import TUNING_SEED, Record, load_results, measured
from .verdicts import compare, margin, scores

WIDTH = 7  # inches: so narrow that ordinary type is large once a figure fills a page or a slide
YOURS = "#EE6677"  # a user's own scheme
LOOKS = {
    "shaw": ("Shaw", style.BOTH),
    "shaw, k=64": ("Shaw, k = 64", "#882255"),
    "key-only": ("$a^K$ only", style.A_K),
    "value-only": ("$a^V$ only", style.A_V),
    "none": ("no positions", style.NEITHER),
    "sinusoidal": ("sinusoids", "#E69F00"),
    "shaw+sinusoidal": ("Shaw + sinusoids", "#CC79A7"),
    "t5": ("T5", "#56B4E9"),
    "t5, reach 16": ("T5, reach 16", "#332288"),
    "rope": ("RoPE", "#117733"),
    "clipped-rope": ("clipped RoPE", "#44AA99"),
    "RoPE, clipped after training": ("RoPE, clipped after training", "#999999"),
    "rope, window 8": ("RoPE, window of 8", "#999999"),
    "learned": ("learned absolute", "#DDCC77"),
    "shaw, rate 0.01": ("Shaw, rate 0.01", "#E69F00"),
    "alibi": ("ALiBi", "#999933"),
    "transformer-xl": ("Transformer-XL", "#AA4499"),
    "clamped-xl": ("Transformer-XL, clamped", "#332288"),
    "k=0": ("k = 0 (no positions)", style.NEITHER),
    "k=1, zero beyond": ("k = 1, zero beyond ±1", style.BOTH),
    "k=1, 3x steps": ("k = 1, 3 times the steps", style.BOTH),
}


def label(setting: str) -> str:
    if setting in LOOKS:
        return LOOKS[setting][0]
    return setting.replace("k=", "k = ") if setting.startswith("k=") else literal(setting)


def colour(setting: str) -> str:
    if setting in LOOKS:
        return LOOKS[setting][1]
    return style.BOTH if setting.startswith("k=") else YOURS


def literal(text: str) -> str:
    """Text from a user, in which matplotlib must find no maths."""
    return text.replace("$", r"\$")


def signed(number: float, digits: int) -> str:
    return f"{number:+.{digits}f}".replace("-", "−") if number else f"{0:.{digits}f}"


def panels(
    title: str, rows: int = 1, columns: int = 1, height: float = 4, note: str = "", **grid: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with a title above its panels and a note below. Other keywords go to `subplots`."""
    figure = plt.figure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(title, fontsize="large", fontweight="bold", wrap=True)
    if note:
        figure.supxlabel(note, fontsize="small", wrap=True)
    for ax in figure.subplots(rows, columns, squeeze=False, **grid).flat:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, list(figure.axes)


def band(
    ax: Axes, x: ArrayLike, by_seed: ArrayLike, middle: Callable[..., Any] = np.mean, **look: Any
) -> None:
    """A line through the middle of the seeds, shaded from the lowest to the highest."""
    values = np.asarray(by_seed)
    (line,) = ax.plot(x, middle(values, axis=0), **{"marker": "o", "markersize": 4, **look})
    ax.fill_between(x, values.min(0), values.max(0), color=line.get_color(), alpha=0.2, linewidth=0)


def bars(
    ax: Axes, by_setting: Mapping[str, ArrayLike], form: str = "{:.3f}", top: float = 0
) -> None:
    """A row for each setting: a bar to its mean, a dot for each seed, and the mean in figures."""
    top = top or style.largest(*by_setting.values())
    for y, (setting, seeds) in enumerate(by_setting.items()):
        if not (values := np.asarray(seeds)).size:
            continue
        ax.barh(y, values.mean(), 0.7, color=colour(setting))
        spread = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
        ax.scatter(
            values, y + spread, 9, "white", edgecolors="black", linewidths=0.5, clip_on=False
        )
        beside: Record = {"xytext": (5, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(form.format(values.mean()), (values.max(), y), annotation_clip=False, **beside)
    ax.set_yticks(range(len(by_setting)), map(label, by_setting))
    ax.tick_params("y", length=0)
    ax.set(xlim=(0, top), ylim=(len(by_setting) - 0.5, -0.5))


def cells(ax: Axes, values: Array, top: float, **font: Any) -> None:
    """A grid of whole numbers from 0 to `top`, darker as they rise. NaN is left grey."""
    style.heat_map(ax, values, signed=False, numbered=False, vmax=top, aspect="auto")
    for (y, x), value in np.ndenumerate(values):
        if np.isfinite(value):
            ink = "white" if value > 0.55 * top else "black"
            ax.text(x, y, f"{value:.0f}", color=ink, ha="center", va="center", **font)
    ax.tick_params(length=0)


def against(
    results: Record, baseline: str, *measure: str | int, title: str, unit: str, digits: int = 3
) -> Figure:
    """Each setting's scores, and beside them its difference from `baseline`, with a verdict."""
    settings, equal = list(results["settings"]), margin(*measure)
    note = f"Lines are 95% intervals. The green band, ±{equal:g}, counts as equal. "
    height = 1.9 + 0.32 * len(settings)
    figure, (left, right) = panels(title, 1, 2, height, note + provenance(results), sharey=True)
    bars(left, {s: scores(results, s, *measure) for s in settings}, f"{{:.{digits}f}}")
    left.set_xlabel(unit)

    differences(right, results, settings, baseline, *measure)
    return figure


def differences(
    ax: Axes, results: Record, settings: list[str], baseline: str, *measure: str | int
) -> None:
    """A row for each setting: its difference from `baseline`, a 95% interval, and the verdict."""
    ax.axvspan(-margin(*measure), margin(*measure), color="#CFE8DC", linewidth=0)
    ax.axvline(0, color="black", linewidth=0.8)
    for y, setting in enumerate(settings):
        if setting != baseline:
            difference, ink = compare(results, setting, baseline, *measure), colour(setting)
            ax.hlines(y, difference.low, difference.high, ink, linewidth=2)
            ax.plot(difference.mean, y, "o", color=ink, markersize=5)
            ax.text(1.02, y, difference.verdict, va="center", transform=ax.get_yaxis_transform())
    ax.set_xlabel(f"difference from {label(baseline)}")
    ax.tick_params("y", length=0)


def provenance(results: Record) -> str:
    """How many seeds there are, and anything about the runs that a reader should be warned of."""
    counts = sorted({len(measured(results, setting, "seed")) for setting in results["settings"]})
    notes = [f"Seeds for each setting: {' or '.join(map(str, counts))}."]
    if results["tuning"] and any(run["seed"] == TUNING_SEED for run in results["runs"]):
        notes.append(
            f"Seed {TUNING_SEED} also picked the learning rates, so it may score too high."
        )
    if results.get("recomputed"):
        notes.append(f"Rerun apart from the rest: {'; '.join(map(label, results['recomputed']))}.")
    return " ".join(notes)


def corpus(results: Record, study: str, name: str) -> str:
    """The `name` of a study's corpus, unless these results were made from other files."""
    return name if results["data_sha256"] == load_results(study)["data_sha256"] else "your own data"
