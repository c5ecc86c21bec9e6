"""How the error of a numerical gradient depends on the step."""

from collections.abc import Sequence

import numpy as np

from ..attention.api import backward, forward
from .study import Record, Study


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
    tiny={"exponents": [-8, -4]},
)
