"""Check a backward pass against the numerical derivative of its forward pass."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, numbers

DEFAULTS = {"central": (1e-5, 1e-6), "complex": (1e-30, 1e-10)}  # (step, tolerance)
ROUNDING = 100 * float(np.finfo(np.float64).eps)
LARGEST = float(np.finfo(np.float64).max)
RANDOM = (
    "FAILED  two calls of forward on the same input differ, so it has no gradient to check: "
    "turn dropout off, or give it the same seed on every call"
)
DROWNED = (
    "FAILED  every gradient is below the rounding noise of the output, so a wrong one would pass: "
    'take away what is large and constant in the output, or use method="complex"'
)
Index = tuple[int, ...]
Arrays = dict[str, Array]
Forward = Callable[..., tuple[Any, Any]]


@dataclass(frozen=True, repr=False)
class GradientReport:
    """True if every gradient passed. Print it for a line on each."""

    ok: bool
    errors: dict[str, float]  # the worst entry's error, relative to the largest entry
    numerical: dict[str, Array]
    lines: list[str]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join(self.lines)


def gradcheck(
    forward: Forward,
    backward: Callable[[Array, Any], Any],
    inputs: Mapping[str, ArrayLike],
    *,
    method: str = "central",
    step: float | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> GradientReport:
    """Compare `backward` with the numerical gradient of ``sum(d_out * out)``, for a random d_out.

    ``forward(**inputs)`` returns ``out, cache``, and ``backward(d_out, cache)`` a record or a dict
    with the names of `inputs`. Bind any options with `functools.partial`. `method` is "central"
    differences, or the "complex" step, which is exact to rounding but needs a forward pass that
    carries complex numbers through. docs/checking.md explains `step` and `tolerance`.

    >>> def square(x):
    ...     return x**2, x
    >>> gradcheck(square, lambda d_out, x: {"x": 2 * x * d_out}, {"x": [3, 4]}).ok
    True
    >>> gradcheck(square, lambda d_out, x: {"x": 2.0002 * x * d_out}, {"x": [3, 4]}).ok
    False
    """
    if method not in DEFAULTS:
        raise ValueError(f'method must be "central" or "complex", got {method!r}')
    step = DEFAULTS[method][0] if step is None else step
    tolerance = DEFAULTS[method][1] if tolerance is None else tolerance
    if not (0 < step < np.inf and 0 <= tolerance < np.inf):
        raise ValueError(f"step must be above 0 and tolerance at least 0, got {step}, {tolerance}")
    if not isinstance(inputs, Mapping) or not inputs:
        raise ValueError("inputs must be a dict with at least one array to check")
    arrays = {name: numbers(name, given) for name, given in inputs.items()}
    if any(map(np.iscomplexobj, arrays.values())):
        raise TypeError("inputs must be real")
    arrays = {name: array.astype(np.float64) for name, array in arrays.items()}

    out, cache = _call(forward, arrays, np.float64)
    d_out = np.asarray(np.random.default_rng(seed).standard_normal(out.shape))
    grads = backward(d_out.copy(), cache)
    if type(grads) in (tuple, list, np.ndarray):
        raise TypeError(f"backward must return a dict or record with the names {list(arrays)}")
    # Copy them now: a layer's next forward pass may clear the arrays that hold its gradients.
    given = {name: by_name(grads, name) for name in arrays}
    yours = {name: dense(f"d_{name}", d_x).copy() for name, d_x in given.items() if d_x is not None}
    numerical = {
        name: numerical_gradient(forward, arrays, name, d_out, method, step) for name in arrays
    }

    # A sum is only known to about eps times the size of its terms. Central differences divide
    # that doubt by the step. The complex step subtracts nothing, so it has only the doubt.
    size = np.abs(d_out * out).sum()
    largest = max(map(_largest, numerical.values()))
    noise = ROUNDING * (size / step if method == "central" else size + largest)
    errors, lines, passed = {}, [], True
    width = max(map(len, arrays))
    for name, due in numerical.items():
        kink = partial(_kink, forward, arrays, name, d_out, max(step, 1e-5))
        ok, errors[name], detail = _compare(yours.get(name), due, tolerance, noise, largest, kink)
        lines.append(f"{name:<{width}}  {'ok    ' if ok else 'FAILED'}  {detail}")
        passed &= ok
    claimed = max(map(_largest, yours.values()), default=0)
    if not passed and _is_random(forward, arrays, out):
        lines = [RANDOM]
    elif passed and method == "central" and largest <= noise < 1000 * claimed:
        passed, lines = False, [DROWNED]  # gradients that are truly zero still pass
    return GradientReport(passed, errors, numerical, lines)


def numerical_gradient(
    forward: Forward, arrays: Arrays, name: str, d_out: Array, method: str, step: float
) -> Array:
    """Nudge each entry of one input in turn, and watch ``sum(d_out * out)``."""
    out_with = partial(_nudged, forward, arrays, name)
    gradient = np.zeros(arrays[name].shape)
    for at, entry in np.ndenumerate(arrays[name]):
        if np.isinf(x := float(entry)):
            continue  # a bias of -inf stays there however it is nudged
        if method == "complex":
            slope = out_with(at, complex(x, step)).imag / step
        else:
            reach = max(step, math.ulp(x))  # a mask of finfo.min must move, and stay finite
            high, low = min(x + reach, LARGEST), max(x - reach, -LARGEST)
            slope = (out_with(at, high) - out_with(at, low)) / (high - low)
        gradient[at] = np.sum(d_out * slope)
    return gradient


def _nudged(forward: Forward, arrays: Arrays, name: str, at: Index, entry: complex) -> Array:
    """The output when one entry is replaced. A complex entry makes all the inputs complex."""
    nudged = arrays[name].astype(type(entry))
    nudged[at] = entry
    return _call(forward, arrays | {name: nudged}, nudged.dtype)[0]


def dense(name: str, gradient: Any) -> Array:
    """Read a gradient. TensorFlow gives a table's as `IndexedSlices`, with repeated rows."""
    if not hasattr(gradient, "dense_shape"):
        return numbers(name, gradient)
    table = np.zeros(np.asarray(gradient.dense_shape))
    np.add.at(table, np.asarray(gradient.indices), numbers(name, gradient.values))
    return table


