"""The studies of the puzzles, the decoder and far keys record and draw what they say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos.nn import tasks
from relpos.nn.parameter import parameters
from relpos.nn.schemes import SCHEMES
from relpos.studies import characters, far_keys, next_character, value_table
from relpos.studies.drawing import label
from relpos.studies.puzzles import ROWS
from tests.nn.test_tasks import untrained
from tests.studies.planted import by_seed, draw, image, line, numbers, panel, planted, ticks


@pytest.fixture(autouse=True)
def _short_exams(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TESTED", 256)


def test_each_cell_of_the_puzzles_counts_its_own_seeds():
    results = planted("puzzles")
    for run in results["runs"]:  # half of them are then over the line
        run["accuracy"] = {n: 0.9 + x / 10 for n, x in run["accuracy"].items()}
    figure = draw("puzzles", results)
    rows = ticks(figure.axes[0].yaxis)
    for length in ("16", "256"):
        ax = panel(figure, f"length {length}")
        texts = {text.get_position(): text.get_text() for text in ax.texts}
        for puzzle, x in ticks(ax.xaxis).items():
            for scheme in ROWS:
                y, setting = rows[label(scheme)], f"{puzzle}: {scheme}".replace("\n", "")
                if (scheme, length) == ("learned", "256"):
                    assert np.isnan(image(ax)[y, x])
                    continue
                count = np.sum(by_seed(results, setting, "accuracy", length) >= 0.95)
                assert image(ax)[y, x] == int(texts[x, y]) == count


def test_each_bar_of_next_is_its_own_measure():
    results = planted("next")
    figure = draw("next", results)
    rows = ticks(figure.axes[0].yaxis)
    shown = [("bits", "32"), ("bits", "1024"), ("windowed_bits", "1024")]
    for ax, (measure, n) in zip(figure.axes, shown, strict=True):
        readers = [s for s in SCHEMES if s != "learned" or n == "32"]
        expected = {label(s): by_seed(results, s, measure, n).mean() for s in readers}
        if measure == "bits":
            expected[next_character.CLIPPED] = by_seed(results, "rope", "clipped_bits", n).mean()
        drawn = {round(bar.get_center()[1]): bar.get_width() for bar in ax.patches}
        assert drawn == pytest.approx({rows[name]: mean for name, mean in expected.items()})
        assert numbers(ax.get_title())[0] == int(n)
        assert ("window" in ax.get_title()) == (measure != "bits")
    rope = [
        by_seed(results, "rope", f"{x}bits", "1024").mean() for x in ("", "clipped_", "windowed_")
    ]
    assert_allclose(numbers(figure.get_suptitle()), [1024, *rope], atol=0.05)


def test_each_line_of_far_keys_is_its_own_measure():
    results, lengths = planted("far-keys"), far_keys.LENGTHS
    figure = draw("far-keys", results)
    for ax, measure in zip(
        figure.axes, ["far_weight", "accuracy", "windowed_accuracy"], strict=True
    ):
        for s in results["settings"]:
            means = [by_seed(results, s, measure, str(n)).mean() for n in lengths]
            assert_allclose(line(ax, label(s)), [lengths, means])
    gaps = [
        np.mean(by_seed(results, "transformer-xl", m, "1024") - by_seed(results, "shaw", m, "1024"))
        for m in ("accuracy", "windowed_accuracy")
    ]
    title = figure.get_suptitle().replace("by -", "by −")
    assert_allclose(numbers(title), [1024, *gaps], atol=0.005)


def test_each_panel_of_a_v_has_true_distances_in_its_rows(rng):
    results, measures = planted("a-v"), ["nearest_row", "answers", "answers_without"]
    for run in results["runs"]:
        run |= {measure: rng.integers(100, size=(7, 7)).tolist() for measure in measures}
    figure = draw("a-v", results)
    for ax, measure in zip(figure.axes, measures, strict=True):
        counts = by_seed(results, "shaw", measure).sum(axis=0)
        assert_allclose(image(ax), 100 * counts / counts.sum(axis=1)[:, None])
        assert ticks(ax.xaxis) == ticks(figure.axes[0].yaxis) == {str(d + 1): d for d in range(7)}
    means = [100 * by_seed(results, "shaw", m).mean() for m in ("accuracy", "accuracy_without")]
    assert_allclose(numbers(figure.get_suptitle()), means, atol=0.5)


def test_the_distance_read_from_an_output_is_where_the_head_looked(rng):
    distances = rng.integers(1, 8, size=(3, 40))
    bias = np.where(np.arange(40) == np.arange(40)[:, None] - distances[..., None], 50, 0)
    zeros, asked = np.zeros((3, 1, 40, 17)), np.tile(np.arange(40) >= 7, (3, 1))
    _, cache = relpos.forward(zeros, zeros, zeros + 5, a_v=np.eye(17), bias=bias[:, None])
    assert_array_equal(value_table.nearest_row(cache, asked), distances[asked])
    assert value_table.counts(np.array([1, 1]), np.array([3, 3]))[0] == [0, 0, 2, 0, 0, 0, 0]


def test_a_v_is_measured_before_and_after_it_is_set_to_zero(monkeypatch):
    model, without = untrained(task="how-far"), untrained(task="how-far")
    for either in (model, without):
        digits = [either.alphabet.index(digit) for digit in "1234567"]
        either.head.bias.value[digits] += 5  # so that it answers with distances
    parameters(without)["encoder.blocks.0.attention.positions.tables.a_v"].value *= 0
    expected = [model.accuracy(), without.accuracy()]
    monkeypatch.setattr(value_table, "train", lambda **_: model)
    run = value_table.run(1, 1)
    assert_allclose([run["accuracy"], run["accuracy_without"]], expected, atol=1e-4)
    places = np.sum(run["nearest_row"])
    assert_allclose([np.trace(run[m]) / places for m in ("answers", "answers_without")], expected)
    assert run["answers"] != run["answers_without"]


def test_even_weights_fall_on_far_keys_by_their_share_of_the_pairs():
    model = untrained("none", "fill")
    query = model.encoder.blocks[0].attention.query
    query.weight.value[:] = query.bias.value[:] = 0
    first, second = far_keys.far_weight(model, 40)
    assert first == pytest.approx(2 * sum(range(1, 9)) / 40**2) != second


@pytest.mark.parametrize("study", [next_character, far_keys])
def test_a_run_records_each_way_of_measuring_under_its_own_name(study, monkeypatch):
    model = untrained("rope")
    monkeypatch.setattr(characters, "train", lambda *_, **__: (model, {}))
    run = study.run(1, 0.01, 1, [40, 64], positions="rope")
    ways = {"": {}, "windowed_": {"window": 32}}
    if study is next_character:
        ways["clipped_"] = {"positions": "clipped-rope"}
    for prefix, way in ways.items():
        for name, measure in [("bits", model.bits), ("accuracy", model.accuracy)]:
            expected = {str(n): measure(n, **way) for n in (40, 64)}
            assert run[prefix + name] == pytest.approx(expected, abs=1e-4)
