"""The methods agree with `loops`, and every gradient with the complex step."""

import random
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest

import relpos
from relpos.attention import blocked

TILINGS = [1, 2, 3, 128], [1, 40, 2**20], [0, 300, 2000, 2**20]


def random_call(seed, longest=9):
    """The differentiable inputs and the options of a legal call."""
    rng, dice = np.random.default_rng(seed), random.Random(seed)
    n_q, n_k = dice.randint(0, longest), dice.randint(0, longest)
    d_k, d_v = dice.sample([1, 2, 3, 4], 2)
    leading = dice.choice([(), (3,), (2, 3)])

    def within(*shape):
        """A shape that broadcasts to this one."""
        return [dice.choice([n, n, 1]) for n in shape[dice.randint(0, len(shape)) :]]

    left, right = (dice.choice([0, 1, 2, longest + 1]) for _ in "lr")
    rows = left + right + 1
    full = dice.choice(["query", "key", "value"])
    shapes = {"query": (n_q, d_k), "key": (n_k, d_k), "value": (n_k, d_v)}
    shapes |= {name: (rows, d) for name, d in [("a_k", d_k), ("a_v", d_v)] if rng.random() < 0.8}
    inputs = {
        name: rng.normal(size=(*(leading if name == full else within(*leading)), *shape))
        for name, shape in shapes.items()
    }
    pairs = (*leading, n_q, n_k)
    options = {"causal": dice.random() < 0.5, "scale": dice.choice([None, 1.0, -0.3])}
    if rng.random() < 0.25:
        options["relations"] = rng.integers(rows, size=within(*pairs))
    else:
        options["max_distance"] = (left, right)
    if n_q > n_k or dice.random() < 0.5:
        options["query_start"] = dice.randint(-longest, 2 * longest)
    if dice.random() < 0.5:
        options["mask"] = rng.random(within(*pairs)) < 0.7
    if dice.random() < 0.5:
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


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_the_methods_agree(first):
    for seed in range(first, first + 100):
        assert_the_methods_agree(seed)


def assert_the_methods_agree(seed):
    inputs, options = random_call(seed)
    block, tile, kept = map(random.Random(f"tiles {seed}").choice, TILINGS)
    expected = both_passes(inputs, options, "loops")
    assert all(expected[name].shape == array.shape for name, array in inputs.items())
    for method in ("pairwise", "vectorised", "blocked"):
        with patch.multiple(blocked, BLOCK=block, LARGE_TILE=tile, KEPT_BYTES=kept):
            results = both_passes(inputs, options, method)
        assert results.keys() >= {"out", *inputs}
        for name, array in results.items():
            wanted = expected[name]
            assert (array.shape, array.dtype) == (wanted.shape, wanted.dtype), (seed, method, name)
            assert np.allclose(array, wanted, rtol=0, atol=1e-12), (seed, method, name)


@pytest.mark.parametrize("seed", range(30))
def test_every_gradient_matches_the_complex_step(seed):
    inputs, options = random_call(seed, longest=4)
    method = ["loops", "pairwise", "vectorised"][seed % 3]
    forward = partial(relpos.forward, **options, method=method)
    report = relpos.gradcheck(forward, relpos.backward, inputs, method="complex")
    assert report
    assert max(report.errors.values()) <= 1e-12
