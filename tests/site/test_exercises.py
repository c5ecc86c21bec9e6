"""The exercises, done in the page."""

import csv
import json
import re
import string
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from relpos.course import CHECKS

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
LESSONS = [f"tutorials/{path.stem}.html" for path in sorted(ROOT.glob("tutorials/*.ipynb"))]
FIRST = LESSONS[0]

ROW_OF = "def row_of(i, j, k):\n    return max(-k, min(k, j - i)) + k"
FLIPPED = ROW_OF.replace("j - i", "i - j")
ENDLESS = "def row_of(i, j, k):\n    while True:\n        print('again')"
PAIRS_PER_ROW = """def pairs_per_row(n, k):
    rows = [row_of(i, j, k) for i in range(n) for j in range(n)]
    return np.bincount(rows, minlength=2 * k + 1)"""


class Exercise:
    def __init__(self, tab, name):
        self.place = tab.locator(f"#{name}")
        self.editor = tab.get_by_role("textbox", name=name, exact=True)
        self.status = self.place.get_by_role("status")

    @property
    def code(self):
        return "\n".join(self.editor.locator(".cm-line").all_text_contents())

    def press(self, button):
        self.place.get_by_role("button", name=button, exact=True).click()

    def check(self, code=None):
        if code is not None:
            self.editor.fill(code)
        self.press("Check")
        return self.verdict()

    def verdict(self):
        expect(self.status).to_have_text(re.compile("^(?!Waiting|Checking)."))
        return self.status.inner_text()


@pytest.fixture(scope="module")
def first_lesson(visit):
    """One page for many tests, so that Python loads once."""
    with visit() as tab:
        tab.goto(FIRST)
        yield tab


@pytest.fixture
def row_of(first_lesson):
    return Exercise(first_lesson, "row_of")


@pytest.fixture
def pairs_per_row(first_lesson):
    exercise = Exercise(first_lesson, "pairs_per_row")
    yield exercise
    exercise.press("Reset")


@pytest.fixture
def marks(relpos_command, tmp_path):
    """Download a tab's answers, and return the marks that `relpos mark` gives them."""

    def download_and_mark(tab):
        with tab.expect_download() as started:
            tab.get_by_role("button", name="Download my answers").click()
        path = tmp_path / started.value.suggested_filename
        started.value.save_as(path)
        nbformat.validate(json.loads(path.read_bytes()))
        assert relpos_command("mark", path, "--out", tmp_path / "marks.csv")[0] == 0
        (row,) = csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines(True))
        return {name: row[name] for name in CHECKS if row.get(name)}

    return download_and_mark


def test_every_solution_passes_in_the_page_and_in_the_download(tab, marks):
    for lesson in LESSONS:
        tab.goto(lesson)
        for place in tab.locator(".exercise").all():
            name = place.get_attribute("id")
            solution = tab.locator(f"#{name} + details pre")
            assert not solution.is_visible()
            assert Exercise(tab, name).check(solution.text_content()) == f"{name}: correct"
    tab.goto("tutorials/README.html")
    expect(tab.locator("#progress")).to_contain_text(f"{len(CHECKS)} of {len(CHECKS)} done")
    assert marks(tab) == dict.fromkeys(CHECKS, "correct")


