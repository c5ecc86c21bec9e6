"""What a study runs and reports. The runs are done in this process; see test_workers.py."""

import json
from dataclasses import replace

import pytest

from relpos.files import write_json
from relpos.studies import runner
from relpos.studies.study import Study, load_results, measured


def toy(seed, rate, best):
    """Validation is best at the rate `best`, and the test score at the highest rate."""
    return {"validation_loss": abs(rate - best), "score": 10 * rate + seed, "seconds": 1}


SETTINGS = {"low": {"best": 2}, "middle": {"best": 4}, "high": {"best": 5}}
TOY = Study("toy", "?", toy, SETTINGS, seeds=(1, 2), rates=(1, 2, 3, 4, 5, 6))


def conduct(study, only=(), earlier=None):
    """The results, and the (best, seed, rate) of each run that was made for them."""
    made = []

    def measure(job):
        made.append((job["best"], job["seed"], job["rate"]))
        return study.run(**job)

    return runner.conduct(study, measure, only, earlier, workers=1), made


def tried(results, setting):
    return [trial["rate"] for trial in results["tuning"] if trial["setting"] == setting]


def test_the_search_steps_outwards_until_the_best_rate_has_a_worse_one_on_each_side():
    results, made = conduct(TOY)
    assert [tried(results, s) for s in SETTINGS] == [[1, 2, 3, 4], [3, 4, 5], [3, 4, 5, 6]]
    assert len(made) == len(set(made)) == 11 + 6


def test_the_rate_is_chosen_by_validation_loss_on_a_seed_that_is_not_reported():
    results, _ = conduct(TOY)
    assert {trial["seed"] for trial in results["tuning"]} == {0}
    assert [measured(results, s, "score") for s in SETTINGS] == [[21, 22], [41, 42], [51, 52]]


@pytest.mark.parametrize(("best", "rates"), [(0, [1, 2, 3, 4]), (9, [3, 4, 5, 6])])
def test_a_ladder_that_ends_too_soon_is_announced(best, rates):
    with pytest.warns(UserWarning, match="'far'.* is at an end"):
        results, _ = conduct(replace(TOY, settings={"far": {"best": best}}))
    assert tried(results, "far") == rates


def test_rates_that_diverge_are_passed_over():
    def fragile(seed, rate, best):
        return toy(seed, rate, best) | ({"validation_loss": None} if rate > 2 else {})

    results, _ = conduct(replace(TOY, run=fragile))
    assert {run["rate"] for run in results["runs"]} == {2}


def test_a_constant_is_picked_together_with_its_own_best_rate():
    def run(seed, rate, best, slope):
        return {"validation_loss": abs(rate - slope) + abs(slope - best), "score": slope}

    constants = {"high": [{"slope": 2}, {"slope": 5}]}
    study = replace(TOY, run=run, settings={"high": {"best": 5}}, constants=constants)
    results, _ = conduct(study)
    assert tried(results, "high") == [1, 2, 3, 4, 3, 4, 5, 6]
    assert [(run["rate"], run["score"]) for run in results["runs"]] == [(5, 5)] * 2


def test_one_setting_alone_keeps_its_rate_and_the_other_runs():
    first, _ = conduct(TOY)
    again, made = conduct(TOY, ["high"], first)
    assert made == [(5, 1, 5), (5, 2, 5)]
    assert (len(again["runs"]), again["recomputed"]) == (6, ["high"])
    assert again["tuning"] == first["tuning"]
    assert conduct(TOY, ["low"], again)[0]["recomputed"] == ["high", "low"]


@pytest.mark.parametrize("name", ["new", "low"])
def test_a_new_or_changed_setting_is_tuned(name):
    changed = replace(TOY, settings=SETTINGS | {name: {"best": 3}, "high": {"best": 99}})
    results, _ = conduct(changed, [name], conduct(TOY)[0])
    assert (tried(results, name), measured(results, name, "score")) == ([2, 3, 4], [31, 32])
    assert results["settings"]["high"] == {"best": 5}  # the options that its runs were made with


@pytest.mark.parametrize(("only", "runs"), [((), 17), (["high"], 2)])
def test_the_bar_always_has_a_total_and_ends_on_it(monkeypatch, only, runs):
    earlier, seen = conduct(TOY)[0] if only else None, []

    class Bar(runner.tqdm):
        def update(self):
            self.n += 1
            seen.append((self.n, self.total))

    monkeypatch.setattr(runner, "tqdm", Bar)
    conduct(TOY, only, earlier)
    assert all(done < total for done, total in seen[:-1])
    assert seen[-1] == (runs, runs)


def test_runs_on_other_data_are_never_mixed():
    with pytest.raises(ValueError, match="the hashes differ"):
        conduct(replace(TOY, data_hash=lambda: "other"), ["high"], conduct(TOY)[0])


def test_the_cost_comes_from_the_recorded_runs_or_is_unknown(tmp_path, monkeypatch):
    monkeypatch.setattr("relpos.studies.study.RECORDED", tmp_path)
    assert runner.recorded_seconds(TOY) == []
    write_json(tmp_path / "toy.json", conduct(TOY)[0])
    assert runner.recorded_seconds(TOY) == [1] * 17
    assert runner.recorded_seconds(TOY, ["low"]) == [1, 1]  # it keeps its rate


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("{\n,", "does not hold .* line 2"),
        ("[]", "does not hold"),
        ({"runs": []}, "does not hold"),
        ({"version": 2}, "newer relpos"),
        ('{"format": "relpos-study", "version": 1, "runs": [{}]}', "lacks 'data_sha256'; remove"),
    ],
)
def test_a_bad_results_file_is_named(tmp_path, change, message):
    content = change if isinstance(change, str) else json.dumps(conduct(TOY)[0] | change)
    (tmp_path / "toy.json").write_text(content)
    with pytest.raises(ValueError, match=rf"toy\.json .*{message}"):
        load_results("toy", tmp_path)
