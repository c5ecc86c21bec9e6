"""What the figures and the docs' tables conclude, from results whose answers are known."""

import numpy as np
import pytest

from figures import generated
from relpos.studies import drawing
from relpos.studies.study import load_results
from tests.studies.planted import draw, numbers, planted

HALF = 2.776445 * 0.001 * np.sqrt(14 / 3)  # of the interval between two of `skewed`'s settings


def skewed(**means):
    """Three seeds a setting, whose mean is not their median or their largest. At 1,024, half."""
    runs = [
        {"setting": name, "seed": seed, "rate": 2, "bleu": 100 * (mean + error)}
        | {"accuracy": {"32": mean + error, "1024": (mean + error) / 2}}
        | {"subject": {"accuracy": mean + error, "right_against_position": 0.11}}
        | {"object": {"accuracy": mean / 4 + error, "right_against_position": 0.22}}
        for name, mean in means.items()
        for seed, error in enumerate([-0.002, -0.001, 0.003], 1)
    ]
    settings = {name: {} for name in means}
    return {"settings": settings, "runs": runs, "tuning": [{"seed": 0}], "data_sha256": "mine"}


@pytest.fixture
def block(monkeypatch):
    """The lines of a generated block, made from these results."""

    def lines(name, results):
        monkeypatch.setattr(generated, "load_results", lambda _: results)
        page = generated.refreshed(f"a\n<!-- generated: {name} -->\nold\n<!-- end -->\nb")
        first, _, *inside, _, last = filter(None, page.splitlines())
        assert (first, last) == ("a", "b")
        return inside

    return lines


def cells(row):
    return [cell.strip() for cell in row.split("|")[1:-1]]


def test_each_row_has_its_own_verdict():
    results = skewed(**{"none": 0.2, "shaw": 0.5, "key-only": 0.51, "value-only": 0.6})
    verdicts = {t.get_position()[1]: t.get_text() for t in draw("ablation", results).axes[1].texts}
    assert verdicts == {0: "worse", 2: "equal", 3: "better"}


@pytest.mark.parametrize("name", ["step-size", "piper", "w2v-bert"])
def test_a_finding_that_the_numbers_do_not_support_becomes_a_question(name):
    study = "step-size" if name == "step-size" else "checkpoints"
    assert "?" not in draw(name, load_results(study)).get_suptitle()
    assert "?" in draw(name, planted(study)).get_suptitle()


@pytest.mark.parametrize(
    ("blind", "rope", "loss"), [(0.2, 0.305, [10]), (0.4, 0.305, []), (0.2, 0.35, [])]
)
def test_translation_claims_a_loss_only_if_that_alone_is_decided(blind, rope, loss):
    figure = draw("translation", skewed(**{"shaw": 0.3, "k=0": blind, "rope": rope}))
    assert numbers(figure.get_suptitle()) == loss
    assert "Multi30k" not in figure.axes[0].get_xlabel()


def test_only_the_recorded_data_is_given_its_name():
    assert drawing.corpus(load_results("translation"), "translation", "Multi30k") == "Multi30k"
    assert drawing.corpus(load_results("pointer"), "translation", "Multi30k") != "Multi30k"


def test_one_seed_draws_and_decides_nothing():
    results = skewed(shaw=0.5, mine=0.1)
    results["runs"] = results["runs"][::3]
    figure = drawing.against(results, "shaw", "bleu", title="", unit="")
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[1].texts] == ["inconclusive"]


def test_the_reader_is_told_how_the_runs_were_made():
    results = skewed(shaw=0.5, rope=0.2)
    assert numbers(drawing.provenance(results)) == [3]
    partly = drawing.provenance(results | {"runs": results["runs"][1:], "recomputed": ["rope"]})
    assert numbers(partly) == [2, 3]
    assert "RoPE" in partly


def test_a_table_has_each_difference_the_papers_and_a_mark_on_a_fragile_verdict(block):
    results = skewed(**{"shaw": 0.5, "key-only": 0.5133, "none": 0.2})
    _, _, shaw, key_only, none = map(cells, block("ablation", results))
    assert shaw == ["`shaw`", "2", "0.500", "", "", ""]
    assert numbers(none[3]) == pytest.approx([-0.3, -0.3 - HALF, -0.3 + HALF], abs=5e-4)
    assert (none[4], key_only[4]) == ("worse", "equal †")
    assert (numbers(none[5]), numbers(key_only[5])) == ([-13.3, 3], [0, 3])


@pytest.mark.parametrize(
    ("name", "columns"),
    [("length", {"at 32": 0.8, "at 1,024": 0.4}), ("pointer", {"subjects": 0.8, "objects": 0.2})],
)
def test_each_measure_stands_under_its_own_heading(block, name, columns):
    headings, _, _, row = map(cells, block(name, skewed(shaw=0.4, rope=0.8))[:4])
    for heading, mean in columns.items():
        at = headings.index(heading)
        assert (float(row[at]), numbers(row[at + 1])[0]) == (mean, mean / 2)


def test_a_sentence_gets_the_means_that_it_names(block):
    assert numbers(block("pointer", skewed(shaw=0.4, rope=0.8))[-1]) == [11, 22]
    assert generated.mean("any", "rope", "accuracy", 1024) == pytest.approx(0.4)
