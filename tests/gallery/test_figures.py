import json
import re
from pathlib import Path

import pytest

from relpos.gallery.contents import FIGURES
from relpos.studies.study import RECORDED, load_results

GALLERY = Path(__file__).parents[2] / "figures"


def test_every_committed_figure_has_a_source_a_caption_and_a_command():
    page = (GALLERY / "README.md").read_text(encoding="utf-8")
    pictures = {path.stem for path in GALLERY.glob("*.*") if path.name != "README.md"}
    assert pictures == FIGURES.keys()
    assert set(re.findall(r"!\[.*\]\((.*)\.png\)", page)) == FIGURES.keys()
    assert set(re.findall(r"^`relpos figures (\w[\w-]*)`", page, re.MULTILINE)) == FIGURES.keys()


@pytest.mark.parametrize("name", FIGURES)
def test_it_is_built_from_the_recorded_results_and_has_a_title(name):
    entry = FIGURES[name]
    figure = entry.draw(load_results(entry.study.name)) if entry.study else entry.draw()
    assert figure.get_suptitle()


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_other_formats(relpos_command, tmp_path, suffix, start):
    assert relpos_command("figures", "edges", "--format", suffix, "--out", tmp_path)[0] == 0
    assert (tmp_path / f"edges.{suffix}").read_bytes().startswith(start)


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
        (["translation", "--recompute", "--setting", "rope"], "no setting 'rope'"),
        (["--format", "gif"], "invalid choice"),
    ],
)
def test_refusals(refusal, tmp_path, arguments, message):
    assert message in refusal("figures", *arguments, "--out", tmp_path)
