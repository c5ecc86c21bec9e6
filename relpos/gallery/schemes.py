"""The position schemes side by side: how far each carries, and what it costs."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..nn.tasks import LENGTH
from ..plot import style
from ..studies.study import Record, measured
from ..studies.verdicts import scores
from .comparison import Comparison, listed, provenance
from .differences import footnote, intervals, rows
from .seeds import band
from .settings import LOOKS, colour, label

FAMILIES = {
    "One table without the other": ["key-only", "value-only"],
    "The same tables, not clipped in training": ["shaw, k=64"],
    "Absolute positions": ["sinusoidal", "shaw+sinusoidal"],
    "A learned bias": ["t5", "t5, reach 16"],
    "Waves of the offset, never clipped": ["rope", "transformer-xl"],
    "Blind to left and right, with no causal mask": ["alibi", "none"],
}
# What each does with a pair that is further apart than any in training. These follow from the
# definitions, whatever the results.
FAR_PAIRS = {
    "shaw": "share the last row, which is trained",
    "shaw, k=64": "use rows that were never trained",
    "key-only": "share the last row, which is trained",
    "value-only": "cannot be scored lower for being far",
    "none": "look like any other pair",
    "sinusoidal": "bring positions never seen",
    "shaw+sinusoidal": "bring positions never seen",
    "t5": "use buckets that were never trained",
    "t5, reach 16": "share the last bucket, which is trained",
    "rope": "turn by angles never seen",
    "alibi": "fade with distance; with no causal\nmask, left and right look alike",
    "transformer-xl": "get rows computed for unseen offsets",
}


def length(results: Record) -> Figure:
    """Accuracy against length, with a panel for each family and Shaw's line in all of them."""
    lengths, reference = tested_lengths(results), [s for s in results["settings"] if s == "shaw"]
    families = _families(list(results["settings"])) or [("", [])]
    columns = min(len(families), 3)
    count = math.ceil(len(families) / columns)
    size = (max(4.5 * columns, 10), 3.2 * count + 1)
    figure, grid = plt.subplots(
        count, columns, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for ax, (title, settings) in zip(grid.flat, families, strict=False):
        for at, setting in enumerate(reference + settings):
            by_seed = np.transpose([scores(results, setting, "accuracy", n) for n in lengths])
            ink = colour(setting) if setting in LOOKS else style.LINES[at]
            band(ax, lengths, by_seed, color=ink, label=label(setting), marker=style.MARKERS[at])
        ax.axhline(results["runs"][0]["baseline"], color="black", linestyle=":", linewidth=1)
        ax.set_xscale("log", base=2)
        ax.set_xticks(lengths, [f"{n:,}" for n in lengths])
        ax.set(title=title, xlabel="test length", ylim=(0, 1))
        ax.legend(frameon=False, loc="upper left", ncols=2, columnspacing=1)
        ax.spines[["top", "right"]].set_visible(False)
    for ax in grid.flat[len(families) :]:
        ax.remove()
    for ax in grid[:, 0]:
        ax.set_ylabel("test accuracy")

    at_longest = [
        f"{scores(results, setting, 'accuracy', lengths[-1]).mean():.2f} with {name}"
        for setting, name in {"shaw": "Shaw's tables", "sinusoidal": "sinusoids"}.items()
        if setting in results["settings"]
    ]
    title = "Does it carry to longer sequences?"
    if at_longest:
        title = f"Trained at length {LENGTH}, accuracy at {lengths[-1]:,} is {listed(at_longest)}"
    figure.suptitle(title, fontsize="x-large")
    note = (
        "Lines are means, shaded from the lowest seed to the highest. "
        "The dotted line is for always guessing the commonest character."
    )
    figure.supxlabel(f"{note}\n{provenance(results)}", fontsize="small", wrap=True)
    return figure


def choice(results: Record, costs: Record) -> Figure:
    """Which scheme, and why? A row for each, from the length study and the cost of a step."""
    lengths = tested_lengths(results)
    near, far = (Comparison(results, "shaw", "accuracy", n) for n in (lengths[0], lengths[-1]))
    settings = list(near.scores)
    wins = [
        sum(d.verdict == "better" for d in c.differences.values()) or "none" for c in (near, far)
    ]
    title = (
        f"Of {len(near.differences)} other settings, {wins[0]} beat {label(near.baseline)} "
        f"at length {lengths[0]:,}, and {wins[1]} at length {lengths[-1]:,}"
    )
    figure, panels = rows(title, settings, [3.4, 3.4, 3.5, 1.6, 1.6], 16, row=0.45)
    at_near, at_far, why, parameters, time = panels

    for ax, comparison, zoom in [(at_near, near, 0.15), (at_far, far, np.inf)]:
        intervals(ax, comparison, settings, zoom)
        verdicts = {setting: d.verdict for setting, d in comparison.differences.items()}
        words = ax.secondary_yaxis("right")
        words.set_ticks(
            range(len(settings)), [f"{comparison.mean(s)}  {verdicts.get(s, '')}" for s in settings]
        )
        words.tick_params(length=0)
        words.spines[:].set_visible(False)
    at_near.set_title(f"Accuracy at length {lengths[0]:,}\n(trained at {LENGTH})")
    at_far.set_title(f"Accuracy at length {lengths[-1]:,}")

    why.set(title="Pairs further apart\nthan in training", xlim=(0, 1), xticks=[])
    why.spines[:].set_visible(False)
    for y, setting in enumerate(settings):
        why.text(0.02, y, FAR_PAIRS.get(setting, ""), va="center", in_layout=False)

    _cost(parameters, settings, median_cost(costs, "parameters"), "{:,.0f}")
    parameters.set(title="Extra\nparameters", xlabel="over no positions")
    _cost(time, settings, median_cost(costs, "step_ratio"), "{:.2f}")
    time.set(title="Time of\na step", xlabel="no positions = 1")
    timing = f" Steps timed on {measured(costs, 'all', 'processor')[0]}."
    figure.supxlabel(footnote(near, 2 * len(near.differences)) + timing, fontsize="small")
    return figure


def tested_lengths(results: Record) -> list[int]:
    """The lengths at which every run was tested."""
    lengths = set.intersection(*(set(map(int, run["accuracy"])) for run in results["runs"]))
    if not lengths:
        raise ValueError("its runs have no test length in common")
    return sorted(lengths)


def median_cost(costs: Record, name: str) -> dict[str, float]:
    """Each scheme's "parameters" or "step_ratio". A median, as a busy moment slows one run."""
    runs = measured(costs, "all", name)
    return {setting: float(np.median([run[setting] for run in runs])) for setting in runs[0]}


def _families(settings: list[str]) -> list[tuple[str, list[str]]]:
    """The panels that have a line to show. Settings of the user's own go three to a panel."""
    known = {"shaw"}.union(*FAMILIES.values())
    own = [setting for setting in settings if setting not in known]
    panels = [(title, [s for s in family if s in settings]) for title, family in FAMILIES.items()]
    panels += [("Other settings", own[at : at + 3]) for at in range(0, len(own), 3)]
    return [(title, family) for title, family in panels if family]


def _cost(ax: Axes, settings: Sequence[str], costs: dict[str, float], form: str) -> None:
    for y, setting in enumerate(settings):
        if setting in costs:
            bar = ax.barh(y, costs[setting], 0.55, color=colour(setting))
            ax.bar_label(bar, [form.format(costs[setting])], padding=3)
        else:
            ax.text(0, y, "not measured", va="center", color=style.NEITHER)
    ax.set(xlim=(0, 1.6 * style.largest([*costs.values()])), xticks=[])
    ax.spines["bottom"].set_visible(False)
