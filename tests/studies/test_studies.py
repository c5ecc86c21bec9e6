"""Every study reruns at a tiny size, and the recorded results are those of today's studies."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from relpos.nn import character_training, tasks
from relpos.studies import FIGURES, step_cost, translation
from relpos.studies.corpora import SHA256
from relpos.studies.runner import best_choice
from relpos.studies.study import RECORDED, TUNING_SEED, load_results, measured

STUDIES = {entry.study.name: entry.study for entry in FIGURES.values() if entry.study}
TINY = {"steps": 1, "lengths": [32], "epochs": 1, "subwords": 40, "turns": 1, "most_layers": 1}
TREE = "1 {} _ NOUN _ _ 2 nsubj _ _\n2 saw _ VERB _ _ 0 root _ _\n3 {} _ NOUN _ _ 2 obj _ _\n\n"


@pytest.fixture
def tiny_data(tmp_path, monkeypatch):
    for name in SHA256:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        if name.endswith("conllu"):
            text = (TREE.format("cats", "dogs") + TREE.format("dogs", "us")).replace(" ", "\t")
        else:
            text = (
                "a dog runs .\ntwo cats .\n"
                if name.endswith("en")
                else "ein hund .\nzwei katzen .\n"
            )
        (tmp_path / name).write_text(text)
    save_file({"emb_rel_k": np.eye(3), "emb_rel_v": np.eye(3)}, tmp_path / "model.safetensors")
    monkeypatch.setenv("RELPOS_DATA", str(tmp_path))
    monkeypatch.setattr(tasks, "MAX_TESTED", 256)
    monkeypatch.setattr(
        character_training, "standard_library_english", lambda: "a small text. " * 200
    )
    monkeypatch.setattr(step_cost, "STEPS_A_TURN", 1)
    # The search is slow when untrained, and test_translator.py has it.
    monkeypatch.setattr(translation, "beam_search", lambda _, source, beam: source.tolist())
    return tmp_path


@pytest.mark.parametrize("name", STUDIES)
def test_every_setting_reruns_and_measures_what_was_recorded(name, tiny_data):
    study, recorded = STUDIES[name], load_results(name)
    tiny = TINY | {"source": tiny_data}
    for run in (run for run in recorded["runs"] if run["seed"] == study.seeds[0]):
        given = {key: run[key] for key in run.keys() & {"seed", "rate", "slope"}}
        options = {key: tiny.get(key, x) for key, x in study.settings[run["setting"]].items()}
        numbers = study.run(**options | given)
        assert numbers.keys() >= run.keys() - {"setting", "seconds", "relpos", *given}
        json.dumps(numbers, allow_nan=False)
    assert (study.data_hash() is None) == (recorded["data_sha256"] is None)


@pytest.mark.parametrize("name", STUDIES)
def test_the_recorded_results_are_whole_and_current(name):
    study, results = STUDIES[name], load_results(name)
    assert results["settings"] == study.settings
    assert sorted((run["setting"], run["seed"]) for run in results["runs"]) == sorted(
        (setting, seed) for setting in study.settings for seed in study.seeds
    )


@pytest.mark.parametrize("name", [name for name, study in STUDIES.items() if study.rates])
def test_each_recorded_rate_beat_one_on_either_side_on_a_seed_that_is_not_reported(name):
    results = load_results(name)
    assert {trial["seed"] for trial in results["tuning"]} == {TUNING_SEED}
    for run in results["runs"]:
        tried = [trial["rate"] for trial in results["tuning"] if trial["setting"] == run["setting"]]
        assert min(tried) < run["rate"] < max(tried)
        assert best_choice(results["tuning"], run["setting"]).items() <= run.items()
        assert run["seed"] != TUNING_SEED


def test_every_results_file_has_a_study():
    assert {path.stem for path in RECORDED.iterdir()} == STUDIES.keys()


def test_the_recorded_models_reach_their_marks():
    assert np.mean(measured(load_results("translation"), "shaw", "bleu")) >= 33
    assert all(
        run["accuracy"] >= 0.85 for run in measured(load_results("pointer"), "shaw", "subject")
    )
