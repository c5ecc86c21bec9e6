"""What the figures and tables say, on results whose answers are known."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from relpos.gallery import claims, explanatory, markdown, pointer, schemes, seeds, translator
from relpos.gallery.comparison import Comparison, provenance
from relpos.studies.study import load_results

HALF = 2.776445 * 0.001 * np.sqrt(14 / 3)  # of the interval between two of `skewed`'s settings


def skewed(**means):
    """Three seeds a setting, whose mean is not their median or their largest. It halves at 64."""
    runs = [
        {"setting": name, "seed": seed, "rate": 2, "baseline": 0.1, "bleu": 100 * (mean + error)}
        | {"accuracy": {"32": mean + error, "64": (mean + error) / 2}}
        for name, mean in means.items()
        for seed, error in enumerate([-0.002, -0.001, 0.003], 1)
    ]
    tuning = [{"setting": name, "seed": 0, "rate": rate} for name in means for rate in (1, 2, 3)]
    settings = {name: {} for name in means}
    return {"settings": settings, "runs": runs, "tuning": tuning, "data_sha256": "mine"}


def released(name):
    folder = Path(__file__).parents[2] / "tests/released/results_0.1.0"
    return json.loads((folder / f"{name}.json").read_bytes())


def drawn(ax, setting):
    (line,) = [line for line in ax.lines if line.get_gid() == setting]
    return line.get_xydata()


def words(ax):
    return [text.get_text() for text in ax.texts]


def test_a_bar_and_a_band_show_the_mean():
    _, (left, right) = plt.subplots(1, 2)
    seeds.bars(left, {"a": ([1, 2, 6], "red")}, 1)
    assert (left.patches[0].get_height(), words(left)) == (3, ["3.0"])
    assert list(left.collections[0].get_offsets()[:, 1]) == [1, 2, 6]
    seeds.band(right, [0, 1], [[1, 10], [2, 20], [6, 60]], color="red")
    assert list(right.lines[0].get_ydata()) == [3, 30]
    assert set(right.collections[0].get_paths()[0].vertices[:, 1]) == {1, 6, 10, 60}


def test_each_row_shows_its_own_mean_interval_and_verdict():
    figure = claims.ablation(skewed(**{"none": 0.2, "shaw": 0.5, "key-only": 0.51}))
    means, intervals, text = figure.axes
    names = [label.get_text() for label in means.get_yticklabels()]
    assert names == ["Shaw (both tables)", "no positions", "$a^K$ only"]
    assert drawn(means, "none").mean(axis=0) == pytest.approx([0.2, 1])
    assert words(means) == ["0.500", "0.200", "0.510"]
    expected = np.array([[-0.3 - HALF, 1], [-0.3 + HALF, 1]])
    assert drawn(intervals, "none") == pytest.approx(expected, abs=1e-6)
    assert [t.get_text() for t in text.texts if t.get_position()[1] == 2] == [
        "+0.010 (+0.004 to +0.016)",
        "equal to within 0.02",
        "0.0 (Table 3)",
    ]


@pytest.mark.parametrize(
    ("key", "value", "title"),
    [
        (0.5, 0.3, "$a^K$ only did as well; $a^V$ only did worse"),
        (0.3, 0.5, "$a^V$ only did as well; $a^K$ only did worse"),
        (0.6, 0.6, "$a^K$ only and $a^V$ only did better"),
    ],
)
def test_the_title_follows_the_numbers(key, value, title):
    figure = claims.ablation(skewed(**{"shaw": 0.5, "key-only": key, "value-only": value}))
    assert figure.get_suptitle() == f"Against Shaw (both tables): {title}"


def test_a_claim_that_the_numbers_do_not_support_becomes_a_question():
    swapped = released("pointer")
    for run in swapped["runs"]:
        run["subject"], run["object"] = run["object"], run["subject"]
        for example in run["examples"]:
            example["position"] = example["weights"]
    far = released("translation")
    for run in (run for run in far["runs"] if "picture" in run):
        run["picture"]["encoder"]["position_term"][0][0] = 100
    steps = released("step-size")
    for run in steps["runs"]:
        run["errors"]["complex"] = run["errors"]["forward"]
    scaling = released("scaling")
    for run in scaling["runs"]:
        run["bytes"] = [n * n for n in run["lengths"]]
    for draw, name, results in [
        (pointer.offsets, "pointer", swapped),
        (pointer.sentences, "pointer", swapped),
        (translator.translator, "translation", far),
        (explanatory.step_size, "step-size", steps),
        (explanatory.scaling, "scaling", scaling),
    ]:
        assert "?" not in draw(released(name)).get_suptitle()
        assert "?" in draw(results).get_suptitle()


def test_other_data_is_not_called_multi30k():
    assert "Multi30k" in claims.translation(load_results("translation")).axes[0].get_xlabel()
    assert "your own data" in claims.translation(skewed(shaw=0.3, rope=0.2)).axes[0].get_xlabel()


def test_a_difference_off_the_scale_is_an_arrow():
    ax = claims.translation(skewed(**{"shaw": 0.3, "k=0": 0.1, "rope": 0.29})).axes[1]
    assert [line.get_marker() for line in ax.lines if len(line.get_xdata()) == 1] == ["<", "o"]
    assert ax.get_xlim()[0] > -4


def test_the_schemes_figure_counts_wins_and_puts_each_cost_in_its_row():
    results = skewed(shaw=0.5, rope=0.53, mine=0.2)  # at 64, rope leads by less than the margin
    runs = [
        {"setting": "all", "parameters": {"rope": 0, "shaw": 9}, "processor": "an abacus"}
        | {"step_ratio": {"rope": ratio, "shaw": 2}}
        for ratio in (1.1, 1.2, 5)
    ]
    figure = schemes.choice(results, {"settings": {"all": {}}, "runs": runs})
    assert figure.get_suptitle() == (
        "Of 2 other settings, 1 beat Shaw (both tables) at length 32, and none at length 64"
    )
    _, far, _, parameters, time = figure.axes
    assert drawn(far, "mine").mean(axis=0) == pytest.approx([-0.15, 2])
    assert words(parameters) == ["9", "0", "not measured"]
    assert words(time) == ["2.00", "1.20", "not measured"]
    assert "an abacus" in figure.get_supxlabel()


def test_the_length_figure_has_every_setting_and_shaw_in_each_panel():
    figure = schemes.length(skewed(shaw=0.5, rope=0.6, mine=0.2))
    lines = [{line.get_label(): line.get_ydata() for line in ax.lines[:-1]} for ax in figure.axes]
    shaw = {"Shaw (both tables)": pytest.approx([0.5, 0.25])}
    assert lines == [
        shaw | {"RoPE": pytest.approx([0.6, 0.3])},
        shaw | {"mine": pytest.approx([0.2, 0.1])},
    ]


@pytest.mark.parametrize("means", [{"shaw": 0.5}, {"$_{mine": 0.5, "none": 0.4}])
@pytest.mark.parametrize("draw", [claims.ablation, claims.translation, schemes.length])
def test_any_settings_draw_even_with_one_seed(draw, means):
    results = skewed(**means)
    figure = draw(results | {"runs": results["runs"][::3]})
    figure.draw_without_rendering()
    assert "1 seed for each setting" in figure.get_supxlabel()


def test_the_papers_differences_are_left_out_against_another_baseline():
    comparison = Comparison(skewed(mine=0.5, none=0.4), "shaw", "bleu")
    assert (comparison.baseline, comparison.in_the_paper("none")) == ("mine", "")


def test_the_reader_is_told_how_the_runs_were_made():
    results = skewed(shaw=0.5, none=0.2)
    assert provenance(results) == "3 seeds for each setting."
    partly = results | {"runs": results["runs"][1:], "recomputed": ["none"]}
    assert provenance(partly).startswith("2 to 3 seeds for each setting. Rerun apart")
    assert "Seed 0 also picked the learning rates" in provenance(released("ablation"))


def test_a_table_marks_a_fragile_verdict_and_a_rate_at_the_edge(monkeypatch):
    results = skewed(**{"shaw": 0.5, "key-only": 0.5133, "none": 0.2})
    results["tuning"].pop()
    monkeypatch.setattr(markdown, "load_results", lambda _: results)
    page = markdown.refreshed("a\n<!-- generated: ablation -->\nold\n<!-- end -->\nb")
    assert page.splitlines()[5:] == [
        "| `shaw` | 3 | 2 | 0.500 |  |  |  |",
        "| `key-only` | 3 | 2 | 0.513 | +0.013 (+0.007 to +0.019) | equal to within 0.02 † "
        "| 0.0 (Table 3) |",
        "| `none` | 3 | 2 (edge) | 0.200 | −0.300 (−0.306 to −0.294) | worse | −13.3 (Table 3) |",
        "",
        "<!-- end -->",
        "b",
    ]


def test_the_headlines_name_the_winners_and_only_settings_that_were_run(monkeypatch):
    results = skewed(shaw=0.5, rope=0.53, t5=0.6)
    monkeypatch.setattr(markdown, "load_results", lambda _: results)
    text = markdown.headlines()
    assert "BLEU is 50.0 with Shaw's tables. With RoPE it is 53.0 (better). The" in text
    assert "0.250 at length 64. It is beaten at 32 by `rope` and `t5`, and at 64 by `t5` " in text
