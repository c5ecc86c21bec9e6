"""Each figure shows the numbers that it was given, in the places that its labels name."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from relpos import plot
from relpos.studies import FIGURES
from relpos.studies.drawing import label
from tests.studies.planted import (
    assert_bars,
    assert_heads_by_offset,
    by_seed,
    draw,
    image,
    line,
    numbers,
    panel,
    planted,
    ticks,
)


def accuracies(results, length):
    return {s: by_seed(results, s, "accuracy", str(length)) for s in results["settings"]}


def assert_title(figure, expected, digits=2, names=()):
    """The title has these numbers, and these names for them, both in this order."""
    title = figure.get_suptitle()
    assert_allclose(numbers(title), expected, atol=0.5 * 10**-digits)
    assert sorted(names, key=title.index) == list(names)


def assert_tokens(ax, tokens):
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert [text.get_text().replace("␣", " ") for text in labels] == tokens


def assert_band(ax, name, x, seeds, middle=np.mean):
    """The line runs through the middle of the seeds, and its shading from lowest to highest."""
    assert_allclose(line(ax, name), [x, middle(seeds, axis=0)])
    shade = ax.collections[[line.get_label() for line in ax.lines].index(name)]
    corners = {tuple(corner) for corner in shade.get_paths()[0].vertices}
    assert corners == {*zip(x, seeds.min(0), strict=True), *zip(x, seeds.max(0), strict=True)}


def test_a_label_names_its_own_setting():
    """The tests below find a setting's row or line by its label."""
    words = {"key-only": "a^K", "value-only": "a^V", "none": "no pos", "sinusoidal": "sinusoids"}
    words["shaw+sinusoidal"] = "Shaw + sinusoids"
    for setting in [*planted("length")["settings"], *planted("clipping")["settings"]]:
        parts = [words[setting]] if setting in words else re.findall(r"[a-z]{2,}|\d+", setting)
        assert all(part.lower() in label(setting).lower() for part in parts)


@pytest.mark.parametrize(("name", "box"), [("graph", "(2k + 1, $d_k$)"), ("layer", "(2k + 1, d)")])
def test_the_courses_diagrams(name, box):
    assert f"a_k\n{box}" in [text.get_text() for text in FIGURES[name].draw().axes[0].texts]


def test_edges():
    (ax,) = FIGURES["edges"].draw().axes
    rows = [text.get_text() for text in ax.texts if text.get_text().startswith("$a_")]
    assert rows == [f"$a_{{{r}}}$" for r in ("−2", "−2", "−1", "0", "+1", "+2", "+2", "+2")]
    offsets = {t.get_position()[0]: numbers(t.get_text()) for t in ax.texts if "=" in t.get_text()}
    assert offsets == {j: [j - 3] for j in range(8) if j != 3}


def test_index():
    figure, offset = FIGURES["index"].draw(), np.arange(6) - np.arange(6)[:, None]
    assert_allclose(image(panel(figure, "k = 2")), offset.clip(-2, 2))
    assert_allclose(image(panel(figure, "3 to the left, 1 to the right")), offset.clip(-3, 1))


def test_tables():
    layer = (results := planted("tables"))["runs"][0]["layers"][0]
    layer["position_term"][1][8 - 5] += 8
    layer["position_term"][2][8 + 2] += 9
    figure = draw("tables", results)
    assert_title(figure, [-5, 2])
    for name, ax in {
        "a_k": panel(figure, "table $a^K$"),
        "a_v": panel(figure, "table $a^V$"),
    }.items():
        assert_allclose(image(ax), layer[name])
        assert ticks(ax.yaxis)["≤ −8"] == 0
    assert_heads_by_offset(panel(figure, "$a^K$ adds"), layer["position_term"])
    assert_heads_by_offset(panel(figure, "$a^V$ row"), layer["row_weights"])


def test_decomposition():
    run = (results := planted("tables"))["runs"][0]
    figure = draw("decomposition", results)
    content, position = (run[f"first_layer_{x}_scores"][0] for x in ("content", "position"))
    assert_allclose(image(panel(figure, "content")), content)
    assert_allclose(image(panel(figure, "position")), position)
    assert_allclose(image(panel(figure, "scores")), np.add(content, position))
    assert_allclose(image(panel(figure, "weights")), run["weights"][0][0])
    for name in ("content", "position", "scores", "weights"):
        assert_tokens(panel(figure, name), run["tokens"])
    assert (
        len({panel(figure, x).images[0].get_clim() for x in ("content", "position", "scores")}) == 1
    )


def test_attention():
    run = (results := planted("tables"))["runs"][0]
    run["weights"] = weights = np.multiply(run["weights"], 1 + 9 * np.eye(19, k=-1))
    figure = draw("attention", results)
    for layer in (0, 1):
        ax = panel(figure, f"layer {layer}")
        assert_allclose(image(ax), weights[layer].mean(axis=0))
        assert_tokens(ax, run["tokens"])
        assert [(x.get_xy1(), x.get_slope()) for x in ax.lines] == [((-1, 0), 1), ((1, 0), 1)]
    beside = sum(np.trace(weights, offset, 2, 3).sum() for offset in (-1, 1))
    assert_title(figure, [100 * beside / weights.sum()], 0)


