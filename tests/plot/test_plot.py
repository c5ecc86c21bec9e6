import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import LogNorm, PowerNorm
from numpy.testing import assert_allclose

import relpos
from relpos import loops, plot, vectorised


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.fixture
def cache(rng):
    return relpos.forward(*rng.normal(size=(3, 2, 4, 3)), rng.normal(size=(3, 3)), causal=True)[1]


def test_query_start_names_cached_queries():
    ax = plot.attention(np.full((2, 4), 0.25), list("abcd"), query_start=2)
    assert (labels(ax.yaxis), labels(ax.xaxis)) == (list("cd"), list("abcd"))
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("query i", "key j")
    assert labels(plot.attention(np.ones((2, 4)), "abcd", query_start=-1).yaxis) == ["-1", "a"]


def test_tokens_are_drawn_literally():
    ax = plot.attention(np.eye(5), ["$\\bad{$", "a_b", " ", "\n", 7])
    ax.figure.canvas.draw()  # this would raise if the first were taken for mathematics
    assert labels(ax.xaxis) == ["$\\bad{$", "a_b", "␣", "\\n", "7"]


def test_a_masked_pair_does_not_look_like_a_zero():
    (image,) = plot.attention([[1, 0], [1, 0]], mask=[[1, 0], [1, 1]]).images
    colours = image.to_rgba(image.get_array())
    assert np.abs(colours[0, 1] - colours[1, 1]).max() > 0.2


def test_tables_have_signed_ticks_and_a_scale_centred_on_zero():
    ax = plot.table(np.arange(8).reshape(4, 2), max_distance=(2, 1))
    assert labels(ax.yaxis) == ["≤ −2", "−1", "0", "≥ +1"]
    assert ax.images[0].get_clim() == (-7, 7)
    assert labels(plot.table(np.ones((3, 2)), clipped=False).yaxis) == ["−1", "0", "+1"]


def test_similarity_is_the_cosine_and_a_zero_row_has_none():
    drawn = plot.table_similarity([[2, 0], [0, 0], [-1, 1]]).images[0].get_array()
    assert drawn[0, 2] == pytest.approx(-(0.5**0.5))
    assert drawn.mask[1].all()


def test_the_index_shows_rows_or_offsets():
    index = relpos.relative_index(1, 3, 1, query_start=1)
    assert [text.get_text() for text in plot.index_matrix(index).texts] == ["0", "1", "2"]
    assert [text.get_text() for text in plot.index_matrix(index, max_distance=1).texts] == [
        "−1",
        "0",
        "+1",
    ]


def test_by_offset_averages_diagonals_and_skips_masked_pairs():
    (line,) = plot.by_offset([[1, -np.inf, -np.inf], [4, 3, 5]]).lines
    assert_allclose(line.get_xydata(), [[-2, 4], [-1, 2], [0, 5], [1, np.nan]])


def test_compared_panels_share_a_scale(cache):
    for figure, count in [
        (plot.heads([cache.weights] * 3, "abcd"), 6),
        (plot.decomposition(cache, at=1), 3),
    ]:
        images = [image for ax in figure.axes for image in ax.images][:count]
        assert len(images) == count
        assert len({image.get_clim() for image in images}) == 1


SINK = np.array([[[0.999, 0.001], [1, 0]], [[0.9, 0.1], [0.9999, 0.0001]]])


@pytest.mark.parametrize(
    ("keywords", "limits"),
    [
        ({"vmax": 0.01}, (0, 0.01)),
        ({"vmax": None}, (0, 1)),
        ({"norm": "log"}, (0.0001, 1)),
        ({"norm": LogNorm()}, (0.0001, 1)),
        ({"norm": LogNorm(), "vmax": 0.5}, (0.0001, 0.5)),
        ({"norm": PowerNorm(0.2, 0, 2)}, (0, 2)),
    ],
)
def test_heads_share_the_scale_that_is_asked_for(keywords, limits):
    first, second = (ax.images[0] for ax in plot.heads(SINK, **keywords).axes[:2])
    assert first.get_clim() == second.get_clim() == limits
    first.figure.canvas.draw()
    zero, *_ = first.to_rgba(np.array([0.0]))
    assert zero[:3].min() > 0.9  # nearly white, and not the grey of a masked pair


def test_every_heat_map_takes_a_norm(cache):
    table, norm = np.eye(3), PowerNorm(0.5, -3, 3)
    for ax in [
        plot.table(table, norm=norm),
        plot.table_similarity(table, norm=norm),
        plot.index_matrix(table.astype(int), max_distance=1, norm=norm),
        plot.attention(table, norm=norm),
        plot.decomposition(cache, at=0, norm=norm).axes[3],
    ]:
        assert (ax.images[0].norm.gamma, ax.images[0].get_clim()) == (0.5, (-3, 3))


@pytest.mark.parametrize(
    "draw", [plot.table, plot.table_similarity, plot.index_matrix, plot.attention, plot.by_offset]
)
def test_axes_are_returned_keywords_passed_on_and_settings_left_alone(draw):
    before, ax = dict(plt.rcParams), plt.subplots()[1]
    assert draw(np.eye(3, dtype=int), ax=ax, alpha=0.5) is ax
    assert [*ax.images, *ax.lines][0].get_alpha() == 0.5
    assert dict(plt.rcParams) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cache: plot.attention(cache.weights), r"\(n_q, n_k\), got \(2, 4, 4\)"),
        (lambda cache: plot.attention(cache.weights[0], "abc"), "3 tokens for 4 keys"),
        (lambda cache: plot.attention(np.ones((3, 2)), query_start=0.5), "query_start"),
        (lambda cache: plot.heads(cache.weights, norm="nonsense"), "nonsense|scale"),
        (lambda cache: plot.attention(np.eye(2), mask=[True] * 3), "mask has shape"),
        (lambda cache: plot.heads(cache.weights[0]), "heads, n, n"),
        (lambda cache: plot.table(np.ones((4, 2))), "even number"),
        (lambda cache: plot.table(np.ones((0, 2))), "must have shape"),
        (lambda cache: plot.index_matrix([[5]], max_distance=1), "rows run from 0 to 2"),
        (lambda cache: plot.decomposition(cache), r"leading shape, \(2,\)"),
        (lambda cache: plot.decomposition(cache, at=(2,)), "must pick one head"),
        (
            lambda cache: plot.decomposition(
                relpos.forward(*np.ones((3, 2, 2)), method="blocked")[1]
            ),
            "blocked",
        ),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_opened(cache, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(cache)
    assert plt.get_fignums() == []


@pytest.mark.parametrize("draw", [plot.explore, plot.decomposition])
@pytest.mark.parametrize("module", [loops, vectorised])
def test_a_cache_from_another_forward_is_told_which_to_call(draw, module):
    _, cache = module.forward(*np.ones((5, 3, 2)))
    with pytest.raises(TypeError, match=f"of relpos.forward, got that of {module.__name__}.forw"):
        draw(cache)


@pytest.mark.parametrize(("start", "first"), [(None, -4), (0, -1), (7, -8)])
def test_by_offset_draws_each_head_where_its_queries_sit(rng, start, first):
    scores = rng.normal(size=(2, 2, 5))
    for head, line in zip(scores, plot.by_offset(scores, query_start=start).lines, strict=True):
        assert_allclose(line.get_xdata(), first + np.arange(6))
        assert_allclose(line.get_ydata(), [head.diagonal(d).mean() for d in range(-1, 5)])
