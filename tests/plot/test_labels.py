"""A wrong label is worse than a refusal."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib import font_manager
from numpy.testing import assert_array_equal

import relpos
from relpos import plot
from relpos.plot.names import token_names

SOURCE = ["der", "Hund", "schläft", "sehr", "tief"]


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def panels(figure):
    return [ax for ax in figure.axes if ax.images]


def titles(figure):
    return [ax.get_title() for ax in panels(figure)]


@pytest.fixture
def attentions(rng):
    """As transformers returns them for one sentence: three layers of two heads."""
    return tuple(rng.random((3, 1, 2, 4, 4)))


def test_a_tuple_of_layers_is_drawn_in_order(attentions):
    figure = plot.heads(attentions, "abcd")
    assert titles(figure) == [f"layer {layer}, head {h}" for layer in range(3) for h in range(2)]
    drawn = [ax.images[0].get_array() for ax in panels(figure)]
    assert_array_equal(drawn, np.reshape(attentions, (6, 4, 4)))


def test_chosen_layers_and_heads_keep_their_numbers(attentions):
    figure = plot.heads(attentions, layers=[-1, 1], heads=1)
    assert titles(figure) == ["layer 2, head 1", "layer 1, head 1"]
    assert_array_equal(panels(figure)[0].images[0].get_array(), attentions[2][0, 1])


def test_what_cannot_be_known_is_not_in_a_title(attentions):
    assert titles(plot.heads(attentions[2])) == ["head 0", "head 1"]
    assert titles(plot.heads(attentions[2:])) == ["head 0", "head 1"]
    means = [layer.mean(axis=1) for layer in attentions]  # as nn.MultiheadAttention returns
    assert titles(plot.heads(means)) == ["layer 0", "layer 1", "layer 2"]


@pytest.mark.parametrize("n_q", [3, 5, 7])
def test_query_tokens_name_the_rows(rng, n_q):
    target, weights = [f"t{i}" for i in range(n_q)], rng.random((n_q, 5))
    cache = relpos.forward(rng.random((n_q, 2)), *rng.random((2, 5, 2)))[1]
    for ax in [
        plot.attention(weights, SOURCE, query_tokens=target),
        *panels(plot.heads([weights], SOURCE, query_tokens=target)),
        *panels(plot.decomposition(cache, SOURCE, query_tokens=target)),
    ]:
        assert (labels(ax.yaxis), labels(ax.xaxis)) == (target, SOURCE)


@pytest.mark.parametrize("n_q", [3, 6])
def test_a_target_is_never_named_with_the_source(rng, n_q):
    cache = relpos.forward(rng.random((n_q, 2)), *rng.random((2, 5, 2)))[1]
    for ax in [
        plot.attention(cache.weights, SOURCE),
        plot.heads([cache.weights], SOURCE).axes[0],
        plot.decomposition(cache, SOURCE).axes[0],
    ]:
        assert labels(ax.yaxis) == list("012345")[:n_q]


@pytest.mark.parametrize("options", [{"causal": True}, {"a_k": np.ones((3, 2))}])
def test_a_call_that_used_offsets_shows_where_its_queries_sit(rng, options):
    cache = relpos.forward(rng.random((2, 2)), *rng.random((2, 5, 2)), **options)[1]
    assert labels(plot.decomposition(cache, SOURCE).axes[0].yaxis) == SOURCE[3:]


@pytest.mark.parametrize(("start", "rows"), [(None, "01"), (0, "ab"), (2, "cd")])
def test_cached_queries_with_a_bias_and_no_tables(rng, start, rows):
    arrays = rng.random((2, 3)), *rng.random((2, 5, 3))
    cache = relpos.forward(*arrays, bias=rng.random((2, 5)), query_start=start)[1]
    assert labels(plot.heads([cache.weights], "abcde", query_start=start).axes[0].yaxis) == [*rows]
    assert labels(plot.decomposition(cache, "abcde").axes[0].yaxis) == [*rows]


def test_too_many_queries_to_name_are_numbered_by_their_positions():
    ax = plot.attention(np.ones((70, 100)), ["word"] * 100, query_start=30)
    assert [int(text) for text in labels(ax.yaxis)] == [row + 30 for row in ax.get_yticks()]


def test_token_ids_in_a_batch_of_one():
    assert labels(plot.attention(np.eye(2), np.array([[101, 102]])).xaxis) == ["101", "102"]


class Tensor:
    """As TensorFlow's: it becomes an array, and has no `tolist`."""

    def __init__(self, values):
        self.values = np.array(values, dtype=object)

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ([b"caf\xc3\xa9", b"\xff"], ["café", r"\xff"]),
        (np.array([b"caf\xc3\xa9", b"a b"]), ["café", "a␣b"]),
        (Tensor([[b"caf\xc3\xa9", b"au"]]), ["café", "au"]),
        ([Tensor(b"caf\xc3\xa9"), np.array(7)], ["café", "7"]),
        ("né".encode(), ["n", "é"]),
        ([(0, 0), (0, 1)], ["(0,␣0)", "(0,␣1)"]),
        ([("a", "b")], ["a", "b"]),
        (["\u202e", "\ud800"], [r"\u202e", r"\ud800"]),
    ],
)
def test_tokens_in_any_form_are_read_as_their_text(tokens, expected):
    assert token_names("tokens", tokens, 2) == [expected]


