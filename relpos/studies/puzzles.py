"""Which scheme can solve which puzzle, at the length of training and far beyond it?"""

import numpy as np
from matplotlib.figure import Figure

from ..arguments import Array
from ..nn.tasks import TASKS
from . import characters
from .drawing import cells, label, panels
from .study import REPORTED_SEEDS, Record, Study
from .verdicts import SOLVED, by_setting

PUZZLES = [name for name, task in TASKS.items() if task.puzzle]
LENGTHS = [16, 256]
# The window is what `needle` is there to catch.
ROWS = characters.EVERY_SCHEME | {"rope, window 8": {"positions": "rope", "window": 8}}

STUDY = Study(
    "puzzles",
    "Which scheme can solve which puzzle?",
    characters.run,
    {
        f"{task}: {row}": characters.setting(
            task=task, steps=TASKS[task].steps, lengths=LENGTHS, **options
        )
        for task in PUZZLES
        for row, options in ROWS.items()
    },
    seeds=REPORTED_SEEDS,
    rates=characters.RATES,
    constants={f"{task}: alibi": characters.SLOPES for task in PUZZLES},
)


def solved(results: Record, rows: list[str], length: int) -> Array:
    """How many seeds solve each, ``(rows, puzzles)``; NaN where the text is too long to read."""
    found = by_setting(results, "accuracy", length)
    counts = {setting: np.sum(accuracies >= SOLVED) for setting, accuracies in found.items()}
    return np.array([[counts.get(f"{p}: {row}", np.nan) for p in PUZZLES] for row in rows])


def figure(results: Record) -> Figure:
    seeds = len({run["seed"] for run in results["runs"]})
    rows = [row for row in ROWS if f"{PUZZLES[0]}: {row}" in results["settings"]]
    title = "Which position scheme solves which puzzle?"
    note = (
        f"Each cell counts the seeds, of {seeds}, that get {SOLVED:.0%} of the answers right. "
        "Grey: it cannot read a text so long."
    )
    figure, axes = panels(title, 1, 2, 6, note, sharey=True)
    for ax, length, heading in zip(axes, LENGTHS, ["trained and tested", "tested"], strict=True):
        cells(ax, solved(results, rows, length), top=seeds)
        ax.set_title(f"{heading} at length {length}", fontsize="medium")
        ax.set_xticks(
            range(len(PUZZLES)), [name.replace("-", "-\n") for name in PUZZLES], size="small"
        )
        ax.set_yticks(range(len(rows)), map(label, rows))
    return figure
