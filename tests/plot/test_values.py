"""Masks, signs and sizes: what is drawn is what the numbers say."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import relpos
from relpos import plot

FUTURE = ~np.tri(4, dtype=bool)


def images(figure):
    return [image for ax in figure.axes for image in ax.images]


def grey(image):
    return np.ma.getmaskarray(image.get_array())


def test_heads_gives_scores_a_diverging_scale_and_does_not_call_them_weights():
    figure = plot.heads([[[1, 2]], [[-3, 0]]])
    assert [image.get_clim() for image in images(figure)] == [(-3, 3)] * 2
    assert figure.axes[-1].get_ylabel() == "score"
    assert plot.heads([[[0.5, 0.5]]]).axes[-1].get_ylabel() == "weight"


def test_an_additive_mask_is_grey_and_leaves_the_scale_alone(rng):
    low = np.zeros((4, 4))
    low[FUTURE] = [-1e4, -1e9, np.finfo(np.float32).min, -np.inf, -1e4, -1e9]
    cache = relpos.forward(*rng.normal(size=(3, 4, 3)), bias=low)[1]
    *_, scores, weights = images(plot.decomposition(cache))
    (alone,), (in_grid,) = plot.attention(cache.scores).images, images(plot.heads([cache.scores]))
    for image in (scores, weights, alone, in_grid):
        assert_array_equal(grey(image), FUTURE)
        assert image.get_clim()[1] <= max(1, np.abs(cache.content_scores).max())
    assert np.isnan(plot.by_offset(cache.scores).lines[0].get_ydata()[4:]).all()


def test_large_numbers_are_not_taken_for_a_mask():
    assert not grey(plot.attention([[-2e5, 1e5], [3e4, -1e4]]).images[0]).any()


def test_weights_that_survive_a_finite_mask_are_shown(rng):
    cache = relpos.forward(*rng.normal(size=(3, 2, 3)), bias=[[0, 0], [-1e9, -1e9]])[1]
    assert not grey(images(plot.decomposition(cache))[3]).any()


def test_masked_arrays_are_grey_in_every_picture():
    masked = np.ma.array(np.where(FUTURE, 99, 1), mask=FUTURE)
    for image in [
        *plot.attention(masked).images,
        *plot.table(masked, max_distance=(2, 1)).images,
        *plot.index_matrix(masked, max_distance=1).images,
        *images(plot.heads([masked, masked])),
    ]:
        assert_array_equal(grey(image), FUTURE)
        assert image.get_clim()[1] < 2
    assert_allclose(plot.by_offset(masked).lines[0].get_ydata(), [1] * 4 + [np.nan] * 3)


@pytest.mark.parametrize(
    ("scale", "texts"),
    [
        (1, ["1.20", "−3.40", "0.00"]),
        (1e-3, ["0.0012", "−0.0034", "0.0000"]),
        (1e-8, ["1.2e−8", "−3.4e−8", "0"]),
        (1e3, ["1200", "−3400", "0"]),
        (1e10, ["1.2e10", "−3.4e10", "0"]),
    ],
)
def test_numbers_of_any_size_can_be_read(scale, texts):
    ax = plot.table(scale * np.array([[1.2], [-3.4], [-0.0]]))
    assert [text.get_text() for text in ax.texts] == texts


def test_no_key_is_lost_in_a_map_with_more_keys_than_pixels():
    for key in range(300, 304):
        ax = plt.subplots(figsize=(2, 2))[1]
        plot.attention(np.tile(np.arange(600) == key, (600, 1)), ax=ax, colorbar=False)
        pixels = ax.images[0].make_image(ax.figure.canvas.get_renderer())[0]
        assert np.ptp(pixels[50, 5:-5, 0]) > 10


def test_a_batch_of_one_is_dropped():
    ax = plot.attention(np.ones((1, 1, 2, 2)), mask=np.array([1, 0]).reshape(1, 1, 1, 2))
    assert grey(ax.images[0]).tolist() == [[False, True]] * 2
    assert len(plot.by_offset(np.ones((1, 3, 2, 2))).lines) == 3
    assert plot.table(np.ones((1, 9, 4))).images[0].get_size() == (9, 4)


def test_a_large_grid_labels_only_its_edges_has_room_for_that_and_writes_no_numbers():
    figure = plot.heads(np.ones((5, 5, 2, 2)), ["antidisestablishmentarianism", "A WORD"])
    assert [ax.yaxis.get_visible() for ax in figure.axes[:25]] == ([True] + [False] * 4) * 5
    assert [ax.xaxis.get_visible() for ax in figure.axes[:25]] == [False] * 20 + [True] * 5
    assert not any(ax.texts for ax in figure.axes)
    drawn = figure.get_tightbbox()
    assert drawn.min.min() >= 0
    assert (drawn.max <= figure.get_size_inches()).all()


@pytest.mark.parametrize("shape", [(3, 7, 5), (3, 2, 9), (2, 2, 9, 2), (1, 4, 4)])
def test_a_grid_of_any_shape_keeps_its_titles_in_the_figure(shape):
    figure = plot.heads(np.ones(shape))
    drawn = figure.get_tightbbox()
    assert drawn.min.min() >= 0
    assert (drawn.max <= figure.get_size_inches()).all()
