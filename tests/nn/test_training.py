import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from relpos import nn
from relpos.nn import tasks
from relpos.nn.character_training import learn
from relpos.nn.config import Config
from relpos.nn.layers import dropout
from relpos.nn.parameter import Parameter, parameters
from relpos.nn.training import Adam
from relpos.studies.corpora import similar_lengths

TEXT = "Zoé a vu le chat près du marché, et le chat a vu Zoé.\n" * 40


def test_the_rate_warms_up_and_decays():
    rates = [Adam([], 2.0, 100).rate(step) for step in (1, 10, 100)]
    assert rates == pytest.approx([0.2, 2.0, 2 / 91])


def test_under_a_steady_gradient_adam_moves_by_the_rate():
    parameter = Parameter(np.zeros(2))
    adam = Adam([parameter], 0.1, 20)
    for _ in range(3):
        parameter.grad += [5, -0.001]
        adam.step()
    assert_allclose(parameter.value, np.array([-1, 1]) * sum(map(adam.rate, (1, 2, 3))), rtol=1e-4)


def test_dropout_keeps_the_mean(rng):
    out, _ = dropout(np.ones(10_000, np.float32), 0.25, rng)
    assert out.dtype == np.float32
    assert (np.mean(out == 0), out.mean()) == pytest.approx((0.25, 1), abs=0.02)


def test_batches_hold_each_example_once_and_similar_lengths(rng):
    lengths = np.array([5, 1, 5, 1, 9])
    batches = similar_lengths(lengths, 2, rng)
    assert sorted(np.concatenate(batches)) == [0, 1, 2, 3, 4]
    assert all(np.ptp(lengths[batch]) == 0 for batch in batches)


def test_a_parameter_that_two_layers_share_is_found_once():
    shared = Parameter([1, 2])
    assert parameters([shared, {"again": shared}]) == {"0": shared}


def test_training_uses_its_dropout_and_measuring_does_not():
    plain, dropped = (learn(TEXT, Config(dropout=rate), 0, 1, 1e-2) for rate in (0, 0.5))
    assert plain.losses != dropped.losses
    assert dropped.bits(32, TEXT) == dropped.bits(32, TEXT)


def test_a_short_run_beats_the_baseline_at_any_length_and_reads_its_attention(capsys):
    model = nn.train(TEXT, steps=60)
    assert "60/60" in capsys.readouterr().err
    baseline = tasks.baseline(model.exam()[1], "fill")
    assert min(model.accuracy(), model.accuracy(100)) > baseline + 0.2
    assert [cache.weights.shape for cache in model.attention("Le  ch_t")] == [(1, 4, 7, 7)] * 2


def test_the_sizes_are_arguments():
    sizes = {"layers": 3, "heads": 2, "width": np.int64(12), "length": 5, "per_head": True}
    model = nn.train(TEXT, max_distance=1, steps=2, progress=False, **sizes)
    assert [cache.inputs.a_k.shape for cache in model.attention("le")] == [(2, 3, 6)] * 3
    assert model.exam()[0].shape[1] == 5


def test_progress_may_be_a_function_and_training_keeps_blas_to_one_thread():
    def watch(model):
        threads = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        seen.append((len(model.losses), threads))

    seen = []
    with threadpool_limits(2):
        nn.train(TEXT, steps=2, progress=watch)
    assert seen == [(1, {1}), (2, {1})]


def test_the_held_out_text_is_never_trained_on():
    first, second = (nn.train("ab" * 450 + end * 100, steps=3, progress=False) for end in "xy")
    assert (first.held_out, first.alphabet) == ("x" * 100, "ab")
    assert first.losses == second.losses
    assert first.accuracy() == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "a few words"}, "too short"),
        ({"text": b"bytes"}, "text must be the text itself"),
        ({"text": __file__}, r"to read that file, pass Path\("),
        ({"text": "rope"}, "pass positions='rope'"),
        ({"text": "needle"}, "pass task='needle'"),
        ({"text": None, "task": lambda n: ("a" * n, "a" * n)}, r"called as f\(n, rng\)"),
        ({"learning_rate": 1e10, "steps": 5}, r"diverged at step 2 .* rate below 1e\+10"),
        ({"positions": "RoPE"}, "one of shaw, key-only"),
        ({"steps": 0}, "steps"),
        ({"steps": 1.5}, "steps"),
        ({"seed": -1}, "seed"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"max_distance": -1}, "max_distance"),
        ({"positions": "t5", "reach": 1}, "reach must be at least 2"),
        ({"max_distance": 10**9}, "max_distance must be at most 1,024"),
        ({"layers": 10**9}, "layers must be at most 8"),
        ({"layers": 0}, "layers must be at least 1"),
        ({"width": "64"}, "width must be an integer"),
        ({"heads": 3}, "width 64 does not divide among 3 heads"),
        ({"length": 257}, "length must be at most 256"),
        ({"length": 200}, "it has 2,160 characters .* needs 4,000"),
        ({"per_head": "no"}, "per_head must be True or False"),
        ({"text": lambda n, rng: None}, "pass a puzzle as task="),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.train(**{"text": TEXT, "steps": 1, "progress": False} | arguments)


@pytest.mark.parametrize(
    ("positions", "option"),
    [("t5", "max_distance"), ("rope", "max_distance"), ("none", "max_distance"), ("shaw", "reach")],
)
def test_an_option_that_the_scheme_ignores_is_pointed_out(positions, option):
    with pytest.warns(UserWarning, match=f"{positions} ignores"):
        nn.train(TEXT, positions, steps=1, progress=False, **{option: 16})


def test_a_path_is_read_and_its_name_is_never_taken_for_the_text(tmp_path):
    (path := tmp_path / "book.txt").write_text(TEXT, encoding="utf-16")
    from_file, from_text = (nn.train(text, steps=1, progress=False) for text in (path, TEXT))
    assert from_file.losses == from_text.losses
    assert from_file.accuracy(text=path) == from_file.accuracy(text=TEXT)
    with pytest.raises(ValueError, match="pass Path"):
        from_file.accuracy(8, str(path))


def test_a_loss_that_climbs_is_pointed_out():
    with pytest.warns(UserWarning, match="training diverged: .* rate below 10"):
        nn.train(TEXT, steps=4, learning_rate=10, progress=False)


@pytest.mark.parametrize("hidden", ["[MASK]", "X"])
def test_a_mark_that_could_hide_nothing_is_refused(hidden):
    with pytest.raises(ValueError, match="hidden must be one character"):
        nn.train(TEXT, steps=1, progress=False).fill(f"le c{hidden}at", hidden)
