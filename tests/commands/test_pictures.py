from numpy.testing import assert_allclose

from relpos.commands import pictures, train
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from tests.studies.planted import assert_heads_by_offset, image, line, panel, ticks


def test_each_layers_tables_stand_beside_what_they_do(rng):
    shapes = {"a_k": (5, 3), "position_term": (2, 5), "a_v": (5, 3), "row_weights": (2, 5)}
    layers = [{name: rng.random(shape) for name, shape in shapes.items()} for _ in range(2)]
    figure = pictures.positions(layers, Config())
    for number, layer in enumerate(layers):
        for name, letter, effect in [("a_k", "K", "position_term"), ("a_v", "V", "row_weights")]:
            table = figure.axes[4 * number + 2 * "KV".index(letter)]
            assert table.get_title().endswith(f"$a^{letter}$")
            beside = figure.axes[figure.axes.index(table) + 1]
            assert_allclose(image(table), layer[name])
            assert f"$a^{letter}$" in beside.get_title()
            assert_heads_by_offset(beside, layer[effect])


def test_the_heads_tables_stand_side_by_side(rng):
    layer = {"a_k": rng.random((3, 5, 4)), "position_term": rng.random((3, 5))}
    ax = pictures.positions([layer], Config(task="next")).axes[0]
    for head in range(3):
        assert_allclose(image(ax)[:, 4 * head : 4 * head + 4], layer["a_k"][head, :3])


def test_a_causal_model_shows_the_offsets_up_to_zero(rng):
    layer = {"a_k": rng.random((5, 3)), "position_term": rng.random((1, 5))}
    table, term, _ = pictures.positions([layer], Config(task="next")).axes
    assert_allclose(image(table), layer["a_k"][:3])
    drawn = {x: y for part in term.lines for x, y in part.get_xydata()}
    assert drawn == dict(zip([-2, -1, 0], layer["position_term"][0], strict=False))


def test_the_training_figure():
    accuracy = {"32": 0.6, "128": 0.5, "512": 0.3}
    losses, scores = train._training_figure([3.0, 1.0, 2.0], accuracy, 0.1).axes
    assert_allclose(line(losses, "each step"), [[1, 2, 3], [3, 1, 2]])
    assert {n: scores.patches[at].get_height() for n, at in ticks(scores.xaxis).items()} == accuracy
    assert scores.lines[0].get_ydata()[0] == 0.1


def test_each_head_has_its_own_map(rng):
    model = CharacterModel("abc$", Config(layers=2, heads=3, width=6), rng)
    figure = pictures.on_text(model, "ab$c")["attention.png"]
    for layer, cache in enumerate(model.attention("ab$c")):
        for head, weights in enumerate(cache.weights[0]):
            assert_allclose(image(panel(figure, f"layer {layer}, head {head}")), weights)
