"""A scheme that a user wrote: the one in the docs, and ones that break the rules."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from relpos import nn
from relpos.nn.character_training import configure, learn
from relpos.nn.config import Config
from relpos.nn.schemes.clipped_rope import ClippedRoPE
from relpos.nn.schemes.rope import RoPE
from relpos.nn.schemes.t5 import T5
from relpos.nn.schemes.transformer_xl import TransformerXL
from relpos.nn.tasks import split

TEXT = "the quick brown fox jumps over the lazy dog. " * 200
PAGE = Path(__file__).parents[2] / "docs/schemes.md"


def scheme(arguments=lambda query, key: {}, backward=lambda grads: (grads.query, grads.key)):
    class Mine:
        def __init__(self, config, rng):
            pass

        def __call__(self, query, key, causal):
            return {"query": query, "key": key} | arguments(query, key), backward

    return Mine


def test_the_docs_log_buckets_learn_positions_and_carry_to_longer_text():
    (code,) = re.findall(r"```python\n(import numpy.*?)\n+model =", PAGE.read_text("utf-8"), re.S)
    exec(code, names := {"nn": nn})
    assert not re.search(r"^from |import relpos", code, re.M)
    buckets, nothing = (
        learn(TEXT.strip(), Config(positions, layers=1, width=32, feed_forward=32), 0, 100, 0.03)
        for positions in (names["LogBuckets"], scheme())
    )
    assert buckets.accuracy(32, TEXT) > nothing.accuracy(32, TEXT) + 0.4
    assert buckets.accuracy(128, TEXT) > nothing.accuracy(128, TEXT) + 0.4
    rows = buckets.attention("a" * 18)[0].index[0, 0, 0]  # of the first query
    assert rows.tolist() == [5, 6, 7, 7, *[8] * 4, *[9] * 8, 10, 10]


class NoArguments:
    def __call__(self, query, key, causal): ...


class ForgetsToReturn(scheme()):
    def __call__(self, query, key, causal): ...


class WrongGradient(scheme()):
    def __init__(self, config, rng):
        self.table = nn.Parameter(np.zeros((3, config.d)))

    def __call__(self, query, key, causal):
        def backward(grads):
            self.table.grad = grads.a_k.T
            return grads.query, grads.key

        return {"query": query, "key": key, "a_k": self.table.value}, backward


class MakesItsTableLate(scheme()):
    def __call__(self, query, key, causal):
        self.table = nn.Parameter(np.zeros((3, query.shape[-1])))

        def backward(grads):
            self.table.grad += grads.a_k
            return grads.query, grads.key

        return {"query": query, "key": key, "a_k": self.table.value}, backward


class LateAndForgotten(scheme()):
    def __call__(self, query, key, causal):
        self.table = nn.Parameter(0)
        return super().__call__(query, key, causal)


class ForgetsItsGradient(scheme()):
    def __init__(self, config, rng):
        self.table = nn.Parameter(0)


class NaNGradient(ForgetsItsGradient):
    def __call__(self, query, key, causal):
        self.table.grad += np.nan
        return super().__call__(query, key, causal)


class UsesWhatItNeverReturned(scheme()):
    def __init__(self, config, rng):
        self.a_k, self.a_v = (nn.Parameter(np.zeros((3, config.d))) for _ in range(2))

    def __call__(self, query, key, causal):
        def backward(grads):
            self.a_k.grad += grads.a_k
            self.a_v.grad += grads.a_v
            return grads.query, grads.key

        return {"query": query, "key": key, "a_k": self.a_k.value}, backward


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (NoArguments, r"NoArguments\(\) takes no arguments"),
        (lambda config, rng: 3, "needs a method __call__"),
        (ForgetsToReturn, "ForgetsToReturn must return a dict .* it returned nothing"),
        (scheme(lambda query, key: {"table": key}), "Mine must return query and key.*'table'"),
        (scheme(lambda query, key: {"query": query[0]}), r"Mine was given a query of shape \(3, 4"),
        (scheme(lambda query, key: {"bias": np.zeros((5, 5))}), r"bias has shape \(5, 5\)"),
        (scheme(lambda query, key: {"a_k": np.zeros((3, 5))}), "a_k .* must agree on d_k"),
        (scheme(backward=lambda grads: grads.query), "backward pass of .*Mine must return d_query"),
        (scheme(backward=lambda grads: (grads.query, grads.key[0])), r"Mine .* an array \(4, 32"),
        (ForgetsItsGradient, "ForgetsItsGradient would never learn table"),
        (UsesWhatItNeverReturned, "uses grads.a_v, which is None, .* did not return a_v"),
        (MakesItsTableLate, "MakesItsTableLate uses a Parameter .* in __init__"),
        (LateAndForgotten, "LateAndForgotten would never learn table"),
        (NaNGradient, "NaNGradient gives a wrong gradient for table"),
        (WrongGradient, r"gave table, of shape \(3, 16\), a gradient of shape \(16, 3\)"),
    ],
)
def test_a_scheme_that_breaks_the_rules_is_told_which(positions, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nn.train(TEXT, positions, steps=1, progress=False)


def test_a_scheme_that_fits_one_length_only_is_refused_at_another():
    fixed = scheme(lambda query, key: {"bias": np.zeros((32, 32))})
    with pytest.raises(ValueError, match=r"bias has shape \(32, 32\).* 64, 64"):
        nn.train(TEXT, fixed, steps=1, progress=False).accuracy(64)


def test_saving_is_refused_before_anything_is_written_and_pickle_serves(tmp_path):
    model = nn.train(TEXT, RoPE, steps=2, progress=False)  # as a class, it is the user's own
    with pytest.raises(ValueError, match=r"RoPE could not be loaded again.*pickle"):
        nn.save(model, tmp_path / "model.npz")
    assert list(tmp_path.iterdir()) == []
    assert pickle.loads(pickle.dumps(model)).accuracy() == model.accuracy()


def projected(slip=None):
    """A scheme that passes the query through a learned matrix, with one slip in its backward."""

    class Projected:
        def __init__(self, config, rng):
            self.matrix = nn.Parameter(np.eye(config.d))  # symmetric, which hides a lost transpose
            self.rng = rng

        def __call__(self, query, key, causal):
            matrix = self.matrix.value * self.rng.uniform(0.9, 1.1, ())
            factor = matrix.max() / self.matrix.value.max()

            def backward(grads):
                d_matrix = factor * (query.mT @ grads.query).sum(axis=(0, 1))
                self.matrix.grad += d_matrix.T if slip == "matrix" else d_matrix
                d_query = grads.query @ (matrix if slip == "the query" else matrix.T)
                return d_query, grads.key * (1.1 if slip == "the key" else 1)

            return {"query": (query @ matrix).astype(np.float32), "key": key}, backward

    return Projected


@pytest.mark.parametrize("slip", ["matrix", "the query", "the key"])
def test_a_wrong_gradient_is_named_before_training(slip):
    options = {"positions": projected(slip), "task": "first", "steps": 1, "progress": False}
    with pytest.raises(ValueError, match=f"Projected gives a wrong gradient for {slip}:"):
        nn.train(**options)
    assert len(nn.train(**options, check=False).losses) == 1


def test_a_wrong_gradient_in_the_second_layer_alone_is_found():
    made = iter([projected(), projected("the key")] * 2)
    with pytest.raises(ValueError, match="wrong gradient for the key"):
        nn.train(TEXT, lambda config, rng: next(made)(config, rng), steps=1, progress=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [projected(), TransformerXL, T5, ClippedRoPE])
def test_a_right_scheme_gets_no_warning_and_the_check_changes_no_result(make):
    checked = nn.train(positions=make, task="first", steps=3, progress=False)
    assert checked.losses == learn("", configure("first", positions=make), 0, 3, 0.01).losses


def sharing(table, as_attribute):
    class Sharing:
        def __init__(self, config, rng):
            self.table = table if as_attribute else None

        def __call__(self, query, key, causal):
            def backward(grads):
                table.grad += grads.a_k
                return grads.query, grads.key

            return {"query": query, "key": key, "a_k": table.value}, backward

    return Sharing


GLOBAL_TABLE = nn.Parameter(np.zeros((5, 16)))


def add_to_the_global_table(gradient):
    GLOBAL_TABLE.grad += gradient


class InAGlobal(scheme()):
    def __call__(self, query, key, causal):
        def backward(grads):
            add_to_the_global_table(grads.a_k)
            return grads.query, grads.key

        return {"query": query, "key": key, "a_k": GLOBAL_TABLE.value}, backward


class InTheClass(scheme()):
    table = nn.Parameter(np.zeros((5, 16)))

    def __call__(self, query, key, causal):
        return {"query": query, "key": key, "a_k": self.table.value}, self.backward

    def backward(self, grads):
        self.table.grad += grads.a_k
        return grads.query, grads.key


def made_at_each_call(config, rng):
    return lambda *arguments: sharing(nn.Parameter(np.zeros((5, 16))), False)(config, rng)(
        *arguments
    )


@pytest.mark.parametrize(
    "make",
    [sharing(nn.Parameter(np.zeros((5, 16))), False), InAGlobal, InTheClass, made_at_each_call],
)
def test_a_parameter_that_training_cannot_find_stops_it(make):
    with pytest.raises(ValueError, match=r"of shape \(5, 16\) .* keep it in an attribute"):
        nn.train(TEXT, make, steps=1, progress=False)


@pytest.mark.filterwarnings("error")
def test_a_table_that_layers_share_through_an_attribute_is_trained_as_if_unchecked():
    checked, plain = (nn.Parameter(np.zeros((5, 16))) for _ in range(2))
    nn.train(TEXT, sharing(checked, as_attribute=True), steps=2, progress=False)
    learn(split(TEXT)[0], configure(positions=sharing(plain, as_attribute=True)), 0, 2, 0.01)
    assert checked.value.any()
    assert np.array_equal(checked.value, plain.value)
