"""What each scheme promises, and what its public function refuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos.nn import alibi_bias, rotate, sinusoids, t5_buckets
from relpos.nn.character_training import configure
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.parameter import parameters
from relpos.nn.schemes import SCHEMES

CONFIG = Config(max_distance=2, width=12, heads=3)


def shaken(part, rng):
    for parameter in parameters(part).values():
        parameter.value = rng.normal(0, 0.5, parameter.value.shape)
    return part


def scores(scheme, query, key):
    arguments, _ = scheme(query, key, False)
    return relpos.forward(value=key, **arguments)[1].scores


@pytest.mark.parametrize("name", ["shaw", "t5", "rope", "alibi", "transformer-xl"])
def test_moving_a_sentence_along_changes_none_of_its_scores(name, rng):
    scheme = shaken(SCHEMES[name].in_attention(CONFIG, rng), rng)
    query, key = rng.normal(size=(2, 1, 3, 12, 4))
    alone = scores(scheme, query[:, :, 7:], key[:, :, 7:])
    assert_allclose(scores(scheme, query, key)[:, :, 7:, 7:], alone, atol=1e-12)
    assert not np.allclose(alone, query[:, :, 7:] @ key[:, :, 7:].mT / 2)


@pytest.mark.parametrize("name", SCHEMES)
def test_the_newest_queries_alone_get_the_scores_that_they_get_among_all(name, rng):
    scheme = shaken(SCHEMES[name].in_attention(CONFIG, rng), rng)
    query, key = rng.normal(size=(2, 1, 3, 12, 4))
    among_all = scores(scheme, query, key)[:, :, 10:]
    assert_allclose(scores(scheme, query[:, :, 10:], key), among_all, atol=1e-12)


@pytest.mark.parametrize("name", SCHEMES)
def test_only_alibi_and_no_positions_cannot_tell_left_from_right(name, rng):
    model = shaken(CharacterModel("abcde", Config(name, width=12, heads=3), rng), rng)
    tokens, hide = np.array([[0, 1, 2, 3, 4]]), np.array([[False, False, True, False, False]])
    blind = np.allclose(model(tokens, hide)[0], model(tokens[:, ::-1], hide)[0], atol=1e-9)
    assert blind == (name in ("alibi", "none"))


@pytest.mark.parametrize("name", SCHEMES)
def test_a_float32_model_stays_float32(name, rng):
    model = CharacterModel("ab", Config(name), rng)
    assert model(np.array([[0, 1]]), np.array([[True, False]]))[0].dtype == np.float32


def test_sinusoids_follow_their_formula():
    assert_allclose(sinusoids(1, 4, start=3), [[np.sin(3), np.cos(3), np.sin(0.03), np.cos(0.03)]])
    assert sinusoids(2, 5).shape == (2, 5)


@pytest.mark.parametrize("interleaved", [True, False])
def test_shifting_every_position_changes_no_rope_score_and_no_length(interleaved, rng):
    x = rng.normal(size=(2, 5, 6))
    near, far = (rotate(x, start=start, interleaved=interleaved) for start in (0, 100_000))
    assert_allclose(far[0] @ far[1].T, near[0] @ near[1].T, atol=1e-9)
    assert_allclose(np.linalg.norm(far, axis=-1), np.linalg.norm(x, axis=-1))
    assert not np.allclose(near, far)


def test_rope_multiplies_each_pair_as_a_complex_number(rng):
    x = rng.normal(size=(3, 4))
    turn = np.exp(1j * np.arange(2, 5)[:, None] * [1, 0.1])
    assert_allclose(rotate(x, start=2, base=100).view(complex), x.view(complex) * turn)


def test_rope_keeps_float32_precise_far_from_the_start(rng):
    x = rng.normal(size=(3, 8))
    turned = rotate(x.astype(np.float32), start=10**7)
    assert turned.dtype == np.float32
    assert_allclose(turned, rotate(x, start=10**7), atol=1e-6)


def test_alibi_slopes_and_cached_queries():
    assert_array_equal(-alibi_bias(6, 1, 2)[:, 0, 0], 2.0 ** -np.array([2, 4, 6, 8, 1, 3]))
    assert_array_equal(alibi_bias(3, 2, 5), alibi_bias(3, 5, 5)[:, 3:])
    assert_array_equal(alibi_bias(3, 2, 5, query_start=1), alibi_bias(3, 5, 5)[:, 1:3])


def test_t5_buckets_are_exact_nearby_and_stop_at_the_last():
    buckets = t5_buckets(1, 401, query_start=200)[0]
    expected = {-200: 15, -16: 10, -15: 9, -7: 7, 0: 0, 1: 17, 8: 24, 200: 31}
    assert {offset: buckets[200 + offset] for offset in expected} == expected


@pytest.mark.parametrize("task", ["fill", "next", "first"])
@pytest.mark.parametrize("length", [None, 3, 8, 100])
def test_by_default_training_meets_every_bucket_that_a_long_text_needs(task, length, rng):
    config = configure(task, "t5", length=length)
    scheme = SCHEMES["t5"].in_attention(config, rng)
    met, needed = (set(scheme.buckets(n, n, config.causal).flat) for n in (config.length, 300))
    assert met == needed


def test_one_step_moves_t5s_bias_and_the_learned_table_as_far_as_what_they_are_added_to(rng):
    t5 = SCHEMES["t5"].in_attention(configure(positions="t5"), rng)
    t5.table.value += 1
    query = np.ones((1, 4, 1, 16))
    by_a_k = relpos.forward(query, query, query, a_k=np.ones((1, 16)))[1].position_scores
    assert_allclose(t5(query, query, False)[0]["bias"], by_a_k[0])

    model = CharacterModel("ab", configure(positions="learned"), rng)
    model.encoder.add_positions.table.value[:] = model.embedding.weight.value[:] = 1
    tokens, _ = model.embedding(np.array([[0, 1]]))
    assert_allclose(model.encoder.add_positions(0 * tokens)[0], tokens)


def test_a_lone_alibi_head_has_the_slope_of_its_config(rng):
    x = np.zeros((1, 1, 3, 2))
    arguments, _ = SCHEMES["alibi"].in_attention(Config(heads=1, slope=0.5), rng)(x, x, True)
    assert_array_equal(arguments["bias"][0, -1], [-1, -0.5, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sinusoids(-1, 4), "n must"),
        (lambda: sinusoids(2.5, 4), "n must"),
        (lambda: sinusoids(2, 0), "width must"),
        (lambda: sinusoids(2, 4, start=0.5), "start must"),
        (lambda: sinusoids(2, 4, start=10**30), "start="),
        (lambda: rotate(np.ones((2, 3))), "even d"),
        (lambda: rotate(np.ones(4)), "x must have shape"),
        (lambda: rotate("text"), "x must"),
        (lambda: rotate([[1, np.nan]]), "x "),
        (lambda: rotate(np.ones((2, 2)), base=0), "base must"),
        (lambda: rotate(np.ones((2, 2)), interleaved="no"), "interleaved must"),
        (lambda: alibi_bias(0, 2, 2), "heads must"),
        (lambda: alibi_bias(2, -1, 2), "n_q must"),
        (lambda: alibi_bias(2, 2, 2, query_start=0.5), "query_start must"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