def test_the_explorer_gets_each_layer_in_order(monkeypatch):
    monkeypatch.setattr(plot, "explore", lambda caches, tokens, caption: (caches, tokens))
    caches, tokens = draw("explore", results := planted("tables"))
    assert tokens == results["runs"][0]["tokens"]
    for cache, inputs in zip(caches, results["runs"][0]["inputs"], strict=True):
        for name, array in inputs.items():
            assert_allclose(getattr(cache.inputs, name), array)


def test_step_size():
    (ax,) = draw("step-size", results := planted("step-size")).axes
    for name in ("forward difference", "central difference", "complex step"):
        errors = by_seed(results, "float64", "errors", name.split()[0])
        assert_band(ax, name, results["runs"][0]["steps"], errors, np.median)


def test_scaling():
    results = planted("scaling")
    for run in results["runs"]:
        run["bytes"] = np.multiply(run["time"][::-1], 1e9)
    memory, time = (figure := draw("scaling", results)).axes
    assert "MB" in memory.get_ylabel()
    for method in results["settings"]:
        lengths, seconds, peaks = (
            by_seed(results, method, x) for x in ("lengths", "time", "bytes")
        )
        assert_band(time, method, lengths[0], seconds, np.median)
        assert_band(memory, method, lengths[0], peaks / 1e6, np.median)
    assert_title(
        figure,
        [4096, line(memory, "blocked")[1, 7], line(memory, "vectorised")[1, 7]],
        0,
        ["blocked", "vectorised"],
    )


def test_length():
    figure, lengths = draw("length", results := planted("length")), 32 * 2 ** np.arange(6)
    (ax,) = figure.axes
    for setting in results["settings"].keys() - {
        "key-only",
        "value-only",
        "shaw+sinusoidal",
        "none",
    }:
        seeds = np.transpose([accuracies(results, n)[setting] for n in lengths])
        assert_band(ax, label(setting), lengths, seeds)
    assert ax.lines[-1].get_ydata()[0] == results["runs"][0]["baseline"]
    assert ticks(ax.xaxis) == {f"{n:,}": n for n in lengths}


def test_schemes():
    results, best = planted("length"), {"rope": 1.5, "none": 1.53, "t5": 1.49, "alibi": 1.47}
    for run in results["runs"]:
        run["accuracy"]["32"] = best.get(run["setting"], run["accuracy"]["32"])
    figure = draw("schemes", results)
    rows = ticks(figure.axes[0].yaxis)
    for ax in figure.axes:
        assert_bars(ax, accuracies(results, *map(int, numbers(ax.get_xlabel()))), rows)
    assert list(rows)[:3] == [label(s) for s in ("none", "rope", "t5")]


def test_step_cost():
    time, size = (figure := draw("step-cost", results := planted("step_cost"))).axes
    assert ("time" in time.get_xlabel(), "parameters" in size.get_xlabel()) == (True, True)
    for ax, name in [(time, "step_ratio"), (size, "parameters")]:
        expected = {s: by_seed(results, "all", name, s) for s in results["runs"][0][name]}
        assert_bars(ax, expected, ticks(time.yaxis))
    assert_title(figure, [by_seed(results, "all", "step_ratio", "shaw").mean()])


def test_clipping():
    figure = draw("clipping", results := planted("clipping"))
    assert_bars(figure.axes[0], seeds := accuracies(results, 32))
    wide = [seeds[f"k={k}"].mean() for k in (2, 4, 8, 16)]
    plain, zero, longer = (seeds[f"k=1{x}"].mean() for x in ("", ", zero beyond", ", 3x steps"))
    assert_title(
        figure, [2, min(wide), max(wide), 1, plain, zero, 1, longer, 3], names=["zero", "steps"]
    )


@pytest.mark.parametrize(
    ("name", "path", "margin"),
    [("ablation", ("accuracy", "32"), 0.02), ("translation", ["bleu"], 1)],
)
def test_scores_and_their_differences_from_shaw(name, path, margin):
    left, right = (figure := draw(name, results := planted(name))).axes
    seeds = {s: by_seed(results, s, *path) for s in results["settings"]}
    assert_bars(left, seeds)
    assert right.patches[0].get_bbox().intervalx == pytest.approx([-margin, margin])

    shaw = seeds.pop("shaw")
    for setting, interval, dot in zip(seeds, right.collections, right.lines[1:], strict=True):
        y = ticks(left.yaxis)[label(setting)]
        ends = stats.ttest_ind(seeds[setting], shaw, equal_var=False).confidence_interval()
        assert_allclose(interval.get_segments()[0].T, [ends, [y, y]], atol=1e-4)
        assert_allclose(dot.get_xydata(), [[seeds[setting].mean() - shaw.mean(), y]])
    if name == "ablation":
        changes = [seeds[s].mean() - shaw.mean() for s in ("key-only", "value-only")]
        assert_title(figure, changes, 3, ["$a^K$ only", "$a^V$ only"])


