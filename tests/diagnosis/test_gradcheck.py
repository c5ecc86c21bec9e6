from functools import partial

import numpy as np
import pytest

import relpos
from relpos.commands.vectors import examples

EXAMPLES = {example.name: example.inputs for example in examples()}
INPUTS = EXAMPLES["bias"]
pytestmark = pytest.mark.parametrize("kind", ["central", "complex"])


def planted(name, spoil):
    def backward(d_out, cache):
        grads = relpos.backward(d_out, cache)._asdict()
        return grads | {name: spoil(grads[name])}

    return backward


def sum_of_squares(x):
    return np.sum(x**2), x


def sum_of_squares_backward(d_out, x):
    return {"x": 2 * x * d_out}


def test_a_small_error_is_measured_and_named(kind):
    name = "bias"  # tests/test_gradients.py plants it in each of the others
    report = relpos.gradcheck(
        relpos.forward, planted(name, lambda g: g * 1.0001), INPUTS, method=kind
    )
    assert not report
    assert report.errors[name] == pytest.approx(1e-4, rel=0.01)
    assert [line.split()[0] for line in str(report).splitlines() if "FAILED" in line] == [name]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda g: g + np.where(np.arange(6).reshape(3, 2) == 3, np.nan, 0),
            "at [1, 1]  yours +nan",
        ),
        (lambda g: g + np.where(np.arange(6).reshape(3, 2) == 4, 0.01, 0), "at [2, 0]"),
        (lambda g: g[None], "shape (1, 3, 2)"),
        (lambda g: None, "no gradient"),
    ],
)
def test_the_report_says_what_is_wrong(kind, spoil, message):
    report = relpos.gradcheck(relpos.forward, planted("a_k", spoil), INPUTS, method=kind)
    assert not report.ok
    assert message in str(report)


def test_a_forward_pass_that_gives_nan_fails(kind):
    assert not relpos.gradcheck(
        lambda x: (x * np.nan, x), sum_of_squares_backward, {"x": [0.0]}, method=kind
    )


@pytest.mark.parametrize(
    "x", [[3, 4], np.float32([0.3, 0.4]), 3, [3e4, 4e4], [3e-6, 4e-6]], ids=str
)
def test_no_false_alarm_on_any_dtype_or_size(kind, x):
    assert relpos.gradcheck(sum_of_squares, sum_of_squares_backward, {"x": x}, method=kind)


def test_a_truly_zero_gradient_passes_and_says_so_but_can_still_fail(kind):
    check = partial(relpos.gradcheck, relpos.forward, inputs=EXAMPLES["k-zero"], method=kind)
    report = check(relpos.backward)
    assert report
    assert "below the rounding noise" in str(report)
    assert not check(planted("a_k", lambda g: g + 1e-5))


@pytest.mark.parametrize("factor", [1, 2])
def test_gradients_that_the_rounding_noise_hides_do_not_pass(kind, factor):
    backward = lambda d_out, _: {"x": factor * d_out}  # noqa: E731
    report = relpos.gradcheck(lambda x: (1e9 + x, None), backward, {"x": [1, 2]}, method=kind)
    assert report.ok == (kind == "complex" and factor == 1)
    assert ("a wrong one would pass" in str(report)) == (kind == "central")


def test_a_zero_gradient_passes_alone_too(kind):
    forward = partial(relpos.forward, **EXAMPLES["k-zero"])
    assert relpos.gradcheck(forward, relpos.backward, {"a_k": [[0.5, 2]]}, method=kind)


def relu(x):
    return np.where(x.real >= 0, x, 0), x


def test_a_kink_is_told_from_a_mistake(kind):
    def check(factor):
        backward = lambda d_out, x: {"x": factor * d_out * (x > 0)}  # noqa: E731
        return relpos.gradcheck(relu, backward, {"x": [0, 1, -1]}, method=kind)

    assert not check(1)
    assert "there is a kink here: the slope is +0 on its left" in str(check(1)).replace(
        "-0 ", "+0 "
    )
    assert "kink" not in str(check(1.01))
    assert "at [1]" in str(check(1.01))


def test_a_sharp_curve_is_no_kink(kind):
    forward = lambda x: (np.exp(1e3 * x), x)  # noqa: E731
    backward = lambda d_out, x: {"x": 1.001e3 * d_out * np.exp(1e3 * x)}  # noqa: E731
    report = relpos.gradcheck(forward, backward, {"x": 0}, method=kind)
    assert (report.ok, "kink" in str(report)) == (False, False)


def test_a_random_forward_pass_is_named(kind, rng):
    def dropout(x):
        kept = rng.random(x.shape) > 0.2
        return x * kept, kept

    backward = lambda d_out, kept: {"x": d_out * kept}  # noqa: E731
    report = relpos.gradcheck(dropout, backward, {"x": np.arange(1, 9)}, method=kind)
    assert not report
    assert "two calls of forward on the same input differ" in str(report)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mask_of_the_lowest_float_passes(kind, dtype):
    inputs = INPUTS | {"bias": np.triu(np.full((4, 4), np.finfo(dtype).min), 1)}
    assert relpos.gradcheck(relpos.forward, relpos.backward, inputs, method=kind)


def test_gradients_must_come_with_their_names(kind):
    with pytest.raises(TypeError, match=r"names \['x'\]"):
        relpos.gradcheck(sum_of_squares, lambda d_out, x: (x,), {"x": 1}, method=kind)


@pytest.mark.parametrize(("factor", "ok"), [(2, True), (3, False)])
def test_a_forward_pass_may_clear_the_array_of_its_gradient(kind, factor, ok):
    grad = np.zeros(2)

    def forward(x):
        grad[...] = 0
        return x**2, x

    def backward(d_out, x):
        grad[...] += factor * x * d_out
        return {"x": grad}

    assert relpos.gradcheck(forward, backward, {"x": [3, 4]}, method=kind).ok == ok


def test_a_forward_pass_may_change_its_arguments(kind):
    def double(x):
        x *= 2
        return x, None

    x = np.ones(3)
    assert relpos.gradcheck(double, lambda d_out, _: {"x": 2 * d_out}, {"x": x}, method=kind)
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("forward", "options", "message"),
    [
        (lambda x: (x.real.astype(np.float32), x), {}, "keep its input's dtype"),
        (lambda x: x, {}, r"return \(out, cache\)"),
        (sum_of_squares, {"step": 0}, "step must be above 0"),
        (sum_of_squares, {"inputs": {}}, "at least one array"),
        (sum_of_squares, {"method": "forward"}, "central"),
    ],
)
def test_misuse_is_refused(kind, forward, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        relpos.gradcheck(
            forward, sum_of_squares_backward, **{"inputs": {"x": [1, 2]}, "method": kind} | options
        )
