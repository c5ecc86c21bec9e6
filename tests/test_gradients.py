"""Verify relpos's gradients, and on the way learn how to test any backward pass.

    pytest tests/test_gradients.py

Read it from the top. A backward pass claims: "if you nudge this input, the loss moves by this
much". So nudge the input, and look. The rest is about doing that precisely, on inputs in which no
bug can hide, and about making sure that the test is able to fail.
"""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos

# 1. Choose inputs in which no bug can hide.
#
# Every size is different, so a missing transpose raises an error. No table is zero, so a missing
# term shows. The sequence is longer than the tables reach, so several pairs share a row.

N_Q, N_K, D_K, D_V, ROWS, HEADS = 4, 6, 3, 7, 5, 2
SHAPES = {
    "query": (N_Q, D_K),
    "key": (N_K, D_K),
    "value": (N_K, D_V),
    "a_k": (ROWS, D_K),
    "a_v": (ROWS, D_V),
}


def draw(**changes):
    """Seeded inputs, with some shapes changed. A shape of None leaves that input out."""
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=shape) for name, shape in (SHAPES | changes).items() if shape}


INPUTS = draw()

# 2. Turn the output into one number.
#
# The gradient of sum(d_out * out) is what `backward(d_out, cache)` must return. A random d_out
# gives every entry of the output a say of its own; step 6 shows why ones will not do.

D_OUT = np.random.default_rng(1).normal(size=(N_Q, D_V))
GRADIENTS = relpos.backward(D_OUT, relpos.forward(**INPUTS)[1])._asdict()


def nudged_loss(name, at, step):
    """The loss, after `step` has been added to one entry of one input."""
    array = INPUTS[name].astype(type(step))
    array[at] += step
    out, _ = relpos.forward(**INPUTS | {name: array})
    return np.sum(D_OUT * out)


# 3. Nudge each entry up and down, by hand.


def central_difference(name, at, step):
    return (nudged_loss(name, at, step) - nudged_loss(name, at, -step)) / (2 * step)


@pytest.mark.parametrize("name", INPUTS)
def test_central_differences_agree_to_eight_digits(name):
    for at in np.ndindex(INPUTS[name].shape):
        assert abs(central_difference(name, at, 1e-5) - GRADIENTS[name][at]) < 1e-8


def test_the_step_can_be_too_large_and_too_small():
    """A large step sees the curve. A small one subtracts two nearly equal numbers."""

    def error(step):
        slopes = [central_difference("a_k", at, step) for at in np.ndindex(ROWS, D_K)]
        return np.abs(slopes - GRADIENTS["a_k"].ravel()).max()

    assert error(1e-1) > 1000 * error(1e-5)
    assert error(1e-13) > 1000 * error(1e-5)


# 4. For all the digits, nudge by an imaginary step.
#
# f(x + ih) = f(x) + ih f'(x) + ..., so the imaginary part over h is the slope. Nothing is
# subtracted, so h can be as small as we like. The forward pass must carry complex numbers through.


@pytest.mark.parametrize("name", INPUTS)
def test_the_complex_step_agrees_to_rounding(name):
    for at in np.ndindex(INPUTS[name].shape):
        slope = nudged_loss(name, at, 1e-30j).imag / 1e-30
        assert abs(slope - GRADIENTS[name][at]) < 1e-13


# 5. Do the same for every method and every option. `gradcheck` is steps 2 to 4 in one call.

MASK = np.array([[1, 0, 1, 1, 0, 1], [0] * 6, [1, 1, 1, 0, 0, 0], [0, 1, 0, 1, 1, 1]], bool)
RELATIONS = np.random.default_rng(2).integers(ROWS, size=(N_Q, N_K))
WITH_HEADS = {"query": (HEADS, N_Q, D_K), "key": (HEADS, N_K, D_K), "value": (HEADS, N_K, D_V)}
PER_HEAD = WITH_HEADS | {"a_k": (HEADS, ROWS, D_K), "a_v": (HEADS, ROWS, D_V)}
CALLS = {  # the shapes that differ from SHAPES, and the options
    "both tables": ({}, {}),
    "no a_k": ({"a_k": None}, {}),
    "no a_v": ({"a_v": None}, {}),
    "no tables": ({"a_k": None, "a_v": None}, {}),
    "one row": ({"a_k": (1, D_K), "a_v": (1, D_V)}, {}),
    "rows that no pair uses": ({"a_k": (13, D_K), "a_v": (13, D_V)}, {}),
    "further left than right": ({}, {"max_distance": (3, 1)}),
    "relations": ({}, {"relations": RELATIONS}),
    "query_start": ({}, {"query_start": 1}),
    "causal": ({}, {"causal": True}),
    "a mask with an empty row": ({}, {"mask": MASK}),
    "bias": ({"bias": (N_Q, N_K)}, {}),
    "scale": ({}, {"scale": 1.5}),
    "heads share the tables": (WITH_HEADS, {}),
    "heads share the keys and values": ({"query": (HEADS, N_Q, D_K)}, {}),
    "many options at once": (
        PER_HEAD | {"bias": (HEADS, 1, N_K)},
        {"max_distance": (3, 1), "query_start": 1, "causal": True, "mask": MASK, "scale": 0.7},
    ),
}


