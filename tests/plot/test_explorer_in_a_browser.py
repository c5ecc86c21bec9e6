"""Point at the explorer in Chromium, and compare what it shows with the cache."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import relpos
from relpos import nn, plot
from relpos.nn.exploring import explore_model
from relpos.nn.schemes import SCHEMES

pytestmark = pytest.mark.browser

WORDS = ["the", "cat", "sat", "on", "my", "mat"]
RNG = np.random.default_rng(0)
QUICK = [  # imitating a GPU, and readying an address bar, would double the time
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=RenderDocument,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
]
NUMBERS = {"content", "position", "bias", "score", "weight", "share", "total", "rowWeight"}

# These read the pictures as they lie on the screen, and use none of the page's own variables.
CELLS = """(picture, rows, columns) => {
  const box = document.querySelector(`${picture} .heat .frame`).getBBox();
  return Array.from({ length: rows }, (_, r) => Array.from({ length: columns }, (_, c) =>
    new DOMPoint(box.x + (c + 0.5) * box.width / columns, box.y + (r + 0.5) * box.height / rows)));
}"""
PLACE = f"""([picture, rows, columns, r, c]) => ({CELLS})(picture, rows, columns)[r][c]
  .matrixTransform(document.querySelector(picture).getScreenCTM()).toJSON()"""
PAINT = f"""([picture, rows, columns, kind]) => {{
  const paths = [...document.querySelectorAll(`${{picture}} ${{kind}}`)];
  return ({CELLS})(picture, rows, columns).map((row) => row.map((cell) => Number(
    paths.find((path) => path.isPointInFill(cell))?.getAttribute("fill-opacity")
    ?? paths.some((path) => path.isPointInFill(cell)))));
}}"""
FACTS = """() => Object.fromEntries([...document.querySelectorAll("[data-show], [data-say]")]
  .filter((part) => part.checkVisibility())
  .map((part) => [part.dataset.show ?? part.dataset.say, part.textContent]))"""
# Point at a pair and read the page, all in one call, since each call to the browser is slow.
READ_PAIR = f"""([rows, columns, i, j]) => {{
  const {{ x, y }} = ({PLACE})(["#map", rows, columns, i, j]);
  const event = new PointerEvent("pointermove", {{ clientX: x, clientY: y, bubbles: true }});
  document.elementFromPoint(x, y).dispatchEvent(event);
  const paint = (kind) => ({PAINT})(["#map", rows, columns, kind]);
  return JSON.stringify([({FACTS})(), ...[".glow", ".heat .masked", ".cursor"].map(paint)]);
}}"""
IN_SIGHT = """(selector) => [...document.querySelectorAll(selector)].some((part) => {
  const { left, right, top, bottom } = part.getBoundingClientRect();
  const corners = [[left + 2, top + 2], [right - 2, bottom - 2]];
  return corners.every(([x, y]) => part.contains(document.elementFromPoint(x, y)));
})"""
SCROLLED = "document.querySelector('#scroller').scrollLeft"
# The lowest contrast, as WCAG defines it, between a piece of HTML text and what lies behind it.
CONTRAST = """() => {
  const pixel = document.createElement("canvas").getContext("2d");
  const luminance = (...colours) => {
    for (pixel.fillStyle of colours) pixel.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(
      (x) => (x <= 10 ? x / 255 / 12.92 : ((x / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (part) =>
    (part ? [...behind(part.parentElement), getComputedStyle(part).backgroundColor] : []);
  return Math.min(...[...document.querySelectorAll("label, p, span, b, bdi, small")].map((part) => {
    const ratio = luminance(getComputedStyle(part).color) / luminance(...behind(part));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def no_browser(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no browser: {reason}")


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        no_browser("playwright is not installed")
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=path, args=QUICK)
        except Error as error:
            no_browser(f"put chromium on PATH ({error.message.splitlines()[0]})")
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(has_touch=True, offline=True)


@pytest.fixture
def show(tab, tmp_path):
    """Open a page from a file. A script's error, or a request for anything else, fails the test."""
    path, errors, requests = tmp_path / "explore.html", [], []
    listeners = {"pageerror": lambda e: errors.append(e), "request": lambda r: requests.append(r)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(html, width=1024, height=768):
        path.write_text(html, encoding="utf-8")
        if tab.viewport_size != (size := {"width": width, "height": height}):
            tab.set_viewport_size(size)
        tab.mouse.move(0, 0)
        tab.goto(path.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
    assert {request.url for request in requests} == {path.as_uri()}


def attend(*leading, n_q=6, n_k=6, rows=5, tables=("a_k", "a_v"), seed=0, **options):
    rng = np.random.default_rng(seed)
    arrays = [rng.standard_normal((*leading, n, 4)) for n in (n_q, n_k, n_k)]
    options = {name: rng.standard_normal((rows, 4)) for name in tables} | options
    return relpos.forward(*arrays, **options)[1]


def place(page, picture, shape, cell):
    point = page.evaluate(PLACE, [picture, *shape, *cell])
    return point["x"], point["y"]


def paint(page, shape, kind, picture="#map"):
    """How strongly each cell is covered by the shapes of this kind."""
    return np.array(page.evaluate(PAINT, [picture, *shape, kind]))


def facts(page):
    return page.evaluate(FACTS)


def near(text, expected):
    return float(text.replace("−", "-")) == pytest.approx(expected, abs=7e-4, rel=6e-4)


def choose(page, **controls):
    """Pick a layer, a sequence or a head, without the waits of a real mouse."""
    page.evaluate(
        """(controls) => Object.entries(controls).forEach(([name, value]) => {
          const option = document.querySelector(`#${name} [value="${value}"]`);
          option.checked = option.selected = true;
          document.forms[0].dispatchEvent(new Event("change"));
        })""",
        controls,
    )


def switch(page, term):
    page.evaluate(f"document.forms[0].elements.{term}.click()")


def check_pair(page, cache, i, j, head=()):
    """Point at a pair: every number, and every lit cell, is the cache's."""
    x, scores, weights = cache.inputs, cache.scores[head], cache.weights[head]
    n_q, n_k = weights.shape
    has_tables = bool(x.given.keys() & {"a_k", "a_v"})
    index = cache.index[head] if has_tables else np.arange(n_k) - np.arange(n_q)[:, None]
    index = (cache.terms or {}).get("buckets", index)
    lit = (index == index[i, j]) & (scores > -1e3)

    shown, glow, grey, cursor = json.loads(page.evaluate(READ_PAIR, [n_q, n_k, i, j]))
    assert (glow == lit).all()
    assert (grey == (scores < -1e3)).all()
    assert np.argwhere(cursor).tolist() == [[i, j]]
    assert shown["served"].split()[0] == str(lit.sum())
    if x.relations is None:
        assert near(shown["offset"], j - (x.query_start + i))
    if has_tables:
        assert near(shown["row"], index[i, j])

    expected = {"content": cache.content_scores[head][i, j], "score": scores[i, j]}
    exp = np.exp(scores[i] - (scores[i].max() if "shift" in shown else 0))
    expected |= {"weight": weights[i, j], "share": exp[j], "total": exp.sum()}
    if "a_v" in x.given:
        expected["rowWeight"] = weights[i, lit[i]].sum()
    if "a_k" in x.given:
        expected["position"] = cache.position_scores[head][i, j]
    bias = np.broadcast_to(x.bias, x.pairs)[head]
    if bias[scores > -1e3].any():
        expected["bias"] = bias[i, j]
    expected = expected if lit[i, j] else {}  # a masked pair has no score and no weight
    assert shown.keys() & NUMBERS == expected.keys()
    assert all(near(shown[name], value) for name, value in expected.items()), shown
    return shown


KINDS = {  # of one shape, so that they can be the layers of one page
    "both tables": {},
    "a_k only": {"tables": ["a_k"]},
    "a_v only": {"tables": ["a_v"]},
    "no tables": {"tables": []},
    "a bias": {"tables": [], "bias": RNG.standard_normal((6, 6))},
    "tables and a bias": {"bias": RNG.standard_normal((6, 6))},
    "causal": {"causal": True},
    "a query with no keys": {"mask": np.arange(6)[:, None] != 1},
    "an additive mask": {"bias": np.where(np.arange(6) < 4, 0, -1e9)},
    "a lopsided window": {"max_distance": (3, 1)},
    "a long table": {"rows": 201},
    "relations": {"relations": RNG.integers(0, 5, (6, 6))},
    "scores too large for exp": {"bias": np.full((6, 6), 750) * (np.arange(6) == 2)},
    "loops": {"method": "loops"},
}
SHAPES = {
    "cached queries": {"n_q": 2, "causal": True},
    "queries beyond the keys": {"n_q": 3, "query_start": 40},
    "one token": {"n_q": 1, "n_k": 1, "rows": 1},
}


def check_three_pairs(page, cache):
    n_q, n_k = cache.weights.shape
    for i, j in {(0, n_k - 1), (n_q - 1, 0), (1 % n_q, 2 % n_k)}:
        check_pair(page, cache, i, j)


def test_a_pair_shows_the_numbers_of_any_kind_of_cache(show):
    caches = [attend(**options) for options in KINDS.values()]
    page = show(plot.explore(caches).html)
    for layer, (kind, cache) in enumerate(zip(KINDS, caches, strict=True)):
        print(kind)  # pytest shows this if the test fails
        choose(page, layer=layer)
        check_three_pairs(page, cache)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_pair_shows_the_numbers_of_a_cache_of_any_shape(show, shape):
    cache = attend(**SHAPES[shape])
    check_three_pairs(show(plot.explore(cache).html), cache)


SAYS = {  # what the page must say of a scheme, and what it must not
    "shaw": (["clip(+12, −8, 8)", "query · aK[r]"], ["waves"]),
    "key-only": (["query · aK[r]"], ["output gains"]),
    "value-only": (["output gains"], ["query · aK[r]"]),
    "none": (["no positions"], ["if any"]),
    "sinusoidal": (["waves"], ["no positions"]),
    "shaw+sinusoidal": (["waves", "query · aK[r]"], []),
    "learned": (["learned vector"], ["waves"]),
    "t5": (["bucket"], ["given for each pair"]),
    "rope": (["turned query"], ["clip"]),
    "clipped-rope": (["turned query", "clipped offset"], ["bias"]),
    "alibi": (["slope"], ["given for each pair"]),
    "transformer-xl": (["(query + v) · key", "(u − v) · key", "+12 + 19"], ["clip", "≤", "≥"]),
    "clamped-xl": (["(query + v) · key"], ["≤", "≥"]),
}


def test_each_scheme_is_described_as_what_it_is(show):
    text = "abcdefgh" * 2 + "abcd"
    models = [nn.train(text * 100, name, steps=1, progress=False) for name in SCHEMES]
    caches = [model.attention(text)[1] for model in models]
    page = show(plot.explore(caches, text).html)
    for layer, (name, cache) in enumerate(zip(SCHEMES, caches, strict=True)):
        choose(page, layer=layer, head=2)
        check_pair(page, cache, 3, 15, head=(0, 2))
        said, (needed, false) = page.evaluate("document.body.innerText"), SAYS[name]
        assert [words for words in needed + false if words in said] == needed, name


def test_a_puzzle_has_one_causal_head_and_nothing_to_choose(show):
    model, text = nn.train(task="how-far", steps=1, progress=False), "abcabdhgfedcbaha"
    (cache,) = model.attention(text)
    page = show(plot.explore([cache], model.tokens(text)).html)
    check_pair(page, cache, 12, 1, head=(0, 0))
    check_pair(page, cache, 1, 12, head=(0, 0))
    said = page.evaluate("document.body.innerText")
    assert "no weight" in said
    assert not {"Layer", "Head", "only", "looks"} & set(said.split())


def test_a_model_opens_on_a_question_and_its_heaviest_key_and_marks_its_answers(show):
    model, text = nn.train(task="told-where", steps=30, progress=False), "abc2de1fg5h3"
    page = show(explore_model(model, text).html)
    given = [model.predict(text)[i] for i in (3, 6, 9, 11)]
    truths = [text[i - int(text[i])] for i in (3, 6, 9, 11)]
    weights, shown = model.attention(text)[0].weights[0, 0, 9], facts(page)
    assert (shown["i"], shown["j"]) == ("9", str(weights.argmax()))
    right = [a == b for a, b in zip(given, truths, strict=True)]
    assert shown["tally"] == f"{sum(right)} of 4"
    assert f"{model.accuracy():.1%}" in shown["caption"]
    assert page.locator(".answer").all_inner_texts()[0::2] == truths
    assert page.locator(".answer").all_inner_texts()[1::2] == given
    assert page.locator(".answer.wrong").count() == right.count(False) > 0
    page.click("[data-question='3'] >> nth=0")
    assert facts(page)["i"] == "3"
    page.click("[data-i='0']")
    assert "Nothing is asked" in page.inner_text("aside")


def test_a_pair_with_no_weight_names_the_key_that_has_it(show):
    page = show(plot.explore(attend(bias=50.0 * (np.arange(6) == 5)), WORDS).html)
    page.mouse.click(*place(page, "#map", (6, 6), (2, 0)))
    shown = facts(page)
    assert [shown[name] for name in ("weight", "bestKey", "bestOffset")] == ["0.000", "mat", "+3"]
    assert "looks" not in page.inner_text("aside")


def test_t5_shows_which_offsets_share_a_bucket_and_no_row(show):
    model = nn.train(positions="t5", task="three-back", steps=1, progress=False)
    page = show(explore_model(model, "abcdefgh" * 2, accuracy=0).html)
    page.mouse.click(*place(page, "#map", (16, 16), (15, 2)))
    buckets = model.attention("a" * 16)[0].terms["buckets"][15]
    shared = np.flatnonzero(buckets == buckets[2]) - 15
    assert facts(page)["label"] == f"{shared[0]}…{shared[-1]}".replace("-", "−")
    assert page.locator(".token.lit").count() == len(shared) > 1
    assert not {"row", "rows", "table"} & set(page.inner_text("body").split())


def test_clipped_rope_charts_its_scores_where_no_key_is_far(show):
    model = nn.train(positions="clipped-rope", task="three-back", steps=1, progress=False)
    page = show(explore_model(model, "abcdefgh" * 2, accuracy=0).html)
    page.click("[data-i='4']")
    assert page.locator("#tables .bars.content").bounding_box()["width"] > 20


def test_clipping_and_corners_are_shown_only_where_they_happen(show):
    caches = [attend(), attend(rows=11), attend(max_distance=(4, 0), causal=True)]
    page, formulas, ends = show(plot.explore(caches).html), [], []
    for layer, cache in enumerate(caches):
        choose(page, layer=layer)
        formulas.append(check_pair(page, cache, 3, 2)["rowFormula"])
        rows = len(cache.inputs.a_k)
        for row in (0, rows - 1):
            page.mouse.move(*place(page, "#tables", (rows, 4), (row, 0)))
            shown = facts(page)
            ends.append((shown["label"], shown.get("offsetsServed")))  # given for a corner only
    assert formulas == ["clip(−1, −2, 2) + 2", "−1 + 5", "clip(−1, −4, 0) + 4"]
    assert ends[:4] == [("≤ −2", "4"), ("≥ +2", "4"), ("−5", None), ("+5", None)]
    assert ends[4:] == [("≤ −4", "2"), ("0", None)]


def test_many_layers_and_heads_and_a_batch(show):
    caches = [attend(2, 9 + (seed == 8), seed=seed) for seed in range(9)]
    page = show(plot.explore(caches, [WORDS, list("abcdef")]).html)
    page.select_option("[name=head]", "5")
    page.select_option("[name=layer]", "8")  # it has one head more, and head 5 stays chosen
    choose(page, sequence=1)
    check_pair(page, caches[8], 4, 1, head=(1, 5))
    assert (facts(page)["query"], facts(page)["key"]) == ("e", "b")


def check_colours(page, cache):
    squares = paint(page, (6, 6), ".heat .weight") ** 2
    assert squares / squares.max() == pytest.approx(cache.weights / cache.weights.max(), abs=0.02)
    red, blue = (paint(page, (5, 4), kind, "#tables") for kind in (".positive", ".negative"))
    a_k = cache.inputs.a_k
    assert red - blue == pytest.approx(a_k / np.abs(a_k).max(), abs=0.006)


def test_the_colours_are_the_numbers_and_a_table_row_lights_the_pairs_that_it_serves(show):
    cache = attend()
    page = show(plot.explore(cache, WORDS).html)
    check_colours(page, cache)
    page.tap("[data-i='2']")
    for row, label in enumerate(["≤ −2", "−1", "0", "+1", "≥ +2"]):
        page.mouse.move(*place(page, "#tables", (5, 4), (row, 0)))
        shown, keys = facts(page), cache.index[2] == row
        assert (paint(page, (6, 6), ".glow") == (cache.index == row)).all()
        assert np.flatnonzero(paint(page, (5, 1), ".glow", "#tables")).tolist() == [row]
        assert page.locator(".token.lit").all_inner_texts() == list(np.array(WORDS)[keys])
        assert shown["label"] == label
        assert near(shown["rowWeight"], cache.weights[2, keys].sum())
        assert near(shown["rowPosition"], cache.position_scores[2, keys][0])
        assert ("a whole corner" in page.inner_text("aside")) == (row in (0, 4))
    page.mouse.down()
    page.mouse.up()
    assert "adds this to its score" in page.inner_text("aside")
    switch(page, "position")
    assert "adds this to its score" not in page.inner_text("aside")


def test_a_switch_gives_the_weights_of_attention_without_that_term(show):
    cache = attend(bias=RNG.standard_normal((6, 6)), causal=True)
    x = cache.inputs
    page = show(plot.explore(cache).html)
    page.mouse.click(*place(page, "#map", (6, 6), (4, 1)))
    without = {
        "content": relpos.forward(x.query, 0 * x.key, x.value, x.a_k, bias=x.bias, causal=True),
        "position": relpos.forward(x.query, x.key, x.value, bias=x.bias, causal=True),
        "bias": relpos.forward(x.query, x.key, x.value, x.a_k, causal=True),
    }
    for term, (_, expected) in without.items():
        switch(page, term)
        shown = facts(page)
        assert near(shown["score"], expected.scores[4, 1])
        assert near(shown["weight"], expected.weights[4, 1])
        assert near(shown["fullWeight"], cache.weights[4, 1])
        switch(page, term)
    for term in without:
        switch(page, term)
    assert near(facts(page)["weight"], 1 / 5)


def test_a_sum_that_rounding_has_upset_is_not_called_equal(show):
    caches = [relpos.forward([[1]], [[term]], [[1]], a_k=[[term]])[1] for term in (0.1231, 0.1234)]
    page = show(plot.explore(caches).html)
    for layer, sign in enumerate("=≈"):
        choose(page, layer=layer)
        assert page.locator("[data-sign]:visible").last.get_attribute("data-sign") == sign


def test_a_click_or_a_tap_keeps_a_pair_and_pointing_does_not(show):
    page = show(plot.explore(attend(), WORDS).html)
    for choose, (i, j) in [(page.mouse.click, (0, 5)), (page.touchscreen.tap, (4, 1))]:
        choose(*place(page, "#map", (6, 6), (i, j)))
        page.mouse.move(*place(page, "#map", (6, 6), (2, 2)))
        assert facts(page)["query"] == "sat"
        page.mouse.move(0, 0)
        assert page.locator(".token.chosen").all_inner_texts() == [WORDS[i], WORDS[j]]
    page.tap("[data-j='3']")
    assert (facts(page)["query"], facts(page)["key"]) == ("my", "on")


def test_the_keyboard_alone_reaches_everything(show):
    cache = attend(2)
    page = show(plot.explore(cache, WORDS).html)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return facts(page)

    press("Tab", "ArrowRight", "Tab", "Tab", "Tab")  # head 1, two switches, the sentence
    press(*["ArrowUp", "ArrowLeft"] * 5)
    shown = press("Tab", "ArrowDown", "ArrowRight", "ArrowRight")  # the map
    assert (shown["query"], shown["key"]) == ("cat", "sat")
    assert near(shown["weight"], cache.weights[1, 1, 2])
    assert press("Tab", "ArrowDown")["label"] == "≥ +2"  # the tables
    assert "fullWeight" in press(*["Shift+Tab"] * 3, "Space", "Tab", "ArrowLeft")


def test_after_a_click_on_a_control_the_arrow_keys_still_move_the_pair(show):
    cache = attend(3)
    page = show(plot.explore(cache, WORDS).html)
    page.mouse.click(*place(page, "#map", (6, 6), (0, 0)))
    page.click("#head label:has([value='1'])")
    page.keyboard.press("ArrowRight")
    page.click("[name=position]", click_count=2)
    page.keyboard.press("ArrowDown")
    shown = facts(page)
    assert (shown["query"], shown["key"]) == ("cat", "cat")
    assert near(shown["weight"], cache.weights[1, 1, 1])


def test_a_far_key_stays_under_the_pointer_and_arrow_keys_follow_it(show):
    page = show(plot.explore(attend(n_q=60, n_k=60), [f"word{i}" for i in range(60)]).html)
    page.evaluate("document.querySelector('#scroller').scrollLeft = 1e4")
    key = page.locator("[data-j='55']")
    before = key.bounding_box()
    key.click()
    page.mouse.move(0, 0)
    assert (key.bounding_box(), facts(page)["key"]) == (before, "word55")
    page.evaluate("document.querySelector('#scroller').scrollLeft = 0")
    page.keyboard.press("ArrowLeft")
    assert page.evaluate(IN_SIGHT, ".chosen[data-j='54']")
    for key in ["Up", "Left", "Right", "Right", "Down", "Up", "Left"]:  # the query is far away
        before = page.evaluate(SCROLLED)
        page.keyboard.press(f"Arrow{key}")
        assert abs(page.evaluate(SCROLLED) - before) < 80  # the width of a word
        assert page.evaluate(IN_SIGHT, ".chosen[data-i]")
        assert page.evaluate(IN_SIGHT, ".chosen[data-j]")
    assert (facts(page)["query"], facts(page)["key"]) == ("word29", "word54")


def test_tokens_and_the_caption_stay_text(show):
    tokens = [
        "</script>",
        "<!--<script>",
        "<img src=x>",
        "$data ${x} a^K",
        "&amp;'\"\\",
        "猫\n\u202e",
    ]
    expected = [*(token.replace(" ", "␣") for token in tokens[:-1]), "猫\\n\\u202e"]
    cache = replace(attend(), terms={"content": "<i>q</i>", "note": "</script>"})
    explorer = plot.explore(cache, tokens, caption="<b>$style</b> a^K, 2^K, a^Very a^V")
    for html in (explorer.html, "<meta charset=utf-8>" + explorer._repr_html_()):
        frame = show(html).frames[-1]
        assert frame.locator("[data-j]").all_text_contents() == expected
        shown = facts(frame)
        assert shown["caption"] == "<b>$style</b> aK, 2^K, a^Very aV"
        assert frame.locator("header sup").all_text_contents() == ["K", "V"]
        assert (shown["contentIs"], shown["note"]) == ("<i>q</i>", "</script>")


def test_two_in_one_notebook_do_not_interfere(show):
    outputs = [plot.explore(attend(seed=seed), WORDS)._repr_html_() for seed in (0, 1)]
    page = show("<meta charset=utf-8><p>notes</p>" + "".join(outputs))
    _, first, second = page.frames
    before = facts(first), facts(second)
    second.click("[data-i='0']")
    second.uncheck("[name=position]")
    assert facts(first) == before[0]
    assert facts(second) != before[1]
    assert page.evaluate("getComputedStyle(document.body).margin") == "8px"  # the browser's own
    for frame in (first, second):
        frame.wait_for_function("Math.abs(innerHeight - document.body.offsetHeight) <= 2")


def test_one_that_is_unfolded_draws_its_edges(show):
    frame = plot.explore(attend(), WORDS)._repr_html_()
    page = show(f"<meta charset=utf-8><details><summary>Show</summary>{frame}</details>")
    page.click("summary")
    page.frames[1].wait_for_function("document.querySelector('#edges').getBBox().width > 100")


def test_in_any_window_the_weight_is_in_sight_and_nothing_spills_or_shrinks(show):
    cache = attend(4, n_q=16, n_k=16, bias=-20 * RNG.random((16, 16)))
    page = show(plot.explore([cache, cache], ["antidisestablishmentarianism"] * 16).html)
    spilling = "parts => parts.filter((part) => part.scrollWidth > part.clientWidth).length"
    # A browser's zoom makes the window smaller in CSS pixels: 1366 x 768 at 200% is 683 x 384.
    for width, height in [
        (360, 640),
        (683, 384),
        (900, 600),
        (1024, 700),
        (1366, 768),
        (1600, 900),
    ]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.eval_on_selector_all("html, aside, aside > div", spilling) == 0
        assert page.evaluate("getComputedStyle(document.body).fontSize") == "14px"
        for scroll in ["scrollTo(0, 0)", "document.querySelector('#tables').scrollIntoView()"]:
            page.evaluate(scroll)
            assert page.evaluate(IN_SIGHT, "[data-show=weight]"), (width, scroll)


def test_in_a_narrow_frame_the_pictures_stack_and_keep_their_size(show):
    page = show(plot.explore(attend(), WORDS).html, 466)
    above, below = (page.locator(name).bounding_box() for name in ("#map", "#tables"))
    assert below["y"] > above["y"] + above["height"]
    assert min(above["width"], below["width"]) >= 440  # the width that they are drawn for
    page.hover("#tables")
    assert page.evaluate("scrollY") + page.locator("#tables").bounding_box()["y"] == below["y"]


def wait_for_paper(frame, red):
    frame.wait_for_function(f"getComputedStyle(document.body).background.startsWith('rgb({red},')")


def test_it_follows_the_colours_of_the_system_and_can_be_read_in_both(show):
    page = show(plot.explore(attend(), WORDS).html)
    for colours, paper in [("dark", 21), ("light", 255)]:
        page.emulate_media(color_scheme=colours)
        wait_for_paper(page, paper)
        assert page.evaluate(CONTRAST) >= 4.5


def test_it_follows_the_colours_of_a_notebook(show):
    frame = plot.explore(attend(n_q=1, n_k=1))._repr_html_()
    page = show(f"<meta charset=utf-8><body style='background: #111'><div>{frame}</div></body>")
    wait_for_paper(page.frames[1], 21)
    page.evaluate("document.body.style.background = 'oklch(0.98 0 0)'")
    wait_for_paper(page.frames[1], 255)
