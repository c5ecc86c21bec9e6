"""Each figure shows the numbers that it was given, in the places that its labels name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relpos.gallery.contents import FIGURES
from relpos.gallery.settings import label
from tests.studies.planted import (
    assert_heads_by_offset,
    by_seed,
    draw,
    image,
    line,
    panel,
    planted,
    ticks,
)


def test_edges():
    (ax,) = FIGURES["edges"].draw().axes
    rows = [text.get_text() for text in ax.texts if text.get_text().startswith("$a_")]
    assert rows == [f"$a_{{{r}}}$" for r in ("−2", "−2", "−1", "0", "+1", "+2", "+2", "+2")]


def test_index():
    offset = np.arange(7) - np.arange(7)[:, None]
    plain, lopsided, cached = map(image, FIGURES["index"].draw().axes)
    assert_allclose(plain, offset.clip(-2, 2))
    assert_allclose(lopsided, offset.clip(-3, 1))
    assert_allclose(cached, plain[5:])


def test_tables():
    results = planted("tables")
    panels = draw("tables", results).axes
    for number, layer in enumerate(results["runs"][0]["layers"]):
        a_k, term, a_v, weights = panels[4 * number : 4 * number + 4]
        assert (a_k.get_title(), a_v.get_title()) == tuple(f"layer {number}: $a^{x}$" for x in "KV")
        assert_allclose([image(a_k), image(a_v)], [layer["a_k"], layer["a_v"]])
        assert_heads_by_offset(term, layer["position_term"])
        assert_heads_by_offset(weights, layer["row_weights"])


def test_decomposition():
    run = (results := planted("tables"))["runs"][0]
    figure = draw("decomposition", results)
    content, position = (run[f"first_layer_{x}_scores"][0] for x in ("content", "position"))
    assert_allclose(image(panel(figure, "content")), content)
    assert_allclose(image(panel(figure, "position")), position)
    assert_allclose(image(panel(figure, "scores")), np.add(content, position))
    assert_allclose(image(panel(figure, "weights")), run["weights"][0][0])


def test_attention():
    figure = draw("attention", results := planted("tables"))
    for layer, head in np.ndindex(2, 4):
        drawn = image(panel(figure, f"layer {layer}, head {head}"))
        assert_allclose(drawn, results["runs"][0]["weights"][layer][head])


def test_step_size():
    (ax,) = draw("step-size", results := planted("step-size")).axes
    for name in ("forward difference", "central difference", "complex step"):
        errors = by_seed(results, "float64", "errors", name.split()[0])
        assert_allclose(line(ax, name), [results["runs"][0]["steps"], np.median(errors, axis=0)])


def test_scaling():
    time, memory = draw("scaling", results := planted("scaling")).axes
    for method, peaks in zip(results["settings"], memory.lines, strict=True):
        lengths, seconds, bytes_ = (
            by_seed(results, method, x) for x in ("lengths", "time", "bytes")
        )
        assert_allclose(line(time, method), [lengths[0], np.median(seconds, axis=0)])
        assert_allclose(peaks.get_ydata(), bytes_.mean(axis=0) / 1e6)


def test_length():
    figure, lengths = draw("length", results := planted("length")), 32 * 2 ** np.arange(6)
    lines = {x.get_label(): x.get_xydata().T for ax in figure.axes for x in ax.lines}
    for setting in results["settings"]:
        means = [by_seed(results, setting, "accuracy", str(n)).mean() for n in lengths]
        assert_allclose(lines[label(setting)], [lengths, means])


def test_schemes():
    figure = FIGURES["schemes"].draw(results := planted("length"), planted("step_cost"))
    for n in (32, 1024):
        (words,) = panel(figure, f"length {n:,}").child_axes
        means = [by_seed(results, s, "accuracy", str(n)).mean() for s in results["settings"]]
        drawn = [float(text.get_text().split()[0]) for text in words.get_yticklabels()]
        assert_allclose(drawn, means, atol=5e-4)


@pytest.mark.parametrize(
    ("name", "path"),
    [("ablation", ("accuracy", "32")), ("clipping", ("accuracy", "32")), ("translation", ["bleu"])],
)
def test_a_row_for_each_setting(name, path):
    ax = draw(name, results := planted(name)).axes[0]
    for setting in results["settings"]:
        dots = ax.collections[ticks(ax.yaxis)[label(setting)]]
        assert_allclose(dots.get_offsets()[:, 0], by_seed(results, setting, *path))


@pytest.mark.parametrize("role", ["subject", "object"])
def test_pointer(role):
    figure = draw("pointer", results := planted("pointer"))
    bars = [(x.get_center()[0], x.get_height()) for x in panel(figure, f"Where {role}s").patches]
    shares = by_seed(results, "shaw", role, "treebank_offsets")[0]
    assert_allclose(np.transpose(bars), [range(-8, 9), shares], atol=1e-12)
    term = by_seed(results, "shaw", role, "position_term").mean(axis=0)
    assert_allclose(
        panel(figure, f"The {role} query").lines[0].get_xydata().T, [range(-8, 9), term]
    )
    heights = [bar.get_height() for bar in panel(figure, f"finds the {role}").patches]
    means = [by_seed(results, s, role, "accuracy").mean() for s in results["settings"]]
    assert_allclose(heights, [*means, shares.max()])


def test_pointer_sentences():
    figure = draw("pointer-sentences", results := planted("pointer"))
    for number, ax in enumerate(figure.axes):
        bars = {bars.get_label(): bars for bars in ax.containers}
        for term in ("content", "position"):
            mean = by_seed(results, "shaw", "examples", number, term).mean(axis=0)
            assert_allclose(bars[f"{term} term"].datavalues, mean - mean.mean())


def test_translator():
    figure = draw("translator", results := planted("translation"))
    picture = results["runs"][0]["picture"]
    for side in ("encoder", "decoder"):
        a_k = panel(figure, f"{side} layer 0: $a^K$")
        assert_allclose(image(a_k), picture[side]["a_k"])
        term = figure.axes[figure.axes.index(a_k) + 1]
        assert_heads_by_offset(term, picture[side]["position_term"])
    assert_allclose(image(panel(figure, "cross")), np.mean(picture["weights"]["cross"], axis=0))


@pytest.mark.parametrize(("name", "tables"), [("piper", "KV"), ("w2v-bert", "K")])
def test_similarities(name, tables):
    figure = draw(name, results := planted("checkpoints"))
    for layer in by_seed(results, name, "layers")[0]:
        for table in tables:
            ax = panel(figure, f"layer {layer['number']}: $a^{table}$")
            assert_allclose(image(ax), layer[f"a_{table.lower()}"]["similarity"])
            assert ticks(ax.xaxis)["0"] == ticks(ax.yaxis)["0"] == layer["max_distance"][0]


def test_t5():
    figure = draw("t5", results := planted("checkpoints"))
    for side, layer in zip(
        ("encoder", "decoder"), by_seed(results, "t5", "layers")[0], strict=True
    ):
        ax = panel(figure, side)
        assert_allclose(image(ax), layer["near_weights"])
        assert (ticks(ax.xaxis)["−12"], ticks(ax.xaxis)["0"]) == (0, 12)