def by_name(grads: Any, name: str) -> Any:
    return grads.get(name) if isinstance(grads, Mapping) else getattr(grads, name, None)


def _is_random(forward: Forward, arrays: Arrays, out: Array) -> bool:
    """Several calls, because light dropout on a small input often drops nothing."""
    again = (_call(forward, arrays, np.float64)[0] for _ in range(30))
    limit = ROUNDING * _largest(out)
    return not all(np.allclose(other, out, 0, limit, equal_nan=True) for other in again)


def _kink(
    forward: Forward, arrays: Arrays, name: str, d_out: Array, step: float, at: Index, gap: float
) -> str:
    """Describe the kink at this entry, if it has one that is large enough to cause this gap.

    The slopes on the two sides of a smooth point come together as we close in. At a kink they
    stay apart.
    """

    def slope(distance: float) -> float:
        entries = arrays[name][at] + np.array([distance, 2 * distance])
        near, far = (_nudged(forward, arrays, name, at, entry) for entry in entries)
        return float(np.sum(d_out * (far - near)) / distance)

    try:
        with np.errstate(all="ignore"):
            left, right, far_left, far_right = (slope(step * x) for x in (-1, 1, -4, 4))
    except (ValueError, ArithmeticError):  # we have left the function's domain
        return ""
    jump = abs(right - left)
    if jump > gap / 10 and abs(far_right - far_left - (right - left)) < jump / 2:
        return (
            f"  (there is a kink here: the slope is {left:+.4g} on its left and {right:+.4g} on "
            "its right, so no gradient can be checked; move this input away from it)"
        )
    return ""


def _call(forward: Forward, arrays: Arrays, dtype: Any) -> tuple[Array, Any]:
    """Call `forward` on copies, so that it may change its arguments."""
    result = forward(**{name: array.astype(dtype) for name, array in arrays.items()})
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(f"forward must return (out, cache), got {type(result).__name__}")
    out = np.array(result[0])
    if not np.can_cast(dtype, out.dtype):
        raise TypeError(
            f"forward returned {out.dtype} for {np.dtype(dtype)} inputs; "
            'it must keep its input\'s dtype (JAX needs jax.config.update("jax_enable_x64", True))'
        )
    return out, result[1]


def _compare(
    yours: Array | None,
    numerical: Array,
    tolerance: float,
    noise: float,
    largest: float,
    kink: Callable[[Index, float], str],
) -> tuple[bool, float, str]:
    """Return the verdict on one gradient, its relative error, and the rest of its line."""
    if yours is None:
        return False, np.inf, "backward returned no gradient of this name"
    if yours.shape != numerical.shape:
        return False, np.inf, f"yours has shape {yours.shape}, the input {numerical.shape}"
    if not yours.size:
        return True, 0.0, "empty"
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(yours - numerical), nan=np.inf, posinf=np.inf)
    worst = np.unravel_index(gaps.argmax(), gaps.shape)
    size = _largest(numerical)
    faint = size <= noise  # then the gradient may truly be zero, and gives no scale of its own
    unit = largest if faint else size
    error = float(gaps[worst]) / (unit if unit > noise else 1.0)
    failing = gaps > tolerance * size + noise
    # A kink explains only its own entry. If another one is wrong too, show that.
    entries = sorted(map(tuple, np.argwhere(failing)), key=lambda at: -gaps[at])
    shown = next((at for at in entries if not kink(at, gaps[at])), worst)
    detail = (
        f"error {error:.1e}  at {[int(i) for i in shown]}  "
        f"yours {yours[shown]:+.9g}  numerical {numerical[shown]:+.9g}"
    )
    if entries and (cause := kink(shown, gaps[shown])):
        detail += cause
    elif faint:
        detail += f"  (the gradient is below the rounding noise, {noise:.0e})"
    elif noise > 1e-4 * size:
        detail += f"  (rounding noise hides errors below {noise / size:.0e})"
    return bool(np.isfinite(error) and not entries), error, detail


def _largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))
