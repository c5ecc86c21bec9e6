"""Results in which every number is different, and ways to read numbers back from a figure.

Recorded results are nearly symmetric, and their layers are alike, so they look much the same when
mirrored or swapped. These do not.
"""

import re

import numpy as np
from numpy.testing import assert_allclose

from relpos.studies import FIGURES
from relpos.studies.drawing import label
from relpos.studies.study import load_results

KEPT = ("rate", "steps")  # these say what was run, and are no measurements


def planted(study):
    """The recorded results, with a random number between 0 and 1 for each measurement."""
    rng = np.random.default_rng(0)

    def replaced(value):
        if isinstance(value, dict):
            return {name: x if name in KEPT else replaced(x) for name, x in value.items()}
        if isinstance(value, list):
            return [replaced(x) for x in value]
        return rng.random() if isinstance(value, float) else value

    results = load_results(study)
    return results | {"runs": replaced(results["runs"])}


def draw(name, results):
    return FIGURES[name].draw(results)


def by_seed(results, setting, *path):
    """What lies at the end of `path` in each run of a setting."""
    values = [run for run in results["runs"] if run["setting"] == setting]
    for step in path:
        values = [value[step] for value in values]
    return np.array(values)


def panel(figure, *words):
    """The one panel whose title has all these words."""
    (ax,) = [ax for ax in figure.axes if all(word in ax.get_title() for word in words)]
    return ax


def line(ax, label):
    """The x and the y of the line with this label."""
    (found,) = [line for line in ax.lines if line.get_label() == label]
    return found.get_xydata().T


def image(ax):
    return ax.images[0].get_array().astype(float).filled(np.nan)


def ticks(axis):
    """Where each label stands."""
    labels = [label.get_text() for label in axis.get_ticklabels()]
    return dict(zip(labels, axis.get_ticklocs(), strict=True))


def assert_heads_by_offset(ax, by_row):
    """Each head's line has table row r at offset r - k, and the two clipped rows stand apart."""
    k = len(by_row[0]) // 2
    for head, values in enumerate(by_row):
        inner, ends = ax.lines[2 * head : 2 * head + 2]
        assert inner.get_label() == f"head {head}"
        drawn = sorted(map(tuple, [*inner.get_xydata(), *ends.get_xydata()]))
        assert_allclose(np.transpose(drawn), [range(-k, k + 1), values])
    assert (ticks(ax.xaxis)[f"≤ −{k}"], ticks(ax.xaxis)[f"≥ +{k}"]) == (-k, k)


def numbers(text):
    """The numbers in a title or a label, in order."""
    found = re.findall(r"[−+]?(?<![\w.])\d[\d,]*(?:\.\d+)?", text)
    return [float(number.replace("−", "-").replace(",", "")) for number in found]


def assert_bars(ax, by_setting, rows=None):
    """Each labelled row has its setting's mean as a bar and in figures, and its seeds as dots."""
    rows = rows or ticks(ax.yaxis)
    assert len(rows) == len(ax.patches) == len(by_setting)
    for setting, seeds in by_setting.items():
        y = rows[label(setting)]
        bar, dots, text = ax.patches[y], ax.collections[y].get_offsets(), ax.texts[y]
        assert_allclose([bar.get_width(), bar.get_center()[1]], [np.mean(seeds), y], atol=1e-12)
        assert_allclose([dots[:, 0], dots[:, 1].round()], [seeds, [y] * len(seeds)])
        last_digit = 10.0 ** -len(text.get_text().partition(".")[2])
        assert_allclose(numbers(text.get_text()), np.mean(seeds), atol=last_digit / 2)
        assert text.xy[1] == y
