"""The decoder, the puzzles, and measuring a model with other positions than it was trained with."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos import nn
from relpos.nn import puzzles, tasks
from relpos.nn.character_training import configure
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.parameter import parameters
from relpos.nn.schemes import SCHEMES
from relpos.nn.schemes.clipped_rope import ClippedRoPE
from relpos.nn.schemes.rope import RoPE

TEXT = "the cat saw a dog. " * 100
PUZZLES = [name for name, task in tasks.TASKS.items() if task.puzzle]


def untrained(positions="shaw", task="next", **options):
    """Its parameters are large and random, so that everything that can matter does."""
    rng = np.random.default_rng(0)
    config = configure(task, positions=positions, width=8, feed_forward=8, **options)
    model = CharacterModel(
        puzzles.LETTERS + puzzles.DIGITS if task in PUZZLES else " acdeghostw.", config, rng
    )
    for parameter in parameters(model).values():
        parameter.value = rng.normal(0, 0.5, parameter.value.shape)
    model.held_out = "" if task in PUZZLES else TEXT[:300]
    return model


@pytest.fixture(autouse=True)
def _short_exams(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TESTED", 8192)


def logits(model, tokens):
    return model(np.array([tokens]), np.ones((1, len(tokens)), bool))[0]


@pytest.mark.parametrize(
    ("task", "text", "answers"),
    [
        ("three-back", "abcdefg", "   abcd"),
        ("told-where", "a2bc3d11", "    2 d1"),
        ("how-far", "aabacdefghbca", " 1 2       7 "),
        ("needle", "a7cdefg", "    777"),
        ("needle", "a7c8efgh", "        "),
        ("three-back", "ab", "  "),
        ("first", "dbcaefgh", "    dddd"),
    ],
)
def test_each_puzzles_answers(task, text, answers):
    assert tasks.TASKS[task].solve(text) == answers


@pytest.mark.parametrize("task", PUZZLES)
def test_a_puzzles_batch_spells_its_texts_and_their_answers(task, rng):
    model = untrained(task=task)
    tokens, answers = next(model.batches("", rng))
    texts = [model.decode(row) for row in tokens]
    assert set("".join(texts)) == set(model.characters) or task == "needle"
    for text, row in zip(texts, answers, strict=True):
        assert model.decode(row, " ") == model.task.solve(text)
        assert task != "needle" or (text[8:].isalpha() and sum(map(str.isdigit, text)) == 1)


def test_the_answer_in_next_is_the_following_token(rng):
    for tokens, answers in [
        tasks.random_stretches(tasks.TASKS["next"], np.arange(33), 32, rng),
        tasks.even_stretches(tasks.TASKS["next"], np.arange(64), 16, rng),
    ]:
        assert_array_equal(answers, tokens + 1)


@pytest.mark.parametrize("task", ["next", "needle"])
@pytest.mark.parametrize("positions", SCHEMES)
def test_nothing_leaks_from_the_future(positions, task, rng):
    model, tokens = untrained(positions, task, max_distance=2), rng.integers(8, size=14)
    whole = logits(model, tokens)
    assert_allclose(logits(model, tokens[:9]), whole[:9], atol=1e-9)
    other = logits(model, [*tokens[:9], *(tokens[9:] + 1)])
    assert_allclose(other[:9], whole[:9], atol=1e-9)
    assert not np.allclose(other[9], whole[9])


def test_alibi_in_a_decoder_has_its_authors_slopes():
    (cache, _) = untrained("alibi").attention("the cat")
    bias = cache.scores[0, :, -1] - cache.content_scores[0, :, -1]
    assert_allclose(bias, np.outer([1 / 4, 1 / 16, 1 / 64, 1 / 256], np.arange(-6, 1)), atol=1e-9)


def test_bits_are_the_loss_in_base_two():
    model = untrained()
    model.head.weight.value[:] = model.head.bias.value[:] = 0  # 13 equally likely answers
    assert model.bits() == pytest.approx(np.log2(13))


@pytest.mark.parametrize("n_q", [9, 4])
def test_clipped_rope_is_ropes_score_at_the_clipped_offset(rng, n_q):
    query, key = rng.normal(size=(1, 1, n_q, 6)), rng.normal(size=(1, 1, 9, 6))
    arguments, _ = ClippedRoPE(Config(max_distance=2), rng)(query, key, False)
    scores = relpos.forward(value=key, **arguments)[1].scores[0, 0]
    for i, j in np.ndindex(scores.shape):
        turned = nn.rotate(key[0, 0, [j]], start=np.clip(j - (i + 9 - n_q), -2, 2))[0]
        assert scores[i, j] == pytest.approx(query[0, 0, i] @ turned / np.sqrt(6))


@pytest.mark.parametrize("task", ["fill", "next"])
def test_a_window_hides_the_keys_that_far_away_or_more(task):
    model = untrained(task=task)
    for cache in model.changed(window=3).attention("the cat saw"):
        seen = np.flatnonzero(cache.weights[0, 0, 5]) - 5
        assert seen.tolist() == ([-2, -1, 0] if task == "next" else [-2, -1, 0, 1, 2])
    before = model.bits()
    assert model.bits(window=31) != before
    assert model.bits(window=32) == before == model.bits()


def test_swapping_schemes_gives_the_other_model_for_one_measurement():
    rope, clipped = untrained("rope"), untrained("clipped-rope")
    before = rope.bits(64)
    assert rope.bits(64, positions="clipped-rope") == clipped.bits(64) != before
    assert clipped.bits(64, positions=RoPE) == before == rope.bits(64)
    assert untrained("sinusoidal").bits(positions="none") == untrained("none").bits()


def test_a_puzzle_is_learned_saved_and_loaded(tmp_path):
    model = nn.train(task="three-back", steps=120, progress=False)
    nn.save(model, tmp_path / "model.npz")
    loaded = nn.load(tmp_path / "model.npz")
    text, answers = loaded.example(24)
    assert loaded.predict(text.upper())[3:] == answers[3:] == text[:-3]
    assert loaded.attention(text)[0].weights.shape == (1, 1, 24, 24)


def test_next_keeps_a_last_space_and_reads_a_strange_character_as_unknown():
    model = untrained()
    assert len(model.predict("the cat ")) == 8
    assert model.predict("the é") == model.predict("the _")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.train(task="Next"), "task must be one of fill, next"),
        (lambda: nn.train(TEXT, task="needle"), "needle writes its own text"),
        (lambda: untrained(task="needle").accuracy(16, TEXT), "needle writes its own text"),
        (lambda: untrained(task="how-far").predict("ab1"), "only 'abcdefgh'; got '1'"),
        (lambda: untrained(task="three-back").accuracy(3), "no place has an answer"),
        (lambda: untrained(task="first").accuracy(10**9), "at most 8,192"),
        (lambda: untrained(task="fill").predict("the"), "call fill"),
        (lambda: untrained().fill("th_"), "call predict"),
        (lambda: untrained().example(), "example is for puzzles"),
        (lambda: untrained("learned").accuracy(33), "vectors for 32 places"),
        (lambda: untrained("learned", "first").predict("a" * 17), "vectors for 16 places"),
        (lambda: untrained().accuracy(window=0), "window must be at least 1"),
        (lambda: untrained().accuracy(positions="rope"), "shaw .*learn different ones"),
        (lambda: untrained("rope").accuracy(positions="t5"), "t5 .*learn different ones"),
        (lambda: untrained("rope").accuracy(positions="learned"), "learned .*learn different ones"),
        (lambda: untrained("rope").accuracy(positions="RoPE"), "one of shaw"),
        (lambda: untrained("alibi", "fill").fill("a" * 5120), "alibi .* limit is 4,096"),
        (lambda: untrained("t5").predict("a" * 4097), "t5 .* limit is 4,096"),
        (lambda: untrained().attention("a" * 12_000), "limit is 4,096 characters; got 12,000"),
        (lambda: untrained(layers=8).attention("a" * 3000), "limit is 2,048 characters"),
        (lambda: untrained(task="first").accuracy(8192, window=4), "window .* limit is 4,096"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_long_text_is_tested_evenly_from_end_to_end():
    model, easy, hard = untrained(), "a" * 20_000, "t" * 20_000
    model.head.bias.value[model.alphabet.index("a")] = 100
    for text in (easy + hard, hard + easy):
        assert model.accuracy(text=text) == pytest.approx(0.5, abs=0.01)


def test_clamping_transformer_xl_after_training_gives_far_pairs_the_last_trained_row():
    plain, clamped = untrained("transformer-xl", length=6), untrained("clamped-xl", length=6)
    assert plain.bits(64, positions="clamped-xl") == clamped.bits(64) != plain.bits(64)
    assert clamped.bits(6) == plain.bits(6)
    near, far = (
        model.attention("a" * 9)[0].position_scores[0, 0, -1] for model in (plain, clamped)
    )
    assert_allclose(far, [near[3]] * 3 + list(near[3:]))
