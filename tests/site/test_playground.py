"""The playground, used as a reader uses it. Python loads once, for the tests that share `lab`."""

import ast
import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from relpos import nn
from relpos.nn.schemes import SCHEMES
from relpos.nn.tasks import TASKS
from website import course

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
LAPTOP = {"width": 1366, "height": 657}
MARKUP = "<img src=x onerror=alert(1)>"
SPILL = """() => {
  const { scrollWidth, scrollHeight } = document.documentElement;
  return [scrollWidth - innerWidth, scrollHeight - innerHeight];
}"""


@pytest.fixture(scope="module")
def lab(visit):
    with visit(viewport=LAPTOP) as tab:
        tab.goto("playground.html")
        yield tab


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def finish(tab):
    expect(button(tab, "Stop")).to_be_disabled()


def start(tab, code=None, **settings):
    usual = {"puzzle": "own" if code else "told-where", "scheme": "shaw", "layers": "1"}
    for name, value in (usual | {"steps": "100"} | settings).items():
        tab.select_option(f"#{name}", value)
    if code:
        tab.get_by_role("textbox", name="Your puzzle").fill(code)
    button(tab, "Train").click()


def train(tab, code=None, **settings):
    start(tab, code, **settings)
    finish(tab)


def type_text(tab, text):
    tab.get_by_label("Your text").fill(text)
    finish(tab)


def accuracy(tab):
    return int(tab.inner_text("#short").removesuffix("%"))


def answers(tab):
    """The text, the true answers and the model's, as they are lined up on the page."""
    rows = [row.locator("td").all_text_contents() for row in tab.locator("#answers tr").all()]
    return ["".join(cell or " " for cell in row) for row in rows]


def test_it_solves_a_puzzle_and_a_longer_text_and_breaks_without_a_k(lab):
    train(lab, steps="300")
    expect(lab.get_by_role("status")).to_contain_text("Solved")
    assert accuracy(lab) >= 95
    assert lab.locator("#accuracy .curve.weight").get_attribute("d").count("L") > 20  # it was live
    assert lab.locator("#pictures svg:has(.heat)").count() == 3
    assert lab.evaluate(SPILL) == [0, 0]

    text = "abcdefgh" * 3 + "3ab5"
    type_text(lab, text)
    assert answers(lab) == [text, *2 * [TASKS["told-where"].solve(text)]]
    button(lab, "Open the explorer").click()
    explorer = lab.frame_locator("iframe")
    expect(explorer.locator("[data-show=tally]")).to_have_text("2 of 2")
    explorer.locator("#map").press("Escape")

    lab.check("[value=a_k]")
    finish(lab)
    assert accuracy(lab) < 50
    assert "no term for the offset" in lab.text_content("#effect")
    lab.uncheck("[value=a_k]")
    finish(lab)
    assert accuracy(lab) >= 95


def test_an_earlier_run_comes_back_on_the_same_text(lab):
    train(lab, puzzle="three-back")
    train(lab, puzzle="three-back", scheme="learned")
    assert lab.locator("#runs tr").first.locator("td").nth(4).inner_text() == "n/a"
    assert lab.is_disabled("[value=a_v]")
    for text, cause in [("abz", "'z'"), ("a" * 257, "256"), ("", "empty"), ("abcd" * 5, "16")]:
        type_text(lab, text)
        assert cause in lab.inner_text("#refusal")
    lab.locator("#runs button").nth(1).click()
    finish(lab)
    assert lab.input_value("#scheme") == "shaw"
    assert answers(lab) == ["abcd" * 5, *2 * [("   " + "abcd" * 5)[:20]]]


