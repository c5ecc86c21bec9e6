import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from relpos.studies import runner
from relpos.studies.study import Study, load_results, measured


def toy(seed, rate, best, log):
    """Best at the rate `best`. It logs each call, and fails or dies on request."""
    if seed == 2 and Path(log + ".fail").exists():
        raise ValueError("asked to fail")
    if Path(log + ".die").exists():
        os._exit(1)
    with open(log, "a") as file:
        file.write(f"{seed} {rate} {best}\n")
    return {"validation_loss": abs(rate - best), "score": seed + rate}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])  # so that workers can import `toy`
    settings = {
        name: {"best": best, "log": str(tmp_path / "log")}
        for name, best in zip("abc", (1, 2, 3), strict=True)
    }
    return Study("toy", "?", toy, settings, {}, rates=(1, 2), wider_rates={"c": (1, 2, 3)})


def calls(folder):
    return (folder / "log").read_text().splitlines()


def test_rates_are_tuned_and_an_interrupted_study_resumes(study, tmp_path):
    (tmp_path / "log.fail").touch()
    with pytest.raises(ValueError, match="asked to fail"):
        runner.recompute(study, tmp_path, workers=1)
    assert not (tmp_path / "toy.json").exists()
    pilots = calls(tmp_path)[:7]

    (tmp_path / "log.fail").unlink()
    results = runner.recompute(study, tmp_path)
    assert all(calls(tmp_path).count(pilot) == 1 for pilot in pilots)
    assert results == load_results("toy", tmp_path)
    assert [measured(results, setting, "score") for setting in "abc"] == [
        [1, 2, 3],
        [2, 3, 4],
        [3, 4, 5],
    ]

    before = calls(tmp_path)
    next((tmp_path / "runs").iterdir()).write_text("{")  # a damaged run is repeated, and no other
    runner.recompute(study, tmp_path)
    assert len(calls(tmp_path)) == len(before) + 1


def test_one_setting_alone_keeps_the_others_and_new_data_is_not_served_old_runs(study, tmp_path):
    first, before = runner.recompute(study, tmp_path), calls(tmp_path)
    again = runner.recompute(replace(study, data_hash=lambda: "new"), tmp_path, ["b"])
    assert sorted(calls(tmp_path)[len(before) :]) == ["0 2 2", "1 2 2", "2 2 2"]
    assert (len(again["runs"]), again["recomputed"]) == (9, ["b"])
    assert measured(again, "a", "seconds") == measured(first, "a", "seconds")


def test_a_killed_worker_is_reported(study, tmp_path):
    (tmp_path / "log.die").touch()
    with pytest.raises(OSError, match="rerun to resume"):
        runner.recompute(study, tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "does not hold"),
        ("[]", "does not hold"),
        (json.dumps({"format": "relpos-study", "version": 2, "runs": [{}]}), "newer relpos"),
    ],
)
def test_a_bad_results_file_is_named(tmp_path, content, message):
    (tmp_path / "toy.json").write_text(content)
    with pytest.raises(ValueError, match=rf"toy\.json .*{message}"):
        load_results("toy", tmp_path)
