"""The methods agree with `loops`, and every gradient with the complex step."""

from functools import partial
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import relpos
from relpos.attention import blocked


@st.composite
def calls(draw, longest=9):
    """The differentiable inputs and the options of a legal call."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_q, n_k = draw(st.integers(0, longest)), draw(st.integers(0, longest))
    d_k, d_v = draw(st.permutations([1, 2, 3, 4]))[:2]
    leading = draw(st.sampled_from([(), (3,), (2, 3)]))

    def within(*shape):
        """A shape that broadcasts to this one."""
        return [draw(st.sampled_from([n, n, 1])) for n in shape[draw(st.integers(0, len(shape))) :]]

    left, right = (draw(st.sampled_from([0, 1, 2, longest + 1])) for _ in "lr")
    rows = left + right + 1
    full = draw(st.sampled_from(["query", "key", "value"]))
    shapes = {"query": (n_q, d_k), "key": (n_k, d_k), "value": (n_k, d_v)}
    shapes |= {name: (rows, d) for name, d in [("a_k", d_k), ("a_v", d_v)] if rng.random() < 0.8}
    inputs = {
        name: rng.normal(size=(*(leading if name == full else within(*leading)), *shape))
        for name, shape in shapes.items()
    }
    pairs = (*leading, n_q, n_k)
    options = {"causal": draw(st.booleans()), "scale": draw(st.sampled_from([None, 1.0, -0.3]))}
    if rng.random() < 0.25:
        options["relations"] = rng.integers(rows, size=within(*pairs))
    else:
        options["max_distance"] = (left, right)
    if n_q > n_k or draw(st.booleans()):
        options["query_start"] = draw(st.integers(-longest, 2 * longest))
    if draw(st.booleans()):
        options["mask"] = rng.random(within(*pairs)) < 0.7
    if draw(st.booleans()):
        shape = within(*pairs)
        inputs["bias"] = np.where(rng.random(shape) < 0.9, rng.normal(size=shape), -np.inf)
    return inputs, options


def both_passes(inputs, options, method):
    out, cache = relpos.forward(**inputs, **options, method=method)
    d_out = np.random.default_rng(0).normal(size=out.shape)
    results = {"out": out, **relpos.backward(d_out, cache)._asdict()}
    if method != "blocked":
        names = ("index", "content_scores", "position_scores", "scores", "weights")
        results |= {name: getattr(cache, name) for name in names}
    return {name: array for name, array in results.items() if array is not None}


@settings(max_examples=400)
@given(calls(), st.sampled_from([1, 2, 3, 128]), st.sampled_from([1, 40, 2**20]))
def test_the_methods_agree(call, block, tile):
    inputs, options = call
    expected = both_passes(inputs, options, "loops")
    assert all(expected[name].shape == array.shape for name, array in inputs.items())
    for method in ("pairwise", "vectorised", "blocked"):
        with patch.multiple(blocked, BLOCK=block, LARGE_TILE=tile):
            results = both_passes(inputs, options, method)
        assert results.keys() >= {"out", *inputs}
        for name, array in results.items():
            assert_allclose(array, expected[name], 0, 1e-12, False, f"{method} {name}", strict=True)


@settings(max_examples=30)
@given(calls(longest=4), st.sampled_from(["loops", "pairwise", "vectorised"]))
def test_every_gradient_matches_the_complex_step(call, method):
    inputs, options = call
    forward = partial(relpos.forward, **options, method=method)
    report = relpos.gradcheck(forward, relpos.backward, inputs, method="complex")
    assert report
    assert max(report.errors.values()) <= 1e-12
