"""What do learned tables look like, and what do they do?"""

import warnings

import numpy as np
from matplotlib.figure import Figure

from .. import plot
from ..attention.api import forward
from ..nn import readout, train
from ..plot import style
from ..plot.explorer import Page
from ..plot.tables import row_lines
from . import characters
from .drawing import panels
from .study import Record, Study, load_results, rounded

PHRASE = "the na_e of a class"


def run(seed: int, steps: int, positions: str, max_distance: int) -> Record:
    model = train(
        None, positions, max_distance=max_distance, steps=steps, seed=seed, progress=False
    )
    layers = readout.describe(model)
    record: Record = {"layers": [{n: rounded(a) for n, a in layer.items()} for layer in layers]}
    if seed == 0:  # the figures show this first run, which is the model that `relpos train` makes
        caches = model.attention(PHRASE)
        record["tokens"], record["filled"] = model.tokens(PHRASE), model.fill(PHRASE)
        record["weights"] = rounded([cache.weights[0] for cache in caches])
        for name in ("content_scores", "position_scores"):
            record[f"first_layer_{name}"] = rounded(getattr(caches[0], name)[0], 2)
        record["inputs"] = [  # enough to repeat each layer's attention
            {name: rounded(getattr(cache.inputs, name)[0]) for name in ("query", "key", "value")}
            | {"a_k": rounded(cache.inputs.a_k), "a_v": rounded(cache.inputs.a_v)}
            for cache in caches
        ]
    return record


STUDY = Study(
    "tables",
    "What do learned tables look like, and what do they do?",
    run,
    {"shaw": characters.setting()},
    data_hash=characters.data_hash,
)


def figure(results: Record) -> Figure:
    """The first layer's two tables, each beside a measure of what it does."""
    layer = results["runs"][0]["layers"][0]
    term, k = np.array(layer["position_term"]), len(layer["a_k"]) // 2
    first, second = map(style.offset_label, sorted(term.mean(axis=0).argsort()[-2:] - k))
    title = f"The learned $a^K$ raises the scores most at offsets {first} and {second}"
    figure, (a_k, adds, a_v, used) = panels(title, 2, 2, 5.8, "The first of two layers.")
    top = style.largest(layer["a_k"], layer["a_v"])
    plot.table(layer["a_k"], ax=a_k, vmax=top).set_title("the table $a^K$", color=style.A_K)
    plot.table(layer["a_v"], ax=a_v, vmax=top).set_title("the table $a^V$", color=style.A_V)
    row_lines(adds, term, k, k).set_title("what $a^K$ adds to a score", color=style.A_K)
    row_lines(used, np.array(layer["row_weights"]), k, k)
    used.set_title("how much each $a^V$ row is used", color=style.A_V)
    adds.set_ylabel("mean position term")
    used.set_ylabel("mean attention weight")
    used.legend(frameon=False, fontsize="small", handlelength=1, borderaxespad=0)
    return figure


def decomposition(results: Record) -> Figure:
    run = results["runs"][0]
    content, position = (
        np.array(run[f"first_layer_{x}_scores"][0]) for x in ("content", "position")
    )
    title = "A score is a content term plus a position term"
    figure, axes = panels(title, 2, 2, 6.4, "Layer 0, head 0. The _ is a hidden character.")
    top = style.largest(content, position, content + position)
    for ax, values, name, ink in [
        (axes[0], content, "content term", style.CONTENT),
        (axes[1], position, "position term", style.A_K),
        (axes[2], content + position, "their sum: the scores", "black"),
    ]:
        plot.attention(values, run["tokens"], ax=ax, vmax=top).set_title(name, color=ink)
    plot.attention(run["weights"][0][0], run["tokens"], ax=axes[3], vmax=1)
    axes[3].set_title("their softmax: the weights")
    return figure


def attention(results: Record) -> Figure:
    run = results["runs"][0]
    weights = np.mean(run["weights"], axis=1)  # (layers, n, n)
    n = weights.shape[-1]
    beside = np.eye(n, k=-1) + np.eye(n, k=1)
    share = np.sum(weights * beside) / np.sum(weights)
    title = f"{share:.0%} of the attention goes to the two neighbours (on the lines)"
    note = "The mean of each layer's heads. The _ is a hidden character."
    figure, axes = panels(title, 1, len(weights), 3.9, note)
    for number, ax in enumerate(axes):
        plot.attention(weights[number], run["tokens"], ax=ax, vmax=weights.max(), colorbar=False)
        for offset in (-1, 1):
            ax.axline((offset, 0), slope=1, color="#E69F00", linewidth=0.8)
        ax.set(title=f"layer {number}", xlim=(-0.5, n - 0.5))
    figure.colorbar(axes[0].images[0], ax=axes, label="weight", shrink=0.8, pad=0.02)
    return figure


def explorer(results: Record) -> Page:
    """Repeat each layer's attention from the inputs that were kept."""
    run = results["runs"][0]
    if "inputs" not in run:
        warnings.warn(
            "your results of the tables study are from relpos 0.1.0, which kept no queries or "
            "keys, so explore.html shows the run that comes with relpos; add --recompute for yours",
            stacklevel=2,
        )
        run = load_results("tables")["runs"][0]
    caption = "A small model, whose tables were learned by filling in hidden characters (_)."
    return plot.explore([forward(**x)[1] for x in run["inputs"]], run["tokens"], caption=caption)
