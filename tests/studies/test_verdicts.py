import numpy as np
import pytest
from scipy import stats

from relpos.studies.verdicts import Difference, compare, critical_t, scores, welch


@pytest.mark.parametrize("level", [0.95, 0.99, 1 - 0.05 / 22])
@pytest.mark.parametrize("degrees", [1, 1.1, 1.5, 2, 2.07, 4, 7.9, 30, 1000])
def test_the_critical_value_is_scipys(degrees, level):
    expected = stats.t.ppf((1 + level) / 2, degrees)
    assert critical_t(degrees, level) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 5), (5, 5), (20, 2)])
@pytest.mark.parametrize("level", [0.95, 0.99])
def test_the_interval_is_scipys(rng, sizes, level):
    a, b = rng.normal(3, 1, sizes[0]), rng.normal(0, 4, sizes[1])
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval(level)
    difference = welch(a, b, 1, level)
    assert difference[:3] == pytest.approx([a.mean() - b.mean(), *expected], abs=1e-3)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.1, 3, "better"),
        (-3, -0.1, "worse"),
        (-0.9, 0.9, "equal"),
        (0.1, 0.9, "equal"),  # above zero, but by less than anything that was held to matter
        (-0.7, 1.9, "inconclusive"),  # no evidence of a difference is not evidence of none
        (-1.9, 0.7, "inconclusive"),
    ],
)
def test_verdicts(low, high, verdict):
    assert Difference((low + high) / 2, low, high, margin=1).verdict == verdict


def test_one_seed_decides_nothing_and_seeds_that_agree_leave_no_doubt():
    assert welch([9], [1, 1.1], 1)[:4] == (pytest.approx(7.95), -np.inf, np.inf, 1)
    assert welch([9], [1, 1.1], 1).verdict == "inconclusive"
    assert welch([3, 3], [1, 1], 1) == Difference(2, 2, 2, margin=1)


def test_each_measure_has_its_margin_and_a_missing_number_is_refused():
    runs = [
        {"setting": setting, "greedy_bleu": x, "accuracy": {"32": x}, "bleu": None}
        for setting, values in {"a": [0.5, 0.6, 0.7], "b": [0.1, 0.2, 0.3]}.items()
        for x in values
    ]
    results = {"settings": {"a": {}, "b": {}}, "runs": runs}
    half = 2.776445 * np.sqrt(0.02 / 3)  # 4 degrees of freedom
    difference = compare(results, "b", "a", "accuracy", 32)
    assert difference[:4] == pytest.approx((-0.4, -0.4 - half, -0.4 + half, 0.02), abs=1e-6)
    assert compare(results, "b", "a", "greedy_bleu").margin == 1
    with pytest.raises(ValueError, match="'a' has no number for 'bleu'"):
        scores(results, "a", "bleu")
