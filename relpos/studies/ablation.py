"""The paper's Table 3, on masked characters."""

from matplotlib.figure import Figure

from ..nn.tasks import LENGTH
from . import characters
from .drawing import against, signed
from .study import Record
from .verdicts import compare

STUDY = characters.study(
    "ablation",
    "Is a^V needed?",
    characters.run,
    {p: characters.setting(positions=p) for p in ("shaw", "key-only", "value-only", "none")},
)


def figure(results: Record) -> Figure:
    a_k, a_v = (
        signed(compare(results, setting, "shaw", "accuracy", LENGTH).mean, 3)
        for setting in ("key-only", "value-only")
    )
    title = f"Accuracy changes by {a_k} with $a^K$ only, and by {a_v} with $a^V$ only"
    unit = "accuracy on hidden characters"
    return against(results, "shaw", "accuracy", LENGTH, title=title, unit=unit)