def test_pointer():
    results, offsets = planted("pointer"), range(-8, 9)
    results["runs"][1]["subject"]["position_term"][8 + 3] += 9
    results["runs"][2]["object"]["position_term"][8 - 6] += 9
    figure = draw("pointer", results)
    assert_title(figure, [3, -6], names=["subject", "object"])
    for role in ("subject", "object"):
        bars = [(x.get_center()[0], x.get_height()) for x in panel(figure, f"where {role}").patches]
        shares = by_seed(results, "shaw", role, "treebank_offsets")[0]
        assert_allclose(np.transpose(bars), [offsets, shares], atol=1e-12)
        ax = panel(figure, f"{role} query")
        assert_band(
            ax, ax.lines[0].get_label(), offsets, by_seed(results, "shaw", role, "position_term")
        )
        assert ticks(ax.xaxis)["≤ −8"] == -8


def test_pointer_sentences():
    results = planted("pointer")
    for number, example in enumerate(results["runs"][1]["examples"]):
        example["position"][1] = example["weights"][4 if number == 2 else 1] = 9
    figure = draw("pointer-sentences", results)
    assert_title(figure, [1, 4])
    for number, ax in enumerate(figure.axes):
        example, chosen = results["runs"][0]["examples"][number], 4 if number == 2 else 1
        words, labels = example["words"], ax.get_xticklabels()
        assert [text.get_text() for text in labels] == words
        assert [x.get_fontweight() for x in labels].index("bold") == example["verb"]
        assert re.findall("“(.*?)”", ax.get_title()) == [
            words[i] for i in (example["verb"], 1, chosen)
        ]
        assert example["role"] in ax.get_title()
        assert ax.patches[-1].get_center()[0] == chosen
        bars = {bars.get_label(): bars for bars in ax.containers}
        for term in ("content", "position"):
            mean = by_seed(results, "shaw", "examples", number, term).mean(axis=0)
            assert_allclose(bars[f"{term} term"].datavalues, mean - mean.mean())


def test_translator():
    picture = (results := planted("translation"))["runs"][0]["picture"]
    encoder, decoder = (picture[side]["position_term"] for side in ("encoder", "decoder"))
    for head in (*encoder, *decoder):
        head[16] = 5
    encoder[1][16 + 2], decoder[2][16 - 3], decoder[0][16 + 9] = 9, 9, 99  # the last is masked
    figure = draw("translator", results)
    assert_title(figure, [3])
    assert_heads_by_offset(panel(figure, "encoder"), encoder)
    assert_heads_by_offset(panel(figure, "decoder"), np.where(np.arange(33) > 16, np.nan, decoder))


def test_piper():
    layers = by_seed(results := planted("checkpoints"), "piper", "layers")[0]
    for table, value in [(layers[3]["a_v"], 0.97), (layers[1]["a_k"], -0.4)]:
        table["similarity"] = np.where(np.eye(9)[::-1], value, table["similarity"])
        table["similarity"][4, 4] = 1
    alike, unlike, _ = (figure := draw("piper", results)).axes
    assert (alike.get_title(), unlike.get_title()) == ("layer 3: $a^V$", "layer 1: $a^K$")
    assert_allclose(image(alike), layers[3]["a_v"]["similarity"])
    assert_allclose(image(unlike), layers[1]["a_k"]["similarity"])
    assert numbers(figure.get_supxlabel()) == [0.97, -0.4]
    squares = {tuple(square.get_center()) for square in alike.patches}
    assert squares == {(j, 8 - j) for j in range(9) if j != 4}


def test_w2v_bert():
    first, *_, last = by_seed(results := planted("checkpoints"), "w2v-bert", "layers")[0]
    for layer, value in [(first, 0.2), (last, 0.4)]:
        layer["a_k"]["similarity"] = np.array(layer["a_k"]["similarity"])
        layer["a_k"]["similarity"][:33, :33] = np.where(np.eye(33), 1, value)
    figure = draw("w2v-bert", results)
    assert numbers(figure.get_supxlabel())[0] == 0.3
    for layer in (first, last):
        ax = panel(figure, f"layer {layer['number']}: $a^K$")
        assert_allclose(image(ax), layer["a_k"]["similarity"])
        assert (ticks(ax.xaxis)["≤ −64"], ticks(ax.xaxis)["0"]) == (0, 64)
        assert ax.patches[0].get_bbox().bounds == (-0.5, -0.5, 33, 33)


def test_t5():
    encoder = by_seed(results := planted("checkpoints"), "t5", "layers")[0][0]
    weights = encoder["near_weights"] = np.divide(encoder["near_weights"], 100)
    weights[0, 11] = weights[1, 13] = weights[2, 24] = weights[3, 12] = 0.9  # 12 is on no side
    ax, _ = (figure := draw("t5", results)).axes
    assert_allclose(image(ax), weights)
    assert [ticks(ax.xaxis)[offset] for offset in ("−12", "0", "+12")] == [0, 12, 24]
    assert_title(figure, [3, 8, 80])
    for name, head in ticks(ax.yaxis).items():
        sides = [100 * weights[head, :12].sum(), 100 * weights[head, 13:].sum()]
        assert_allclose(numbers(name), [head, *sides], atol=0.5)
