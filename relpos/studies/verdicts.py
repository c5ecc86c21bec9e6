"""Is one setting better than another? The difference of their means, its interval, a verdict."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array
from .study import Record, measured

# Two settings count as equal if they are shown to differ by less than this.
BLEU_MARGIN, BITS_MARGIN, ACCURACY_MARGIN = 1.0, 0.05, 0.02
SOLVED = 0.95  # the accuracy from which a puzzle counts as solved


class Difference(NamedTuple):
    """A difference of two means, the ends of its confidence interval, and what counts as equal."""

    mean: float
    low: float
    high: float
    margin: float
    lower_is_better: bool = False

    @property
    def verdict(self) -> str:
        """One of "equal" (to within the margin), "better", "worse" and "inconclusive"."""
        if -self.margin < self.low and self.high < self.margin:
            return "equal"
        if self.low > 0:
            return "worse" if self.lower_is_better else "better"
        if self.high < 0:
            return "better" if self.lower_is_better else "worse"
        return "inconclusive"


def scores(results: Record, setting: str, *measure: str | int) -> Array:
    """A number from each seed. `measure` is the way to it: ``"bleu"``, or ``"accuracy", 32``."""
    values = measured(results, setting, str(measure[0]))
    for key in measure[1:]:
        values = [value[str(key)] for value in values]
    numbers = np.array(values, dtype=float)
    if not np.isfinite(numbers).all():
        raise ValueError(f"a run of {setting!r} has no number for {measure[0]!r}")
    return numbers


def by_setting(results: Record, measure: str, length: int) -> dict[str, Array]:
    """The `scores` of each setting that can read this length."""
    return {
        setting: scores(results, setting, measure, length)
        for setting in results["settings"]
        if str(length) in measured(results, setting, measure)[0]
    }


def compare(
    results: Record, setting: str, baseline: str, *measure: str | int, level: float = 0.95
) -> Difference:
    """The scores of `setting` minus those of `baseline`."""
    a, b = scores(results, setting, *measure), scores(results, baseline, *measure)
    difference = welch(a, b, margin(*measure), level)
    return difference._replace(lower_is_better=str(measure[0]).endswith("bits"))


def margin(*measure: str | int) -> float:
    unit = str(measure[0]).rpartition("_")[2]
    return {"bleu": BLEU_MARGIN, "bits": BITS_MARGIN}.get(unit, ACCURACY_MARGIN)


def welch(a: ArrayLike, b: ArrayLike, margin: float, level: float = 0.95) -> Difference:
    """The mean of `a` minus that of `b`, with Welch's interval, which lets their variances differ.

    >>> difference = welch([34.9, 33.9, 35.1], [33.1, 33.3, 33.2], margin=1)
    >>> f"{difference.low:.1f} to {difference.high:.1f}: {difference.verdict}"
    '-0.1 to 3.0: inconclusive'
    """
    samples = [np.asarray(a, dtype=float), np.asarray(b, dtype=float)]
    mean, n = float(samples[0].mean() - samples[1].mean()), np.array([x.size for x in samples])
    if n.min() < 2:  # one seed says nothing of the spread
        return Difference(mean, -math.inf, math.inf, margin)
    variances = np.array([x.var(ddof=1) for x in samples]) / n  # of each mean
    if not variances.any():
        return Difference(mean, mean, mean, margin)
    degrees = variances.sum() ** 2 / np.sum(variances**2 / (n - 1))
    half = critical_t(degrees, level) * math.sqrt(variances.sum())
    return Difference(mean, mean - half, mean + half, margin)


def critical_t(degrees: float, level: float) -> float:
    """The t for which Student's distribution has `level` of its mass between -t and t.

    Put t = sqrt(degrees) tan(angle). The angle's density is then proportional to
    cos(angle)^(degrees - 1), which is summed here, so that drawing a figure needs no SciPy.
    """
    edges = np.linspace(0, np.pi / 2, 50_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(level, mass / mass[-1], edges[1:]))
