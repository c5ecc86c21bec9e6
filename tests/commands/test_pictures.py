import numpy as np
from numpy.testing import assert_allclose

from relpos.commands import pictures
from tests.studies.planted import assert_heads_by_offset, image, panel


def test_each_layers_tables_stand_beside_what_they_do(rng):
    shapes = {"a_k": (5, 3), "position_term": (2, 5), "a_v": (5, 3), "row_weights": (2, 5)}
    layers = [{name: rng.random(shape) for name, shape in shapes.items()} for _ in range(2)]
    figure = pictures.positions(layers, "")
    for number, layer in enumerate(layers):
        for name, letter, effect in [("a_k", "K", "position_term"), ("a_v", "V", "row_weights")]:
            table = panel(figure, f"layer {number}: $a^{letter}$")
            beside = figure.axes[figure.axes.index(table) + 1]
            assert_allclose(image(table), layer[name])
            assert f"$a^{letter}$" in beside.get_title()
            assert_heads_by_offset(beside, layer[effect])


def test_each_head_has_its_own_map(rng):
    weights = rng.random((2, 2, 3, 3))
    figure = pictures.attention(weights, list("abc"))
    for layer, head in np.ndindex(2, 2):
        assert_allclose(image(panel(figure, f"layer {layer}, head {head}")), weights[layer, head])