@pytest.mark.parametrize(
    "draw",
    [
        lambda cache, tokens: plot.attention(cache.weights[0], tokens).figure,
        lambda cache, tokens: plot.heads(cache.weights, tokens),
        lambda cache, tokens: plot.decomposition(cache, tokens, at=0),
    ],
    ids=["attention", "heads", "decomposition"],
)
def test_long_tokens_stay_distinct_and_leave_room_for_the_map(rng, draw):
    tokens = [f"{'antidisestablishment' * 2}{i}" for i in range(4)]
    figure = draw(relpos.forward(*rng.random((3, 2, 4, 3)))[1], tokens)
    figure.draw_without_rendering()
    assert len(set(labels(figure.axes[0].yaxis))) == 4
    assert min(figure.axes[0].bbox.size) > 2 * figure.dpi
    assert figure.get_tightbbox().min.min() >= 0  # nothing is cut off


@pytest.fixture
def own_fonts_only(monkeypatch):
    """A machine with only the fonts that come with matplotlib."""
    fonts = [f for f in font_manager.fontManager.ttflist if "mpl-data" in f.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", fonts)


def test_another_font_supplies_what_the_usual_one_lacks(own_fonts_only):
    tokens = ["a", "\N{SCRIPT SMALL G}"]  # in STIX, and not in DejaVu Sans
    with warnings.catch_warnings(action="error"):
        ax = plot.attention(np.eye(2), tokens)
        ax.figure.canvas.draw()
    assert labels(ax.xaxis) == tokens
    assert len(ax.get_xticklabels()[1].get_fontfamily()) == 2


def test_chinese_is_drawn_in_an_installed_font():
    if not any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        pytest.skip("needs a CJK font")
    with warnings.catch_warnings(action="error"):
        ax = plot.attention(np.eye(2), ["猫", "坐在"])
        ax.figure.canvas.draw()
    assert labels(ax.yaxis) == ["猫", "坐在"]


def test_without_a_font_there_is_one_warning_with_the_remedy(own_fonts_only):
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure = plot.heads(np.ones((2, 2, 2)), ["猫", "坐"])
        figure.canvas.draw()
    (warning,) = caught
    assert "install a font" in str(warning.message)
    assert labels(figure.axes[0].yaxis) == [r"\u732b", r"\u5750"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.heads(tuple(np.ones((3, 2, 2, 4, 4)))), "a batch of 2 in each layer"),
        (lambda: plot.heads(None), 'attn_implementation="eager"'),
        (lambda: plot.heads(()), 'attn_implementation="eager"'),
        (lambda: plot.heads([np.ones((2, 4, 4)), np.ones((1, 4, 4))]), "rectangular"),
        (lambda: plot.heads(np.ones((2, 4, 4)), heads=[2]), "heads must be among 0 to 1"),
        (lambda: plot.heads(np.ones((2, 4, 4)), layers=[]), "layers must be among"),
        (lambda: plot.heads(np.ones((2, 4, 4)), heads=[0.5]), "heads must be an integer"),
        (lambda: plot.attention(np.ones((3, 5)), query_tokens=SOURCE), "5 tokens for 3 queries"),
        (lambda: plot.attention(np.eye(2), "the cat"), "a character at a time"),
        (lambda: plot.attention(np.eye(2), {"the", "cat"}), "a list of names, got set"),
        (lambda: plot.attention(np.eye(2), {"input_ids": 0, "mask": 1}), "names, got dict"),
        (lambda: plot.heads([relpos.forward(*np.ones((3, 2, 2)))[1]]), "pass its .weights"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
    assert plt.get_fignums() == []


def test_no_two_of_many_heads_look_alike(rng):
    lines = plot.by_offset(rng.random((16, 3, 3))).lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 16
    assert plot.by_offset(rng.random((2, 3, 3)), ls=":").lines[0].get_linestyle() == ":"
