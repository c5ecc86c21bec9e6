"""The identities that the method must obey, and the promises about dtypes and inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos.attention import blocked

SHAPES = {"query": (2, 7, 3), "key": (2, 7, 3), "value": (2, 7, 4), "a_k": (5, 3), "a_v": (5, 4)}


@pytest.fixture
def inputs(rng):
    return {name: rng.normal(size=shape) for name, shape in SHAPES.items()}


@pytest.fixture
def attend(inputs, method):
    return lambda **changes: relpos.forward(**inputs | changes, method=method)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-12, equal_nan=False)


def test_a_vector_added_to_every_row_of_a_k_changes_nothing(attend, inputs, rng):
    out, cache = attend()
    close(attend(a_k=inputs["a_k"] + [1, -2, 3])[0], out)
    close(relpos.backward(rng.normal(size=out.shape), cache).a_k.sum(axis=0), 0)


def test_a_vector_added_to_every_row_of_a_v_shifts_the_output(attend, inputs):
    close(attend(a_v=inputs["a_v"] + [1, 2, 3, 4])[0], attend()[0] + [1, 2, 3, 4])


@pytest.mark.parametrize(("rows", "blind"), [(1, True), (3, False)])
def test_attention_is_blind_to_order_only_when_k_is_zero(attend, inputs, rng, rows, blind):
    order, tables = rng.permutation(7), {name: inputs[name][:rows] for name in ("a_k", "a_v")}
    shuffled = {name: inputs[name][:, order] for name in ("query", "key", "value")}
    assert np.allclose(attend(**shuffled, **tables)[0], attend(**tables)[0][:, order]) == blind


def test_a_causal_mask_gives_order_away_without_any_table(method):
    zeros, marked = np.zeros((4, 1)), [[1], [0], [0], [0]]
    out, _ = relpos.forward(zeros, zeros, marked, causal=True, method=method)
    close(1 / out.ravel(), [1, 2, 3, 4])  # tokens 1 to 3 are alike, yet each gets its place


def test_an_i_minus_j_table_is_ours_reversed(attend, inputs):
    flipped = attend(relations=relpos.relative_index(7, 7, 2).T)[0]
    close(attend(a_k=inputs["a_k"][::-1], a_v=inputs["a_v"][::-1])[0], flipped)


def test_decoding_token_by_token_equals_the_causal_pass(attend, inputs):
    query, key, value = (inputs[name] for name in ("query", "key", "value"))
    steps = [
        attend(query=query[:, [i]], key=key[:, : i + 1], value=value[:, : i + 1], causal=True)[0]
        for i in range(7)
    ]
    close(np.concatenate(steps, axis=1), attend(causal=True)[0])


@pytest.mark.parametrize(("start", "row"), [(10**30, 0), (-(10**30), 4)])
def test_any_integer_is_a_legal_query_start(attend, start, row):
    close(attend(query_start=start)[0], attend(relations=row)[0])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("float16", "float32"),
        ("float32", "float32"),
        ("int8", "float64"),
        ("float64", "float64"),
        ("longdouble", np.dtype("longdouble").name),
    ],
)
def test_query_key_and_value_settle_the_precision(attend, inputs, given, expected):
    sequences = {name: inputs[name].astype(given) for name in ("query", "key", "value")}
    out, cache = attend(**sequences, bias=np.ones(7), scale=np.float64(0.5), causal=True)
    grads = relpos.backward(np.ones(out.shape), cache)
    assert {array.dtype.name for array in (out, *grads)} == {expected}


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint64"])
def test_relations_may_be_any_integers_and_the_inputs_longdouble(attend, inputs, dtype):
    relations = relpos.relative_index(7, 7, 2).astype(dtype)
    out, cache = attend(relations=relations, query=inputs["query"].astype(np.longdouble))
    close(out, attend()[0])
    close(relpos.backward(out, cache).a_k, relpos.backward(out, attend()[1]).a_k)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint64"])
def test_the_helpers_take_an_index_of_any_integers(dtype):
    index = np.array([[2, 0, 0]], dtype)
    assert relpos.gather([[1, 2, 3]], index).tolist() == [[3, 1, 1]]
    assert relpos.sum_by_row([[1, 2, 3]], index, 3).tolist() == [[5, 0, 1]]


def test_a_long_sum_in_float32_keeps_its_digits():
    assert relpos.sum_by_row(np.full((1, 30_000), 0.1, np.float32), [[0]], 1) == 3000


def test_inputs_may_be_read_only_strided_or_lists(attend, inputs):
    awkward = {name: np.repeat(array, 2, axis=-1)[..., ::2] for name, array in inputs.items()}
    for array in awkward.values():
        array.flags.writeable = False
    out, cache = attend(**awkward)
    close(out, attend(**{name: array.tolist() for name, array in inputs.items()})[0])
    d_out = np.broadcast_to(1.0, out.shape)
    close(relpos.backward(d_out, cache).key, relpos.backward(d_out, attend()[1]).key)


@pytest.mark.parametrize("changed", [*SHAPES, "bias", "mask", "relations", "scale", "out"])
def test_a_change_after_forward_leaves_the_gradients_alone(
    method, inputs, rng, monkeypatch, changed
):
    monkeypatch.setattr(blocked, "KEPT_BYTES", 0)  # so that backward needs the mask and the bias
    inputs |= {"bias": rng.normal(size=(7, 7)), "mask": rng.random((7, 7)) < 0.7}
    inputs |= {"relations": rng.integers(5, size=(7, 7)), "scale": np.array(0.7)}
    out, cache = relpos.forward(**inputs, method=method)
    d_out = rng.normal(size=out.shape)
    first = relpos.backward(d_out, cache)
    (inputs | {"out": out})[changed][...] = 1
    for again, before in zip(relpos.backward(d_out, cache), first, strict=True):
        assert_array_equal(again, before)


@pytest.mark.parametrize("quadratic", ["loops", "pairwise", "vectorised"])
def test_a_change_to_what_the_cache_shows_leaves_the_gradients_alone(inputs, quadratic):
    out, cache = relpos.forward(**inputs, method=quadratic)
    first = relpos.backward(out, cache)
    for shown in (cache.content_scores, cache.position_scores, cache.scores, cache.weights):
        shown[...] = np.nan
    assert not cache.index.flags.writeable
    for again, before in zip(relpos.backward(out, cache), first, strict=True):
        assert_array_equal(again, before)


@pytest.mark.parametrize("quadratic", ["loops", "pairwise", "vectorised"])
def test_a_cache_of_the_first_release_has_no_saved_part(inputs, quadratic):
    out, cache = relpos.forward(**inputs, causal=True, method=quadratic)
    expected = relpos.backward(out, cache)
    del vars(cache)["saved"]
    assert_array_equal(relpos.backward(out, cache).a_k, expected.a_k)


@pytest.mark.parametrize("shift", [-1e4, -60, 60, 1e4])
def test_large_scores_neither_overflow_nor_vanish(attend, shift):
    assert_allclose(attend(bias=shift)[0], attend()[0], rtol=0, atol=1e-10)


def test_masked_weights_are_exactly_zero(attend, rng):
    mask = rng.random((7, 7)) < 0.5
    weights, _ = attend(value=np.eye(7), a_v=None, mask=mask, causal=True)
    assert_array_equal(weights != 0, [mask & np.tri(7, dtype=bool)] * 2)


def test_an_empty_batch_gives_empty_results(attend, inputs):
    out, cache = attend(**{name: inputs[name][:0] for name in ("query", "key", "value")})
    assert out.shape == (0, 7, 4)
    assert_array_equal(relpos.backward(out, cache).a_k, np.zeros((5, 3)))


def test_without_tables_positions_need_no_settling(attend, inputs):
    plain = {"a_k": None, "a_v": None, "key": inputs["key"][:, :3], "value": inputs["value"][:, :3]}
    close(attend(**plain, max_distance=10**12)[0], attend(**plain)[0])


def test_vectorized_is_another_spelling(inputs):
    assert relpos.forward(**inputs, method="vectorized")[1].method == "vectorised"


def test_gather_and_sum_by_row_are_adjoint(rng):
    index = rng.integers(5, size=(3, 7))
    by_row, by_pair = rng.normal(size=(2, 3, 5)), rng.normal(size=(2, 3, 7)) * (1 + 2j)
    close(
        np.sum(relpos.gather(by_row, index) * by_pair),
        np.sum(by_row * relpos.sum_by_row(by_pair, index, 5)),
    )