def test_other_marks_are_the_same_in_the_download(tab, marks):
    borrowed = "def my_attention(*arrays):\n    return relpos.forward(*arrays)[0]"
    from_another_lesson = "def look_one_back(k, query):\n    return helper(k, query)"
    tab.goto(LESSONS[1])
    solution = tab.locator("#look_one_back + details pre").text_content()
    assert "NameError" in Exercise(tab, "look_one_back").check(from_another_lesson)
    assert "uses relpos" in Exercise(tab, "my_attention").check(borrowed)
    tab.goto(FIRST)
    helper = solution.replace("look_one_back", "helper")
    assert "not right yet" in Exercise(tab, "row_of").check(f"{helper}\n{FLIPPED}")
    assert "not written yet" in Exercise(tab, "pairs_per_row").check()
    assert marks(tab) == {
        "row_of": "wrong",
        "pairs_per_row": "not written",
        "look_one_back": "wrong",
        "my_attention": "uses relpos",
    }


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (FLIPPED, "That uses i - j"),
        (f"{ROW_OF}\nprint('k is', 3, end='')", "Your code printed:\nk is 3"),
        ("def row_of(i, j, k):\n    return 1 / 0", "line 2 of your answer to row_of"),
        ("def row_of(i, j, k)\n    return 0", "SyntaxError"),
        (ROW_OF.replace("row_of", "row"), "Nothing here is called row_of"),
        (f"exit()\n{ROW_OF}", "SystemExit"),
        ("def row_of(i, j, k):\n    exit()", "SystemExit"),
        (f"input()\n{ROW_OF}", "not right yet"),
        ("def row_of(i, j, k):\n    return row_of(i, j, k)", "RecursionError"),
        ("def row_of(i, j, k):\n    return index_matrix(20, k)[i, j]", "row_of: correct"),
        (f"from relpos.course import check\n{ROW_OF}\ncheck(row_of)", "row_of: correct"),
    ],
)
def test_the_verdict(row_of, code, words):
    assert words in row_of.check(code).replace("\n\n", "\n")


def test_markup_stays_text(row_of):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    verdict = row_of.check(
        f"print('{markup}')\ndef row_of(i, j, k):\n    raise OSError('{markup}')"
    )
    assert f"OSError: {markup}" in verdict
    assert verdict.strip().endswith(markup)
    assert row_of.place.locator("b, img[src=x]").count() == 0


def test_one_try_leaves_nothing_to_the_next(row_of):
    row_of.check(f"leftover = 1\nw_q[:] = 0\n{ROW_OF}")
    assert (
        row_of.check(f"{ROW_OF}\nprint('leftover' in dir(), w_q.any())")
        .strip()
        .endswith("False True")
    )


def test_a_mark_follows_the_earlier_answer_that_it_uses(row_of, pairs_per_row):
    row_of.check(ROW_OF)
    assert pairs_per_row.check(PAIRS_PER_ROW) == "pairs_per_row: correct"
    row_of.check("def row_of(i, j, k):\n    return 0")
    assert "not right yet" in pairs_per_row.verdict()


def test_stop_ends_an_endless_loop_which_costs_only_itself(first_lesson, row_of, pairs_per_row):
    row_of.editor.fill(ENDLESS)
    row_of.press("Check")
    expect(row_of.status).to_have_text("Checking row_of…")
    first_lesson.wait_for_timeout(1000)  # for it to print
    row_of.press("Stop")
    assert re.match("Stopped. Your answer to row_of .*again", row_of.verdict(), re.DOTALL)
    assert len(row_of.verdict()) < 21_000
    assert pairs_per_row.check(f"{ROW_OF}\n{PAIRS_PER_ROW}") == "pairs_per_row: correct"


def test_an_endless_loop_above_ends_by_itself_and_is_named(tab):
    tab.clock.install()
    tab.goto(FIRST)
    later = Exercise(tab, "pairs_per_row")
    later.editor.fill(f"{ROW_OF}\n{PAIRS_PER_ROW}")
    Exercise(tab, "row_of").editor.fill("while True: pass")
    later.press("Check")
    expect(later.status).to_have_text("Checking row_of…")
    tab.clock.fast_forward(20_000)
    assert later.verdict().startswith("Stopped after 20 seconds. Your answer to row_of ")
    assert later.check() == "pairs_per_row: correct"


