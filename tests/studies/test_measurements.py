"""Each number is measured on the split that it claims, and gives the known answer."""

from dataclasses import replace

import numpy as np
import pytest

from relpos.nn import character_training
from relpos.nn.config import Config
from relpos.studies import characters, pointer, step_cost, translation
from relpos.studies.translation import parallel_text as parallel


@pytest.fixture
def data(tmp_path_factory, monkeypatch):
    """Make these files, by name, the only data that there is."""

    def put(files):
        folder = tmp_path_factory.mktemp("data")
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        monkeypatch.setenv("RELPOS_DATA", str(folder))

    return put


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_characters_are_trained_tuned_and_tested_on_three_separate_parts(monkeypatch):
    def run(validation, test):
        text = "abc" * 810 + validation * 90 + test * 100
        monkeypatch.setattr(character_training, "standard_library_english", lambda: text)
        return characters.run(seed=1, rate=1e-2, steps=40, layers=1, width=32, feed_forward=16)

    learned = run("abc", "abc")
    assert learned["accuracy"]["32"] > 0.8  # guessing gives a third
    assert changed(learned, run("xyz", "abc")) == {"validation_loss"}
    unseen = run("abc", "xyz")
    assert changed(learned, unseen) == {"accuracy", "bits", "baseline"}
    assert unseen["accuracy"] == {"32": 0}


def test_translation_is_trained_tuned_and_scored_on_three_separate_parts(data):
    english, german, other = "a dog runs fast .\n", "der hund ist schnell .\n", "er und sie sind\n"

    def run(**references):
        files = {}
        for split, name in parallel.SPLITS.items():
            files[f"multi30k/{name}.lc.norm.tok.en"] = english * 4
            files[f"multi30k/{name}.lc.norm.tok.de"] = references.get(split, german) * 4
        data(files)
        return translation.run(2, 1e-2, epochs=60, batch=4, subwords=60, layers=1, width=16)

    learned = run()
    assert learned["bleu"] == learned["greedy_bleu"] == learned["validation_bleu"] == 100
    assert changed(learned, run(validation=other)) == {"validation_loss", "validation_bleu"}
    unseen = run(test=other)
    assert changed(learned, unseen) == {"bleu", "greedy_bleu"}
    assert unseen["bleu"] == 0


def trees(subject, object_):
    """Sentences of one repeated noun around a verb, so that only the offset tells the role."""
    roles = {subject: "nsubj", 0: "root", object_: "obj"}
    lines = [
        f"{5 + offset} {'cats' if offset else 'saw'} _ {'NOUN' if offset else 'VERB'} _ _ "
        f"{5 if offset else 0} {roles.get(offset, 'dep')} _ _\n"
        for offset in range(-4, 5)
    ]
    return ("".join(lines).replace(" ", "\t") + "\n") * 4


def test_the_pointer_finds_offsets_that_are_planted_and_keeps_its_splits_apart(data):
    def run(**offsets):
        data(
            {
                f"ud_english_ewt/en_ewt-ud-{name}.conllu": trees(*offsets.get(split, (-2, 3)))
                for split, name in pointer.SPLITS.items()
            }
        )
        return pointer.run(seed=1, rate=1e-2, epochs=30, encoder="none", table=True)

    learned = run()
    for role, offset in {"subject": -2, "object": 3}.items():
        assert learned[role]["accuracy"] == 1
        assert learned[role]["treebank_offsets"][pointer.K + offset] == 1
        assert np.argmax(learned[role]["position_term"]) == pointer.K + offset
    assert changed(learned, run(validation=(1, -1))) == {"validation_loss"}
    unseen = run(test=(1, -1))
    assert changed(learned, unseen) == {"subject", "object"}
    assert unseen["subject"]["accuracy"] == 0


def test_the_pointer_is_trained_with_dropout(data, monkeypatch):
    data({f"ud_english_ewt/en_ewt-ud-{n}.conllu": trees(-1, 1) for n in pointer.SPLITS.values()})
    options = {"seed": 1, "rate": 1e-2, "epochs": 2, "encoder": "shaw", "table": True}
    with_dropout = pointer.run(**options)
    monkeypatch.setattr(pointer, "Config", lambda **given: replace(Config(**given), dropout=0))
    assert pointer.run(**options)["validation_loss"] != with_dropout["validation_loss"]


def test_extra_parameters_are_those_of_the_formulas(monkeypatch):
    monkeypatch.setattr(step_cost, "STEPS_A_TURN", 1)
    layers, heads, width, d = 2, 4, 64, 16
    extra = step_cost.run(seed=0, turns=1)["parameters"]
    assert extra["shaw"] == layers * 2 * 17 * d
    assert extra["t5"] == layers * heads * 16  # a reach of 8, each way
    assert extra["transformer-xl"] == layers * heads * (width + 2) * d
    assert extra["rope"] == extra["alibi"] == extra["sinusoidal"] == 0
