"""The paper's three experiments, repeated. Each title is made from the verdicts beneath it."""

from matplotlib.figure import Figure

from ..nn.tasks import LENGTH
from ..studies.study import Record
from .comparison import Comparison, corpus
from .differences import against_baseline

ACCURACY = "test accuracy on hidden characters"


def ablation(results: Record) -> Figure:
    comparison = Comparison(results, "shaw", "accuracy", LENGTH)
    title = comparison.finding(["key-only", "value-only"]) or "Is $a^V$ needed?"
    return against_baseline(comparison, title, ACCURACY)


def clipping(results: Record) -> Figure:
    comparison = Comparison(results, "k=16", "accuracy", LENGTH)
    plain = [setting for setting in results["settings"] if "," not in setting]
    return against_baseline(
        comparison, comparison.finding(plain) or "How large must k be?", ACCURACY
    )


def translation(results: Record) -> Figure:
    comparison = Comparison(results, "shaw", "bleu")
    title = comparison.finding(["sinusoidal", "rope", "k=0"]) or "Do the paper's three tables hold?"
    unit = f"test BLEU on {corpus(results, 'translation', 'Multi30k')}"
    return against_baseline(comparison, title, unit, zoom=4)