def test_an_answer_survives_a_reload_and_an_undone_reset(tab):
    tab.goto(FIRST)
    row_of = Exercise(tab, "row_of")
    given = row_of.code
    row_of.check(ROW_OF)
    Exercise(tab, "pairs_per_row").editor.fill("# never checked")
    tab.reload()
    assert (row_of.code, row_of.verdict()) == (ROW_OF, "row_of: correct")
    assert Exercise(tab, "pairs_per_row").code == "# never checked"

    contents = tab.context.new_page()
    contents.goto("tutorials/README.html")
    expect(contents.locator("#progress .done")).to_have_text(["✓ row_of (done)"])
    row_of.press("Reset")
    assert row_of.code == given
    expect(contents.locator("#progress .done")).to_have_count(0)
    row_of.press("Undo reset")
    tab.reload()
    assert row_of.code == ROW_OF


def test_the_answers_of_another_edition_are_kept(tab):
    tab.goto("index.html")
    for name, code in [("row_of", ROW_OF), ("since_removed", "# old work")]:
        stored = [f"relpos.answer.{name}", json.dumps({"code": code, "mark": "correct"})]
        tab.evaluate("stored => localStorage.setItem(...stored)", stored)
    tab.goto(FIRST)
    assert Exercise(tab, "row_of").code == ROW_OF
    with tab.expect_download() as started:
        tab.get_by_role("button", name="Download my answers").click()
    assert "# old work" in started.value.path().read_text("utf-8")


def test_without_storage_the_reader_is_told(tab):
    tab.goto(FIRST)
    tab.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    Exercise(tab, "row_of").editor.fill(ROW_OF)
    expect(tab.locator("#row_of").get_by_text("not saving your answers")).to_be_visible()


def test_the_keyboard_is_enough(first_lesson, row_of):
    def press(*keys):
        for key in keys:
            first_lesson.keyboard.press(key)

    check = row_of.place.get_by_role("button", name="Check")
    row_of.editor.fill("def row_of(i, j, k):")
    press("Enter", "Shift+Tab", "Tab")
    first_lesson.keyboard.type("return max(-k, min(k, j - i)) + k")
    press("Escape", "Tab")
    expect(check).to_be_focused()
    press("Shift+Tab", "Tab", "Enter")  # passing through the editor changes nothing
    assert (row_of.code, row_of.verdict()) == (ROW_OF, "row_of: correct")


def test_no_key_is_taken_for_a_shortcut_of_the_site(first_lesson, row_of):
    row_of.editor.fill("#")
    first_lesson.keyboard.type(string.punctuation + string.ascii_lowercase)
    assert row_of.code == "#" + string.punctuation + string.ascii_lowercase


def test_python_loads_only_for_someone_who_writes_and_shows_its_progress(tab):
    asked = []
    tab.context.on("request", lambda request: asked.append(request.url))
    tab.goto(FIRST)
    Exercise(tab, "row_of").editor.focus()
    tab.wait_for_timeout(1000)
    assert [address for address in asked if "/python/" in address] == []
    tab.keyboard.type("#")
    expect(tab.get_by_role("progressbar", name="Loading Python")).to_be_visible()
    assert sum(file.stat().st_size for file in ROOT.glob("build/site/python/*")) <= 25e6


def test_from_a_file_the_button_says_what_to_do(tab):
    tab.goto((ROOT / "build/site" / FIRST).as_uri())
    assert "python3 -m http.server" in Exercise(tab, "row_of").check(ROW_OF)


def test_without_webassembly_the_button_says_what_to_do(tab):
    tab.add_init_script("delete window.WebAssembly")
    tab.goto(FIRST)
    assert "use another browser" in Exercise(tab, "row_of").check(ROW_OF)


def test_a_failed_download_of_python_can_be_tried_again(tab):
    tab.context.route("**/packages.zip", lambda route: route.abort(), times=1)
    tab.goto(FIRST)
    assert "Check your connection" in Exercise(tab, "row_of").check()
    assert Exercise(tab, "row_of").check(ROW_OF) == "row_of: correct"
