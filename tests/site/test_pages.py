"""The pages, as they are read."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
SITE = ROOT / "build/site"
NOTEBOOKS = sorted(ROOT.glob("tutorials/*.ipynb"))
SOURCES = [*sorted(ROOT.glob("[dft]*/*.md")), *NOTEBOOKS]


def page_of(source):
    return source.relative_to(ROOT).with_suffix(".html").as_posix()


def cells(notebook, tag):
    every = json.loads(notebook.read_bytes())["cells"]
    return [cell for cell in every if tag in cell["metadata"].get("tags", [])]


@pytest.mark.parametrize(
    "page",
    ["index.html", "download.html", "relpos/loops.py.html", *map(page_of, SOURCES)],
)
def test_a_page_is_whole_and_fits_a_phone(tab, address, page):
    tab.goto(page)
    assert tab.locator(".math").count() == tab.locator(".math .katex").count()
    assert tab.locator(".katex-error").all_text_contents() == []
    assert "$$" not in "".join(tab.locator("article p").all_inner_texts())
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
    links = tab.evaluate("[...document.links].map(link => link.href)")
    inside = {urlsplit(link.removeprefix(address)).path for link in links if "127.0.0.1" in link}
    assert [path for path in inside if not (SITE / unquote(path)).is_file()] == []


def test_maths_is_set_in_its_own_fonts(tab):
    tab.goto("index.html")
    assert tab.locator(".katex-display").first.is_visible()
    tab.evaluate("document.fonts.ready")
    fonts = tab.evaluate("[...document.fonts].map(font => `${font.family} ${font.status}`)")
    assert "KaTeX_Math loaded" in fonts


def test_search_finds_the_course_the_manual_and_the_method(tab):
    tab.goto("search.html?q=softmax")
    for place in ("tutorials/", "docs/", "relpos/loops.py"):
        tab.locator(f"#search-results a[href^='{place}']").first.wait_for()


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_exercise_has_its_solution_behind_a_click(tab, notebook):
    tab.goto(page_of(notebook))
    solutions = tab.locator("details", has_text="Show the solution").all()
    assert len(solutions) == len(cells(notebook, "exercise"))
    answers = (notebook.parent / "solutions" / f"{notebook.stem}.py").read_text("utf-8")
    for solution in solutions:
        assert not solution.locator("pre").is_visible()
        solution.locator("summary").click()
        assert solution.locator("pre").inner_text().strip().splitlines()[-1] in answers


def responds(explorer):
    cards = explorer.locator("aside")
    before = cards.text_content()
    explorer.locator("#map").click(position={"x": 250, "y": 100})
    expect(cards).not_to_have_text(before)


def test_the_gallerys_explorer_opens_and_responds(tab):
    tab.goto("figures/README.html")
    tab.locator("a[href$='explore.html']").first.click()
    responds(tab)


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_explorers_are_live_and_sliders_show_a_picture(tab, notebook):
    interactive = ["".join(cell["source"]) for cell in cells(notebook, "interactive")]
    explorers = sum("explore(" in source for source in interactive)
    tab.goto(page_of(notebook))
    assert tab.locator(".tag_interactive:has(img)").count() == len(interactive) - explorers
    assert tab.locator(".tag_interactive iframe").count() == explorers
    for frame in tab.locator("iframe").all():
        responds(frame.content_frame)


def test_the_downloads_are_the_notebooks_and_the_package(tab):
    tab.goto("download.html")
    for words, member in [
        ("the notebooks", NOTEBOOKS[0]),
        ("relpos itself", ROOT / "relpos/loops.py"),
    ]:
        with tab.expect_download() as started:
            tab.locator("article").get_by_role("link", name=words, exact=True).click()
        with ZipFile(started.value.path()) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith(member.name))
            assert archive.read(name) == member.read_bytes()
    assert f"%pip install {started.value.suggested_filename}" in tab.inner_text("article")
