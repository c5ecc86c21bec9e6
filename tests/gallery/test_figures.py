import json
import re
import shutil
from pathlib import Path

import pytest

from relpos.gallery.contents import FIGURES
from relpos.gallery.markdown import BLOCK, BLOCKS, refreshed
from relpos.studies.study import RECORDED

ROOT = Path(__file__).parents[2]
GALLERY = ROOT / "figures"
PLOTS = {name: entry for name, entry in FIGURES.items() if entry.suffix != "html"}


@pytest.fixture
def saved(tmp_path):
    """A user's folder of results, as relpos 0.1.0 wrote them."""
    return shutil.copytree(GALLERY.parent / "tests/released/results_0.1.0", tmp_path / "results")


def test_every_committed_figure_has_a_source_a_caption_and_a_command():
    page = (GALLERY / "README.md").read_text(encoding="utf-8")
    pictures = {path.stem for path in GALLERY.glob("*.png")}
    assert pictures == FIGURES.keys()
    assert set(re.findall(r"!\[.*\]\((.*)\.png\)", page)) == FIGURES.keys()
    assert set(re.findall(r"^`relpos figures (\w[\w-]*)`", page, re.MULTILINE)) == FIGURES.keys()


@pytest.mark.parametrize("name", PLOTS)
def test_it_is_built_from_the_recorded_results_and_has_a_title(name):
    assert FIGURES[name].figure().get_suptitle()


@pytest.mark.parametrize("page", ["README.md", "docs/studies.md"])
def test_the_docs_agree_with_the_recorded_results(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    assert text == refreshed(text), "run: python figures/refresh.py"


def test_the_docs_show_every_table():
    text = (ROOT / "docs/studies.md").read_text(encoding="utf-8")
    assert {block[2] for block in BLOCK.finditer(text)} == BLOCKS.keys() - {"headlines"}


@pytest.mark.parametrize("name", [name for name, entry in PLOTS.items() if entry.study])
def test_results_saved_by_the_first_release_still_draw(saved, name):
    assert FIGURES[name].figure(saved).get_suptitle()


@pytest.mark.parametrize(
    ("name", "field", "value", "message"),
    [
        ("ablation", "accuracy", ..., "lacks 'accuracy'"),
        ("ablation", "accuracy", {"32": None}, "no number for 'accuracy'"),
        ("ablation", "setting", "mine", "lacks runs of the setting 'shaw'"),
        ("schemes", "accuracy", {}, "no test length in common"),
        ("translator", "picture", ..., "lacks 'picture'"),
        ("pointer", "subject", 3, "cannot be drawn"),
        ("tables", "seed", 7, "cannot be drawn"),
    ],
)
def test_results_that_cannot_be_drawn_are_named(refusal, saved, name, field, value, message):
    path = saved / f"{FIGURES[name].study.name}.json"
    results = json.loads(path.read_text())
    for run in results["runs"]:
        run[field] = value
        if value is ...:
            del run[field]
    path.write_text(json.dumps(results))
    line = refusal("figures", name, "--out", saved.parent)
    assert re.search(f"{re.escape(str(path))} .*{message}.*; remove it, or run", line)


def test_one_setting_on_other_data_is_refused(refusal, saved):
    path = saved / "length.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"data_sha256": "other"}))
    flags = ["--recompute", "--setting", "shaw", "--out", saved.parent]
    assert "the hashes differ" in refusal("figures", "schemes", *flags)


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_other_formats(relpos_command, tmp_path, suffix, start):
    assert relpos_command("figures", "edges", "--format", suffix, "--out", tmp_path)[0] == 0
    assert (tmp_path / f"edges.{suffix}").read_bytes().startswith(start)


def test_the_explorer_is_a_page_in_any_format(relpos_command, tmp_path):
    _, out, _ = relpos_command("figures", "explore", "--format", "pdf", "--out", tmp_path)
    assert str(tmp_path / "explore.html") in out
    assert (tmp_path / "explore.html").read_text("utf-8") == FIGURES["explore"].figure().html


def test_the_list_gives_questions_and_costs(relpos_command):
    _, out, _ = relpos_command("figures", "--list")
    assert all(name in out and entry.question in out for name, entry in FIGURES.items())
    assert re.search(r"\d+ runs, about \d+ min of one core", out)


def test_recomputing_writes_under_out_and_draws_from_there(relpos_command, tmp_path):
    before = (RECORDED / "step-size.json").read_bytes()
    status, out, _ = relpos_command("figures", "step-size", "--recompute", "--out", tmp_path)
    assert status == 0
    assert out.startswith("step-size: 3 runs, about")
    assert (RECORDED / "step-size.json").read_bytes() == before

    picture, path = (tmp_path / "step-size.png").read_bytes(), tmp_path / "results/step-size.json"
    results = json.loads(path.read_text())
    path.write_text(json.dumps(results | {"runs": results["runs"][:1]}))
    assert "Using your results" in relpos_command("figures", "step-size", "--out", tmp_path)[1]
    assert (tmp_path / "step-size.png").read_bytes() != picture


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nonsense"], "choose from edges"),
        (["translation", "--setting", "shaw"], "needs --recompute"),
        (["--recompute", "--setting", "shaw"], "one figure"),
        (["translation", "--recompute", "--setting", "k=3"], "no setting 'k=3'"),
        (["--format", "gif"], "invalid choice"),
    ],
)
def test_refusals(refusal, tmp_path, arguments, message):
    assert message in refusal("figures", *arguments, "--out", tmp_path)
