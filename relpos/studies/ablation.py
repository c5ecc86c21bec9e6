"""The paper's Table 3, on masked characters."""

from matplotlib.figure import Figure

from ..nn.tasks import LENGTH
from . import characters
from .drawing import against, signed
from .study import REPORTED_SEEDS, Record, Study
from .verdicts import compare

STUDY = Study(
    "ablation",
    "Is a^V needed?",
    characters.run,
    {p: characters.setting(positions=p) for p in ("shaw", "key-only", "value-only", "none")},
    data_hash=characters.data_hash,
    seeds=REPORTED_SEEDS,
    rates=characters.RATES,
)


def figure(results: Record) -> Figure:
    no_a_v, no_a_k = (
        signed(compare(results, setting, "shaw", "accuracy", LENGTH).mean, 3)
        for setting in ("key-only", "value-only")
    )
    title = f"Accuracy changes by {no_a_v} without $a^V$, and by {no_a_k} without $a^K$"
    unit = "accuracy on hidden characters"
    return against(results, "shaw", "accuracy", LENGTH, title=title, unit=unit)
