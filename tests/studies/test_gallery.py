"""`relpos figures`, and the pages that show its figures and results."""

import json
import re
import shutil
from pathlib import Path

import joblib
import pytest

from figures.generated import BLOCK, BLOCKS, refreshed
from relpos.commands import figures
from relpos.studies import FIGURES
from relpos.studies.study import RECORDED

ROOT = Path(__file__).parents[2]
GALLERY = ROOT / "figures"
PLOTS = {name: entry for name, entry in FIGURES.items() if entry.suffix != "html"}


@pytest.fixture
def saved(tmp_path):
    """A user's folder of results, as relpos 0.1.0 wrote them."""
    return shutil.copytree(ROOT / "tests/released/results_0.1.0", tmp_path / "results")


def test_every_committed_figure_has_a_source_a_caption_and_a_command():
    page = (GALLERY / "README.md").read_text(encoding="utf-8")
    pictures = {path.stem for path in GALLERY.glob("*.png")}
    assert pictures == FIGURES.keys()
    assert set(re.findall(r"!\[.*\]\((.*)\.png\)", page)) == FIGURES.keys()
    assert set(re.findall(r"^`relpos figures (\w[\w-]*)`", page, re.MULTILINE)) == FIGURES.keys()


@pytest.mark.parametrize("page", ["README.md", "docs/studies.md"])
def test_the_docs_agree_with_the_recorded_results(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    assert text == refreshed(text), "run: python figures/refresh.py"


def test_the_docs_show_every_table():
    text = (ROOT / "docs/studies.md").read_text(encoding="utf-8")
    assert {block[2] for block in BLOCK.finditer(text)} == BLOCKS.keys() - {"headlines"}


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        (folder, name)
        for folder in sorted(ROOT.glob("tests/released/results_*"))
        for name, entry in PLOTS.items()
        if entry.study and (folder / f"{entry.study.name}.json").exists()
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_results_saved_by_an_earlier_release_are_what_is_drawn(folder, name):
    entry, drawn = FIGURES[name], []
    figure = entry._replace(draw=lambda results: drawn.append(results) or entry.draw(results))
    assert figure.figure(folder).axes
    assert drawn == [json.loads((folder / f"{entry.study.name}.json").read_text())]


@pytest.mark.parametrize(
    ("name", "field", "value", "message"),
    [
        ("ablation", "accuracy", ..., "lacks 'accuracy'"),
        ("ablation", "accuracy", {"32": None}, "no number for 'accuracy'"),
        ("ablation", "setting", "mine", "lacks 'key-only'"),
        ("schemes", "accuracy", {}, "lacks '32'"),
        ("translator", "picture", ..., "lacks 'picture'"),
        ("pointer", "subject", 3, "cannot be drawn"),
        ("tables", "layers", ..., "lacks 'layers'"),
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
    assert relpos_command("figures", "graph", "--format", suffix, "--out", tmp_path)[0] == 0
    assert (tmp_path / f"graph.{suffix}").read_bytes().startswith(start)


def test_the_explorer_is_a_page_in_any_format(relpos_command, tmp_path):
    _, out, _ = relpos_command("figures", "explore", "--format", "pdf", "--out", tmp_path)
    assert str(tmp_path / "explore.html") in out
    assert (tmp_path / "explore.html").read_text("utf-8") == FIGURES["explore"].figure().html


def test_the_list_gives_questions_and_costs(relpos_command):
    _, out, _ = relpos_command("figures", "--list")
    assert all(name in out and entry.question in out for name, entry in FIGURES.items())
    assert re.search(r"\d+ runs, about \d+ min of one core", out)


def test_recomputing_writes_under_out(relpos_command, tmp_path):
    before = (RECORDED / "step-size.json").read_bytes()
    with joblib.parallel_config(backend="sequential"):
        status, out, _ = relpos_command("figures", "step-size", "--recompute", "--out", tmp_path)
    assert status == 0
    assert out.startswith("step-size: 3 runs, about")
    assert (RECORDED / "step-size.json").read_bytes() == before

    assert (tmp_path / "results/step-size.json").exists()
    assert (tmp_path / "step-size.png").read_bytes().startswith(b"\x89PNG")


def test_each_figure_goes_from_your_results_into_its_own_file(relpos_command, saved, monkeypatch):
    drawn = {}
    monkeypatch.setattr(
        figures, "save_figure", lambda x, draft, _: drawn.update({draft.name.split(".")[1]: x})
    )
    _, out, _ = relpos_command("figures", "length", "step-cost", "--out", saved.parent)
    assert out.count("Using your results") == 1
    assert "Seed 0 also picked" in drawn["length"].get_supxlabel()  # as 0.1.0 did
    assert "time" in drawn["step-cost"].axes[0].get_xlabel()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["t5", "piper"], [("checkpoints", ["piper", "t5"])]),
        (["translator", "edges"], [("translation", ["shaw"])]),
        (["translator", "translation", "tables"], [("translation", []), ("tables", [])]),
        (["length", "--setting", "rope", "--setting", "rope"], [("length", ["rope"])]),
    ],
)
def test_only_what_is_shown_is_recomputed(
    monkeypatch, relpos_command, tmp_path, arguments, expected
):
    asked = []
    monkeypatch.setattr(
        figures.runner, "recompute", lambda s, _, only: asked.append((s.name, only))
    )
    monkeypatch.setattr(figures, "save_figure", lambda *_: None)
    monkeypatch.setattr(figures.Entry, "figure", lambda *_: None)
    relpos_command("figures", *arguments, "--recompute", "--out", tmp_path)
    assert asked == expected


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
