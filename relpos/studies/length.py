"""Train at length 32 and test on longer sequences: claimed in the paper, but not measured."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from ..nn.tasks import LENGTH
from ..plot import style
from . import characters
from .drawing import band, bars, colour, label, panels, provenance
from .study import Record
from .verdicts import scores

# Sinusoids are slow to start. Every setting gets enough steps for them to have learned the task.
STEPS, LENGTHS = 3000, [32, 64, 128, 256, 512, 1024]

# A learned table cannot read a longer text. With k = 64, training never meets the far rows.
SCHEMES = {name: options for name, options in characters.EVERY_SCHEME.items() if name != "learned"}
SCHEMES["shaw, k=64"] = {"positions": "shaw", "max_distance": 64}
STUDY = characters.study(
    "length",
    "Does it carry to longer sequences?",
    characters.run,
    {
        name: characters.setting(steps=STEPS, lengths=LENGTHS, **scheme)
        for name, scheme in SCHEMES.items()
    },
)


def figure(results: Record) -> Figure:
    """Accuracy against length, a line for each setting that is not a mix or a part of another."""
    left_out = ("key-only", "value-only", "shaw+sinusoidal", "none")
    far = {s: scores(results, s, "accuracy", LENGTHS[-1]).mean() for s in results["settings"]}
    title = (
        f"Trained at length {LENGTH}, accuracy at {LENGTHS[-1]:,} is\n"
        f"{far['shaw']:.2f} with Shaw's tables and {far['sinusoidal']:.2f} with sinusoids"
    )
    note = f"Lines are means, shaded from the lowest seed to the highest. {provenance(results)}"
    figure, (ax,) = panels(title, height=4.4, note=note)
    shown = sorted((s for s in far if s not in left_out), key=lambda s: -far[s])
    for s, marker in zip(shown, cycle(style.MARKERS)):
        by_seed = np.transpose([scores(results, s, "accuracy", n) for n in LENGTHS])
        band(ax, LENGTHS, by_seed, color=colour(s), label=label(s), marker=marker)
    guess = results["runs"][0]["baseline"]
    ax.axhline(guess, color="black", linestyle=":", label="always the\ncommonest character")
    ax.set_xscale("log", base=2)
    ax.set_xticks(LENGTHS, [f"{n:,}" for n in LENGTHS])
    ax.set(xlabel="test length", ylabel="accuracy on hidden characters", ylim=(0, None))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.8)
    return figure


def schemes(results: Record) -> Figure:
    """Every setting at the two ends. The title is of those within 0.05 of the best at the first."""
    settings = sorted(
        results["settings"], key=lambda s: -scores(results, s, "accuracy", LENGTH).mean()
    )
    ends = (LENGTH, LENGTHS[-1])
    near, far = ({s: scores(results, s, "accuracy", n) for s in settings} for n in ends)
    best = [s for s in settings if near[s].mean() > near[settings[0]].mean() - 0.05]
    short, long = (sorted(at[s].mean() for s in best) for at in (near, far))
    title = (
        f"The top {len(best)} score {short[0]:.2f} to {short[-1]:.2f} at the training length.\n"
        f"At length {ends[1]:,} the same {len(best)} score {long[0]:.2f} to {long[-1]:.2f}"
    )
    figure, axes = panels(title, 1, 2, 4.8, provenance(results), sharey=True)
    for ax, n, accuracy in zip(axes, ends, (near, far), strict=True):
        bars(ax, accuracy, "{:.2f}")
        ax.axhline(len(best) - 0.5, color="black", linewidth=0.8, linestyle=":")
        ax.set(xlabel=f"accuracy at length {n:,}", xlim=(0, 1))
    return figure
