"""The pages, as they are read."""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlencode, urlsplit
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

import relpos

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
SITE = ROOT / "build/site"
NOTEBOOKS = sorted(ROOT.glob("tutorials/*.ipynb"))
SOURCES = [*sorted(ROOT.glob("[dft]*/*.md")), ROOT / "CHANGELOG.md", *NOTEBOOKS]

# Outputs that hide the end of a line, and tables whose first column cannot be scrolled to.
CUT_OFF = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const outputs = all(".cell_output pre").filter(e => e.scrollWidth > e.clientWidth);
    const tables = all("article table").filter(e => e.getBoundingClientRect().left < 0);
    return [...outputs, ...tables].map(element => element.textContent);
}"""
# Pictures described by a file's name, and headings that are one or that hold raw maths.
NOT_IN_WORDS = r"""() => {
    const page = document.querySelector("article").cloneNode(true);
    page.querySelectorAll(".math, .headerlink").forEach(element => element.remove());
    const alts = [...document.images].map(image => image.alt);
    const headings = [...page.querySelectorAll("h1, h2, h3")].map(heading => heading.textContent);
    return [
        ...alts.filter(alt => !alt.includes(" ")),
        ...headings.filter(words => /\^|^[a-z][\w.-]+$/.test(words)),
    ];
}"""


@pytest.fixture(scope="module")
def tab(visit):
    """Reading leaves nothing behind, so one tab serves all these tests."""
    with visit() as tab:
        yield tab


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
    assert tab.evaluate(CUT_OFF) == []
    assert set(tab.evaluate(NOT_IN_WORDS)) <= {"relpos", *relpos.__all__}
    assert tab.workers == []  # reading starts no Python
    links = tab.evaluate("[...document.links].map(link => link.href)")
    inside = {urlsplit(link.removeprefix(address)).path for link in links if "127.0.0.1" in link}
    assert [path for path in inside if not (SITE / unquote(path)).is_file()] == []


def test_maths_is_set_in_its_own_fonts(tab):
    tab.goto("index.html")
    assert tab.locator(".katex-display").first.is_visible()
    tab.evaluate("document.fonts.ready")
    fonts = tab.evaluate("[...document.fonts].map(font => `${font.family} ${font.status}`)")
    assert "KaTeX_Math loaded" in fonts


def test_a_page_fits_any_window(visit):
    with visit() as tab:
        tab.goto(page_of(NOTEBOOKS[3]))
        for width in [390, 740, 1075, 1200, 1320, 1364, 1408, 1560]:
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_a_picture_enlarges(tab):
    tab.goto("figures/README.html")
    tab.locator(".enlarge").first.click()
    assert tab.get_by_role("dialog").locator("img").bounding_box()["width"] >= 900
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("gradient of a^K", page_of(NOTEBOOKS[3])),
        ("backprop", page_of(NOTEBOOKS[3])),
        ("class plan", "tutorials/teaching.html"),
        ("rope", page_of(NOTEBOOKS[6])),
        ("playground", "playground.html"),
    ],
)
def test_search_ranks_the_right_page_among_the_first_three(tab, query, page):
    tab.goto(f"search.html?{urlencode({'q': query})}")
    results = tab.locator("#search-results a").all()
    assert page in [urlsplit(link.get_attribute("href")).path for link in results[:3]]


def test_markup_in_a_search_stays_text(tab):
    tab.goto("search.html?q=<b>softmax</b>")
    assert "<b>softmax</b>" in tab.inner_text("#search-results")


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_speaks_to_a_reader_without_jupyter(tab, notebook):
    tab.goto(page_of(notebook))
    prose = " ".join(tab.locator("article :is(p, li)").all_text_contents())
    assert re.findall(r"Shift\+Enter|Run menu|Run All|Ctrl\+B|[Mm]ove the slider", prose) == []
    answers = [cell for cell in cells(notebook, "answer") if cell["cell_type"] == "code"]
    assert tab.locator(".tag_answer").count() == len(answers)
    assert tab.locator(".tag_answer:visible").count() == 0


@pytest.mark.parametrize("page", ["index.html", "tutorials/README.html", "figures/README.html"])
def test_the_ways_in_assume_no_clone(tab, page):
    tab.goto(page)
    assert (
        re.findall(r"\bclone\b|make (?:demo|tutorials|figures|site)", tab.inner_text("article"))
        == []
    )


@pytest.mark.parametrize("page", ["index.html", page_of(NOTEBOOKS[4]), page_of(NOTEBOOKS[6])])
def test_the_playground_is_linked(tab, page):
    tab.goto(page)
    assert tab.locator("article a[href$='playground.html']").count() > 0


def test_the_course_and_the_playground_are_on_the_first_screen(tab):
    tab.goto("index.html")
    for words in ["Take the course", "Open the playground"]:
        expect(tab.get_by_role("link", name=words)).to_be_in_viewport()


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
    for fold in tab.get_by_text("Show the answer", exact=True).all():
        fold.click()
    assert tab.locator(".tag_interactive:has(img)").count() == len(interactive) - explorers
    assert tab.locator(".tag_interactive iframe").count() == explorers
    for frame in tab.locator("iframe").all():
        responds(frame.content_frame)


def download(tab, words):
    with tab.expect_download() as started:
        tab.locator("article").get_by_role("link", name=words, exact=True).first.click()
    return started.value


def test_the_source_holds_all_that_its_notebooks_link_to(tab, tmp_path):
    tab.goto("download.html")
    with ZipFile(download(tab, "the source").path()) as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "relpos/tutorials"
    texts = [(folder / notebook.name).read_text("utf-8") for notebook in NOTEBOOKS]
    targets = re.findall(r"\]\(([\w./-]+\.\w+)[#)]", "".join(texts))
    assert targets
    assert [target for target in targets if not (folder / target).exists()] == []


def test_the_wheel_is_the_package(tab):
    tab.goto("download.html")
    wheel = download(tab, "the wheel")
    with ZipFile(wheel.path()) as archive:
        assert archive.read("relpos/loops.py") == (ROOT / "relpos/loops.py").read_bytes()
    assert f'%pip install "{wheel.suggested_filename}' in tab.inner_text("article")


def test_the_figures_come_as_pdf(tab):
    tab.goto("figures/README.html")
    one = download(tab, "Download as PDF")
    with ZipFile(download(tab, "all the figures as PDF").path()) as archive:
        assert archive.read(f"relpos-figures/{one.suggested_filename}").startswith(b"%PDF")
        assert len(archive.namelist()) == tab.get_by_text("Download as PDF").count()
