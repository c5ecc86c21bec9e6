"""`compare_schemes`, with classes that no worker could import, as in a notebook."""

import json

import joblib
import numpy as np
import pytest
from matplotlib.colors import to_hex

import relpos
from relpos import nn
from relpos.nn import tasks
from relpos.studies import characters, verdicts
from relpos.studies.comparison import Comparison
from relpos.studies.drawing import LOOKS
from tests.nn.test_own_scheme import projected, sharing
from tests.studies.planted import assert_bars, by_seed, numbers

pytestmark = pytest.mark.filterwarnings("ignore:the best learning rate")
TEXT = "the cat saw a dog. " * 100


def compare(schemes, task="three-back", **options):
    return relpos.studies.compare_schemes(schemes, task, **{"seeds": 2, "steps": 2} | options)


@pytest.fixture(autouse=True)
def _short_exams_in_this_process(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TESTED", 512)
    with joblib.parallel_config(backend="sequential"):
        yield


def test_workers_run_a_puzzle_and_a_scheme_that_they_cannot_import():
    def two_back(n, rng):
        text = "".join(rng.choice(list("xY 8"), n))
        return text, "  " + text[:-2]

    options = {"layers": 2, "length": 8, "width": 8, "lengths": (n for n in [8, 20])}
    with joblib.parallel_config(backend="loky"):
        comparison = compare([projected()], two_back, seeds=1, **options)
    assert len(rows(comparison, "Projected")) == 2
    assert "solved by 0 of 1" in str(comparison)
    (setting,) = json.loads(json.dumps(comparison.results))["settings"].values()
    assert (setting["task"], setting["layers"], setting["length"]) == ("two_back", 2, 8)


def test_the_models_options_reach_every_run():
    options = {"heads": 2, "length": 8, "per_head": True, "max_distance": 2}
    run = compare(["shaw"], **options).results["runs"][0]
    alone = characters.run(1, run["rate"], 2, [8, 128], task="three-back", **options)
    assert run["bits"] == alone["bits"]


def test_seed_0_picks_the_slope_of_a_lone_alibi_head():
    comparison = compare(["alibi"], seeds=1, lengths=[16])
    trials = comparison.results["tuning"]
    best = min(trials, key=lambda trial: (trial["validation_loss"], trial["rate"]))
    assert len({trial["constants"]["slope"] for trial in trials}) == len(characters.SLOPES)
    assert comparison.results["runs"][0]["slope"] == best["constants"]["slope"]
    assert "with slope" in str(comparison)


def test_seed_0_picks_the_rate_and_the_others_are_ordinary_runs():
    results = compare(["rope", projected()], "next", text=TEXT).results
    assert json.loads(json.dumps(results))["settings"].keys() == {"rope", "Projected"}
    assert {trial["seed"] for trial in results["tuning"]} == {0}
    run = results["runs"][1]
    tried = {t["rate"]: t["validation_loss"] for t in results["tuning"] if t["setting"] == "rope"}
    assert (run["seed"], run["rate"]) == (2, min(tried, key=tried.get))
    again = characters.run(2, run["rate"], 2, [32], text=TEXT, task="next", positions="rope")
    assert run["bits"] == again["bits"]  # the text is too short for a second length
    assert verdicts.scores(results, "Projected", "accuracy", 32).shape == (2,)


def test_a_table_that_outlives_its_model_carries_nothing_from_run_to_run():
    table = nn.Parameter(np.zeros((5, 32)))
    scheme = sharing(table, as_attribute=True)
    run = compare([scheme], lengths=[16]).results["runs"][-1]
    assert not table.value.any()
    alone = characters.run(2, run["rate"], 2, [16], task="three-back", positions=scheme)
    assert run["bits"] == alone["bits"]


def test_a_wrong_backward_pass_is_named_before_any_training(monkeypatch):
    monkeypatch.setattr(characters, "run", lambda **_: 1 / 0)
    with pytest.raises(ValueError, match="wrong gradient"):
        compare(["shaw", projected("matrix")])
    with pytest.raises(ZeroDivisionError):
        compare([projected("matrix")], check=False)


def planted(task):
    accuracies = {
        "shaw": [{"16": 1.0, "256": 0.96}, {"16": 0.9, "256": 0.97}, {"16": 0.95, "256": 0.2}],
        "learned": [{"16": 0.3}, {"16": 0.31}, {"16": 0.35}],
    }
    return Comparison(
        {
            "question": "?",
            "data_sha256": "of a text" if task == "fill" else None,
            "settings": {s: {"task": task, "steps": 9, "lengths": [16, 256]} for s in accuracies},
            "tuning": [{"setting": s, "rate": 0.1, "validation_loss": 1} for s in accuracies],
            "runs": [
                {"setting": s, "seed": seed, "accuracy": accuracy}
                for s in accuracies
                for seed, accuracy in enumerate(accuracies[s], 1)
            ],
        }
    )


def rows(comparison, name):
    return [line for line in str(comparison).splitlines() if line.startswith(f"  {name}")]


def test_a_puzzles_table_counts_the_seeds_that_solve_it():
    assert list(map(numbers, rows(planted("first"), "shaw"))) == [[0.95, 2, 3], [0.71, 2, 3]]
    near, far = rows(planted("first"), "learned")
    assert (numbers(near), "cannot read" in far) == ([0.32, 0, 3], True)


def test_a_texts_table_and_picture_are_against_the_first_scheme():
    comparison = planted("fill")
    gap = verdicts.welch([0.3, 0.31, 0.35], [1.0, 0.9, 0.95], 0.02)
    expected = f"-0.630 against shaw (95% interval {gap.low:.3f} to {gap.high:.3f}): worse"
    assert rows(comparison, "learned")[0].endswith(expected)
    near, interval, far, _ = comparison.plot().axes
    for ax, n, names in [(near, "16", ["shaw", "learned"]), (far, "256", ["shaw"])]:
        assert_bars(ax, {s: by_seed(comparison.results, s, "accuracy", n) for s in names})
    assert interval.collections[0].get_segments()[0].tolist() == [[gap.low, 1], [gap.high, 1]]


def test_a_users_scheme_is_drawn_as_text_in_its_own_colour_on_an_axis_to_1():
    results = json.loads(json.dumps(planted("first").results).replace("learned", "a$b$c"))
    ax = Comparison(results).plot().axes[0]
    assert ax.get_yticklabels()[1].get_text() == r"a\$b\$c"
    assert to_hex(ax.patches[1].get_facecolor()) not in {to_hex(c) for _, c in LOOKS.values()}
    assert ax.get_xlim() == (0, 1)


@pytest.mark.parametrize(
    ("schemes", "options", "message"),
    [
        ("shaw", {}, "must be a list"),
        ([], {}, "must be a list"),
        (["shaw", "RoPE"], {}, "one of shaw"),
        ([projected(), projected()], {}, "its own name"),
        (["shaw"], {"task": "copy"}, "task must be one of"),
        (["shaw"], {"text": TEXT}, "writes its own text"),
        (["shaw"], {"seeds": 0}, "seeds"),
        (["shaw"], {"task": "fill", "text": "ab" * 350}, "it has 700 characters"),
        (["shaw"], {"depth": 2}, "no option 'depth'"),
        (["alibi"], {"slope": 2}, "no option 'slope'"),
        (["shaw"], {"layers": 99}, "layers must be at most"),
        (["shaw"], {"lengths": 16}, "lengths must be a list"),
        (["shaw"], {"task": "fill", "text": TEXT, "lengths": [512]}, "too little text"),
    ],
)
def test_refusals_come_before_training(monkeypatch, schemes, options, message):
    monkeypatch.setattr(characters, "run", pytest.fail)
    with pytest.raises((TypeError, ValueError), match=message):
        compare(schemes, **options)


def test_fewer_bits_are_better():
    runs = [
        {"setting": s, "bits": {"32": x + e}} for s, x in [("a", 1), ("b", 2)] for e in (0, 0.1)
    ]
    results = {"settings": {"a": {}, "b": {}}, "runs": runs}
    assert verdicts.compare(results, "a", "b", "bits", 32).verdict == "better"
    assert verdicts.compare(results, "b", "a", "bits", 32).verdict == "worse"
