"""Which scheme carries a decoder to longer text, and how much does a plain window do?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..nn.tasks import LENGTH, TASKS
from ..plot import style
from . import characters
from .drawing import bars, panels, provenance
from .study import Record
from .verdicts import by_setting, scores

STEPS, LENGTHS = TASKS["next"].steps, [32, 128, 512, 1024]
CLIPPED = "RoPE, clipped after training"


def run(seed: int, rate: float, steps: int, lengths: Sequence[int], **options: Any) -> Record:
    """The window is as long as the texts of training. It and the clipping come after training."""
    model, record = characters.train(seed, rate, steps, **options)
    record |= characters.measure(model, lengths)
    record |= characters.measure(model.changed(window=LENGTH), lengths, "windowed_")
    if options["positions"] == "rope":
        record |= characters.measure(model.changed("clipped-rope"), lengths, "clipped_")
    return record


STUDY = characters.study(
    "next",
    "Which scheme carries a decoder to longer text?",
    run,
    {
        name: characters.setting(task="next", steps=STEPS, lengths=LENGTHS, **options)
        for name, options in characters.EVERY_SCHEME.items()
    },
)


def figure(results: Record) -> Figure:
    far = LENGTHS[-1]
    near_bits, far_bits = (
        by_setting(results, "bits", n) | {CLIPPED: scores(results, "rope", "clipped_bits", n)}
        for n in (LENGTH, far)
    )
    windowed = by_setting(results, "windowed_bits", far)
    title = (
        f"At length {far:,} RoPE needs {far_bits['rope'].mean():.1f} bits a character,\n"
        f"but {far_bits[CLIPPED].mean():.1f} if clipped after training, "
        f"or {windowed['rope'].mean():.1f} with a window"
    )
    note = f"Bits for each next character: fewer is better. {provenance(results)}"
    figure, axes = panels(title, 1, 3, 5.4, note, sharey=True)
    rows = sorted(near_bits, key=lambda s: far_bits[s].mean() if s in far_bits else np.inf)
    headings = [
        f"length {LENGTH},\nas in training",
        f"length {far:,}",
        f"length {far:,},\nwindow of {LENGTH}",
    ]
    for ax, bits, heading in zip(axes, [near_bits, far_bits, windowed], headings, strict=True):
        bars(ax, {s: bits.get(s, []) for s in rows}, "{:.2f}", style.largest(*far_bits.values()))
        ax.set_title(heading, fontsize="medium")
    return figure