def check(method, call):
    shapes, options = CALLS[call]
    forward = partial(relpos.forward, method=method, **options)
    nudge = "central" if method == "blocked" else "complex"  # "blocked" takes only real numbers
    report = relpos.gradcheck(forward, relpos.backward, draw(**shapes), method=nudge)
    assert report, report


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", ["loops", "pairwise", "vectorised", "blocked"])
def test_every_method_with_every_option(name, call):
    check(name, call)


@pytest.mark.parametrize("method", ["blocked in tiles"], indirect=True)
def test_across_the_edges_of_tiles(method):
    """Small inputs fit in one tile, so the fixture `method` makes the tiles smaller still."""
    check(method, "many options at once")


# 6. Plant a bug. A test that cannot fail proves nothing.


def with_bug(name, spoil):
    """A backward pass in which one gradient goes through `spoil`."""

    def backward(d_out, cache):
        gradients = relpos.backward(d_out, cache)._asdict()
        return gradients | {name: spoil(gradients[name])}

    return backward


@pytest.mark.parametrize("name", INPUTS)
def test_an_error_of_a_hundredth_of_a_percent_is_caught(name):
    report = relpos.gradcheck(relpos.forward, with_bug(name, lambda x: 1.0001 * x), INPUTS)
    assert not report
    assert [wrong for wrong, error in report.errors.items() if error > 1e-6] == [name]


def test_nan_is_caught():
    """`error > tolerance` is false for NaN, so a test that is written that way round passes it."""
    assert not relpos.gradcheck(relpos.forward, with_bug("a_k", lambda x: np.nan * x), INPUTS)


def overwriting_backward(d_out, cache):
    """The usual bug: `+=` through an index keeps only one of the pairs that share a row."""
    d_a_v = np.zeros((ROWS, D_V))
    d_a_v[cache.index] += cache.weights[:, :, None] * d_out[:, None, :]
    return relpos.backward(d_out, cache)._asdict() | {"a_v": d_a_v}


def test_inputs_that_are_too_easy_hide_a_bug():
    no_row_is_shared = draw(query=(1, D_K), key=(3, D_K), value=(3, D_V))
    assert relpos.gradcheck(relpos.forward, overwriting_backward, no_row_is_shared)
    assert not relpos.gradcheck(relpos.forward, overwriting_backward, INPUTS)


def test_a_d_out_of_ones_hides_a_bug():
    def upside_down(d_out, cache):
        return relpos.backward(d_out[::-1], cache)

    ones, (_, cache) = np.ones((N_Q, D_V)), relpos.forward(**INPUTS)
    assert_allclose(upside_down(ones, cache).a_k, relpos.backward(ones, cache).a_k)
    assert not relpos.gradcheck(relpos.forward, upside_down, INPUTS)


# 7. Know what a gradient check cannot see.
#
# It shows that the backward pass fits the forward pass, and not that the forward pass is the right
# one. For that, compare with values worked out by hand, as tests/attention/ does, or `diagnose` it.


def test_the_wrong_offset_passes_a_gradient_check():
    def flipped(query, key, value, a_k, a_v):  # i - j, where the paper has j - i
        index = relpos.relative_index(len(query), len(key), len(a_k) // 2)
        return relpos.forward(query, key, value, a_k, a_v, relations=len(a_k) - 1 - index)

    assert relpos.gradcheck(flipped, relpos.backward, INPUTS)
    assert relpos.diagnose(lambda *arrays: flipped(*arrays)[0]).mistakes == ["flipped-sign"]