def test_your_own_puzzle_trains_and_its_markup_stays_text(lab):
    code = f"""print({MARKUP!r})
def one_back(n, rng):
    '''</script>{MARKUP}'''
    assert n < 20, "too long"
    text = "".join(rng.choice(list("<b>&"), n))
    return text, " " + text[:-1]
"""
    train(lab, code)
    assert accuracy(lab) >= 95
    assert lab.inner_text("#printed").strip() == MARKUP
    assert lab.evaluate(SPILL) == [0, 0]
    button(lab, "Long text").click()
    expect(lab.locator("#refusal")).to_contain_text("too long")

    train(lab, "def broken(:")  # the earlier run keeps its own code
    type_text(lab, "<b>&<b>")
    assert answers(lab)[2][1:] == "<b>&<b"
    button(lab, "Open the explorer").click()
    explorer = lab.frame_locator("iframe")
    expect(explorer.locator("header")).to_contain_text(MARKUP)
    button(lab, "Back to the playground").click()
    assert lab.locator("img").count() == 0
    assert "one_back" not in lab.url


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def f(n, rng)\n    pass", "SyntaxError"),
        ("x = 1", "def my_puzzle(n, rng)"),
        ("def f(n, rng):\n    return text", "line 2: return text"),
        ("def f(n, rng):\n    return 'a' * n, 'a'", "They have 16 and 1"),
        (f"raise ValueError({MARKUP!r})", MARKUP),
    ],
)
def test_a_mistake_in_a_puzzle_is_shown_plainly(lab, code, words):
    train(lab, code)
    error = lab.get_by_role("alert").inner_text()
    assert words in error
    assert "site-packages" not in error


def test_stop_ends_an_endless_puzzle_and_keeps_a_half_trained_model(lab):
    start(lab, "print('here')\nwhile True: pass")
    expect(lab.locator("#printed")).to_contain_text("here")
    button(lab, "Stop").click()
    expect(lab.get_by_role("status")).to_have_text("Stopped.")

    start(lab, steps="2400")
    expect(lab.locator("#runs tr").first).to_contain_text("of 2400")
    button(lab, "Stop").click()
    type_text(lab, "abc2")
    assert answers(lab)[:2] == ["abc2", "   b"]
    assert answers(lab)[2].strip()


def test_the_keyboard_alone_trains_on_a_dark_phone(visit):
    with visit(viewport={"width": 390, "height": 800}, color_scheme="dark") as tab:
        tab.goto("playground.html#puzzle=three-back&steps=100")

        def tab_to(name):
            for _ in range(30):
                tab.keyboard.press("Tab")
                if tab.evaluate("document.activeElement.id") == name:
                    return
            pytest.fail(f"Tab does not reach {name}")

        tab_to("train")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("status")).to_contain_text("Solved:")
        tab_to("text")
        tab.keyboard.type("abcdefgh" * 4)
        tab.keyboard.press("Enter")
        expect(tab.frame_locator("iframe").locator("html")).to_have_class("dark")
        tab.keyboard.press("Escape")
        expect(tab.get_by_label("Your text")).to_be_focused()
        assert answers(tab)[0] == "abcdefgh" * 4
        assert tab.evaluate(SPILL)[0] == 0


def test_the_settings_are_in_the_address_and_reading_loads_no_python(tab):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto("playground.html#puzzle=how-far&scheme=shaw%2Bsinusoidal&k=3")
    tab.select_option("#layers", "2")
    tab.reload()
    chosen = [tab.input_value(f"#{name}") for name in ("puzzle", "scheme", "k", "layers")]
    assert chosen == ["how-far", "shaw+sinusoidal", "3", "2"]
    assert "Can RoPE tell how far?" in tab.inner_text("#question")
    assert [url for url in asked if "/python/" in url] == []


@pytest.mark.parametrize(
    "given", [f"puzzle={MARKUP}&k=1e9&layers=-1", 'scheme="]&puzzle=__proto__&code=x&%E0%A4%A']
)
def test_a_broken_address_gives_the_usual_settings(tab, given):
    tab.goto(f"playground.html#{given}")
    chosen = [tab.input_value(f"#{name}") for name in ("puzzle", "scheme", "k", "layers")]
    assert chosen == ["told-where", "shaw", "8", "1"]
    assert "usual puzzle" in tab.inner_text("#status")


