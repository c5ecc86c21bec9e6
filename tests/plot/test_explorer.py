"""What can be checked of the explorer without a browser."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

import relpos
from relpos import plot
from relpos.plot import style
from relpos.plot.explorer import contents
from relpos.studies.study import load_results
from relpos.studies.tables import explorer as recorded


def cache(*leading, n_q=5, n_k=5, d=4, rows=3, **options):
    rng = np.random.default_rng([n_q, n_k, d, options.pop("seed", 0)])
    arrays = [rng.standard_normal((*leading, n, d)) for n in (n_q, n_k, n_k)]
    tables = rng.standard_normal((2, rows, d)) if rows else []
    return relpos.forward(*arrays, *tables, **options)[1]


def data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.html)[1])


def test_two_layers_of_four_heads_on_64_tokens_stay_under_2_mb(rng):
    options = {"n_q": 64, "n_k": 64, "d": 64, "rows": 127}
    layers = [cache(4, **options, seed=s, bias=rng.standard_normal((4, 64, 64))) for s in (0, 1)]
    assert len(plot.explore(layers).html.encode()) < 2_000_000


def test_the_page_refers_to_nothing_outside_itself():
    html = plot.explore(cache()).html.replace("http://www.w3.org/2000/svg", "")  # a name only
    assert not re.search(r"https?:|\b(src|href)=|url\(|\bimport\b|fetch\(", html)


def test_saving_writes_the_same_bytes_every_time(tmp_path):
    for name in ("a.html", "b.html"):
        plot.explore(cache(), "猫が座った").save(str(tmp_path / name))
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert (tmp_path / "a.html").read_text("utf-8") == plot.explore(cache(), "猫が座った").html


def test_saving_names_what_is_wrong_with_a_path(tmp_path):
    page = plot.explore(cache())
    with pytest.raises(IsADirectoryError, match="a folder has that name"):
        page.save(tmp_path)
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        page.save(tmp_path / "missing" / "explore.html")


def test_a_terminal_is_told_how_to_see_it():
    assert re.fullmatch(r"<explorer of \d+ kB: .*save.*>", repr(plot.explore(cache())))


@pytest.mark.parametrize(
    ("options", "query_tokens", "expected"),
    [
        ({"n_q": 2}, None, ["d", "e"]),
        ({"n_q": 2, "rows": 0, "causal": True}, None, ["d", "e"]),
        ({"n_q": 2, "query_start": 1}, None, ["b", "c"]),
        ({"n_q": 2, "query_start": 4}, None, ["e", "5"]),
        ({"n_q": 2}, ["x", "y"], ["x", "y"]),
        ({"n_q": 2, "rows": 0}, None, ["0", "1"]),
        ({"n_q": 2, "relations": np.zeros((2, 5), int)}, None, ["0", "1"]),
        ({"n_q": 6, "rows": 0}, None, list("012345")),
    ],
)
def test_the_names_of_the_queries(options, query_tokens, expected):
    page = plot.explore(cache(**options), "abcde", query_tokens=query_tokens)
    assert data(page)["queries"] == [expected]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (None, [["0", "1"], ["0", "1"]]),
        (iter("ab"), [["a", "b"], ["a", "b"]]),
        ([["a", "b"], ["c", "d"]], [["a", "b"], ["c", "d"]]),
        (np.array([[7, 8], [9, 10]]), [["7", "8"], ["9", "10"]]),
    ],
)
def test_the_names_of_the_keys_in_a_batch(tokens, expected):
    assert data(plot.explore(cache(2, 3, n_q=2, n_k=2), tokens))["keys"] == expected


@pytest.mark.parametrize(
    ("caches", "tokens", "error", "message"),
    [
        ([], None, ValueError, "caches is empty"),
        (np.eye(3), None, TypeError, "For weights alone, use plot.heads"),
        ((np.eye(3), cache()), None, TypeError, "the second result of relpos.forward"),
        (cache(method="blocked"), None, TypeError, 'method="vectorised"'),
        ([cache(), cache(n_q=2)], None, ValueError, r"\(5, 5\) from position 0, \(2, 5\)"),
        (cache(n_q=0), None, ValueError, "no pairs"),
        (cache(n_q=1, n_k=257), None, ValueError, "at most 256 tokens, got 257"),
        ([cache(n_q=256, n_k=256)] * 30, None, ValueError, "stops at 40 MB; give it fewer layers"),
        (cache(), ["a"], ValueError, "got 1 tokens for 5 keys"),
        (cache(), "one two three four five", ValueError, "a character at a time"),
        (cache(3, 1), [list("abcde")] * 2, ValueError, "2 lists of names for 3 sequence"),
        (cache(), 5, TypeError, "tokens must be a list of names"),
    ],
)
def test_refusals(caches, tokens, error, message):
    with pytest.raises(error, match=message):
        plot.explore(caches, tokens)


@pytest.mark.parametrize("rows", [0, 17, 79])
def test_no_page_has_more_numbers_than_the_limit_allows(rng, monkeypatch, rows):
    given = cache(4, n_q=40, n_k=40, rows=rows, bias=rng.standard_normal((4, 40, 40)))
    monkeypatch.setattr(contents, "MOST_BYTES", sum(map(len, data(plot.explore(given))["arrays"])))
    with pytest.raises(ValueError, match="the page could take"):
        plot.explore(given)


def test_the_gallery_repeats_the_attention_of_the_recorded_run():
    run = next(run for run in load_results("tables")["runs"] if run["seed"] == 0)
    weights = [relpos.forward(**inputs)[1].weights for inputs in run["inputs"]]
    np.testing.assert_allclose(weights, run["weights"], atol=0.003)  # both were rounded


def test_results_of_the_first_release_still_give_a_page():
    old = {"runs": [{"seed": 0, "tokens": ["a"], "weights": [[[[1.0]]]]}]}
    with pytest.warns(UserWarning, match="shows the run that comes with relpos"):
        assert recorded(old) == recorded(load_results("tables"))


def test_the_explorer_needs_no_matplotlib():
    script = """
import sys
sys.modules["matplotlib"] = None
from relpos import nn
from relpos.nn.exploring import explore_model
explore_model(nn.train(task="three-back", steps=1, progress=False))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_its_colours_are_those_of_the_figures():
    html = plot.explore(cache()).html
    for name, colour in {"content": style.CONTENT, "a-k": style.A_K, "a-v": style.A_V}.items():
        assert f"--{name}-hue: {colour};" in html
