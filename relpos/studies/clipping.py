"""The paper's Table 2, on masked characters, and three tests of why k = 1 does badly there.

With k = 1 the rows mean "before", "here" and "after": a neighbour looks like any other character
on its side. If that is the cause, the same three rows should work once they mean -1, 0 and +1
exactly. The other two tests give it more steps, and the paper's depth.
"""

from matplotlib.figure import Figure

from ..nn.character_training import STEPS
from ..nn.tasks import LENGTH
from . import characters
from .drawing import bars, panels, provenance
from .study import Record
from .verdicts import scores

STUDY = characters.study(
    "clipping",
    "How large must k be?",
    characters.run,
    {
        **{f"k={k}": characters.setting(max_distance=k) for k in (0, 1, 2, 4, 8, 16)},
        "k=1, zero beyond": characters.setting(max_distance=1, zero_beyond=True),
        "k=1, 6 layers": characters.setting(max_distance=1, layers=6),
        "k=1, 3x steps": characters.setting(max_distance=1, steps=3 * STEPS),
    },
)


def figure(results: Record) -> Figure:
    accuracy = {s: scores(results, s, "accuracy", LENGTH) for s in STUDY.settings}
    mean = {setting: f"{seeds.mean():.2f}" for setting, seeds in accuracy.items()}
    wide = sorted(mean[f"k={k}"] for k in (2, 4, 8, 16))
    title = (
        f"From k = 2 on, accuracy is {wide[0]} to {wide[-1]}. With k = 1 it is {mean['k=1']},\n"
        f"or {mean['k=1, zero beyond']} with zero beyond ±1, "
        f"or {mean['k=1, 3x steps']} with 3 times the steps"
    )
    figure, (ax,) = panels(title, height=4.4, note=provenance(results))
    bars(ax, accuracy, "{:.2f}")
    ax.axhline(5.5, color="black", linewidth=0.8, linestyle=":")  # the tests of k = 1 are below
    ax.set_xlabel("accuracy on hidden characters")
    return figure
