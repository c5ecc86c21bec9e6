"""`compare_schemes`, with classes that no worker could import, as in a notebook."""

import json

import numpy as np
import pytest

import relpos
from relpos import nn
from relpos.nn import tasks
from relpos.studies import characters, verdicts
from relpos.studies.comparison import Comparison
from tests.nn.test_own_scheme import projected, sharing
from tests.studies.planted import assert_bars, by_seed, numbers

pytestmark = pytest.mark.filterwarnings("ignore:the best learning rate")
TEXT = "the cat saw a dog. " * 100


def compare(schemes, task="three-back", **options):
    return relpos.studies.compare_schemes(schemes, task, **{"seeds": 2, "steps": 2} | options)


@pytest.fixture(autouse=True)
def _short_exams(monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TESTED", 512)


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
    with pytest.warns(UserWarning, match="wrong gradient"), pytest.raises(ZeroDivisionError):
        compare(["shaw", projected("matrix")])


def planted(task):
    accuracies = {
        "shaw": [{"16": 1.0, "256": 0.96}, {"16": 0.9, "256": 0.97}, {"16": 0.95, "256": 0.2}],
        "learned": [{"16": 0.3}, {"16": 0.31}, {"16": 0.35}],
    }
    return Comparison(
        {
            "question": "?",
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


def test_two_lists_of_scores_are_pointed_to_compare_schemes():
    with pytest.raises(TypeError, match="compare_schemes"):
        verdicts.compare([0.6, 0.7], [0.5, 0.4])
