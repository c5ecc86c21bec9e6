"""How the error of a numerical gradient depends on the step."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..attention.api import backward, forward
from ..plot import style
from .drawing import band, panels
from .study import Record, Study, measured

LABELS = {
    "forward": "forward difference",
    "central": "central difference",
    "complex": "complex step",
}


def run(seed: int, exponents: Sequence[int]) -> Record:
    """Differentiate along one random direction in a^K, and compare with the backward pass."""
    rng = np.random.default_rng(seed)
    query, key, value, d_out = rng.normal(size=(4, 7, 3))
    a_k, a_v, direction = rng.normal(size=(3, 5, 3))
    exact = np.sum(backward(d_out, forward(query, key, value, a_k, a_v)[1]).a_k * direction)

    def loss(step: complex) -> complex:
        return complex(np.sum(d_out * forward(query, key, value, a_k + step * direction, a_v)[0]))

    steps = [10.0**exponent for exponent in exponents]
    slopes = {
        "forward": [(loss(h) - loss(0)).real / h for h in steps],
        "central": [(loss(h) - loss(-h)).real / (2 * h) for h in steps],
        "complex": [loss(1j * h).imag / h for h in steps],
    }
    errors = {name: [float(f"{abs(s / exact - 1):.2e}") for s in slopes[name]] for name in slopes}
    return {"steps": steps, "errors": errors}


STUDY = Study(
    "step-size",
    "How small should the step of a gradient check be?",
    run,
    {"float64": {"exponents": list(range(-15, 0))}},
)


def figure(results: Record) -> Figure:
    steps, runs = measured(results, "float64", "steps")[0], measured(results, "float64", "errors")
    floor = np.finfo(float).eps / 2  # an error of 0 has no logarithm
    errors = {name: np.maximum([run[name] for run in runs], floor) for name in LABELS}
    central, complex_step = (np.median(errors[name], axis=0) for name in ("central", "complex"))
    title = STUDY.question
    if complex_step[0] <= central.min() < central[0]:
        title = "Too small a step spoils a finite difference, but not the complex step"
    figure, (ax,) = panels(
        title, note="Lines are medians over seeds, shaded from lowest to highest."
    )
    for (name, label), ink, marker in zip(LABELS.items(), style.OTHERS, "os^", strict=True):
        band(ax, steps, errors[name], np.median, color=ink, label=label, marker=marker)
    ax.set(xscale="log", yscale="log", xlabel="step", ylabel="relative error of the derivative")
    ax.legend(frameon=False, loc="lower right")
    return figure
