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
    title = f"Trained at length {LENGTH}, which schemes keep their accuracy on longer text?"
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
    """Every setting at the two ends, in order of its accuracy at the first."""
    near = {s: scores(results, s, "accuracy", LENGTH) for s in results["settings"]}
    settings = sorted(near, key=lambda s: -near[s].mean())
    title = f"Does a good score at length {LENGTH} mean a good score at {LENGTHS[-1]:,}?"
    figure, axes = panels(title, 1, 2, 4.8, provenance(results), sharey=True)
    for ax, n in zip(axes, (LENGTH, LENGTHS[-1]), strict=True):
        bars(ax, {s: scores(results, s, "accuracy", n) for s in settings}, "{:.2f}", top=1)
        ax.set_xlabel(f"accuracy at length {n:,}")
    return figure