def test_your_puzzle_survives_a_reload_and_can_be_reset(tab):
    tab.goto("playground.html#puzzle=own")
    editor = tab.get_by_role("textbox", name="Your puzzle")
    editor.fill("mine")
    tab.reload()
    expect(editor).to_have_text("mine")
    button(tab, "Reset").click()
    expect(editor).to_contain_text("def last_time(n, rng)")


def test_where_python_cannot_run_train_says_what_to_do(tab):
    tab.goto((ROOT / "build/site/playground.html").as_uri())
    button(tab, "Train").click()
    expect(tab.get_by_role("alert")).to_contain_text("http.server")
    tab.add_init_script("delete window.WebAssembly")
    tab.goto("playground.html")
    button(tab, "Train").click()
    expect(tab.get_by_role("alert")).to_contain_text("Switch it on")


def test_the_menus_and_the_examples_agree_with_relpos(tab):
    tab.goto("playground.html")
    has_k = "options => options.map((option) => [option.value, 'k' in option.dataset])"
    offered = dict(tab.eval_on_selector_all("#scheme option", has_k))
    assert offered == {name: "max_distance" in each.options for name, each in SCHEMES.items()}
    puzzles = json.loads((ROOT / "website/playground/puzzles.json").read_text("utf-8"))
    assert list(puzzles) == list(dict(tab.eval_on_selector_all("#puzzle option", has_k)))
    for name, task in TASKS.items():
        if task.puzzle:
            assert task.solve(puzzles[name]["text"]) == puzzles[name]["answers"], name


@pytest.fixture
def runs(monkeypatch):
    """The playground's Python, outside a browser."""
    page = SimpleNamespace(send=lambda view: None, remember_source=lambda code, name: None)
    monkeypatch.setitem(sys.modules, "page", page)
    return SimpleNamespace(**runpy.run_path(str(ROOT / "website/playground/runs.py")))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_can_be_drawn_and_brought_back(runs, scheme):
    settings = {"puzzle": "needle", "scheme": scheme, "k": 0, "layers": 2, "seed": 1, "steps": 2}
    last = runs.train(settings, None)
    again = runs.look(last["saved"], None, [], last["text"], None)
    assert (again["accuracy"], again["questions"]) == (last["accuracy"], last["questions"])
    assert [layer["effect"].shape[1] for layer in last["layers"]] == [16, 16]


@pytest.mark.parametrize("lesson", ["05", "07"])
def test_a_lessons_puzzles_train_unchanged(runs, lesson):
    cells = course.open_notebook(*ROOT.glob(f"tutorials/{lesson}_*.ipynb")).cells
    nodes = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code")).body
    functions = [ast.unparse(node) for node in nodes if isinstance(node, ast.FunctionDef)]
    puzzles = [code for code in functions if "(n, rng):" in code]
    settings = {"scheme": "shaw", "k": 8, "layers": 1, "seed": 0, "steps": 1}
    assert puzzles
    for code in puzzles:
        assert runs.train(settings, code)["questions"]


def test_the_pictures_are_of_the_model_that_nn_train_gives(runs):
    settings = {"puzzle": "told-where", "scheme": "shaw", "k": 5, "layers": 1, "seed": 3}
    (drawn,) = runs.train(settings | {"steps": 50}, None)["layers"]
    model = nn.train(task="told-where", max_distance=5, seed=3, steps=50, progress=False)
    # In the first layer a character always has the same query, so any text gives it.
    (cache,) = model.attention("a" * 15 + "2")
    term = cache.position_scores[0, 0, -1]
    row = drawn["characters"].index("2")
    np.testing.assert_allclose(drawn["effect"][row], term - term.mean(), atol=0.006)
    np.testing.assert_allclose(drawn["a_v"], cache.inputs.a_v[:6], atol=0.0006)
    assert drawn["rows"] == ["≤ −5", "−4", "−3", "−2", "−1", "0"]
