"""Results in which every number is different, and ways to read numbers back from a figure.

Recorded results are nearly symmetric, and their layers are alike, so they look much the same when
mirrored or swapped. These do not.
"""

import numpy as np

from relpos.gallery.contents import FIGURES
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
    return ax.images[0].get_array().filled(np.nan)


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
        drawn = dict([*inner.get_xydata(), *ends.get_xydata()])
        assert drawn == dict(zip(range(-k, k + 1), values, strict=True))
    assert (ticks(ax.xaxis)[f"≤ −{k}"], ticks(ax.xaxis)[f"≥ +{k}"]) == (-k, k)
