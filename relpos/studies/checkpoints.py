"""What do the tables of public models look like? Only derived numbers are kept, no weights."""

import hashlib

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..data.record import Tables
from ..data.tables import read_tables
from ..plot import style
from ..plot.tables import cosines
from ..vectorised import softmax
from .drawing import panels
from .study import Record, Study, measured, rounded

PIPER = "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
NEAR = 12  # offsets over which a bias is turned into weights


def run(seed: int, source: str, most_layers: int) -> Record:
    layers = read_tables(source)
    chosen = np.unique(np.linspace(0, len(layers) - 1, most_layers).round().astype(int))
    tables = b"".join(table.tobytes() for layer in layers for table in layer.matrices().values())
    return {
        "tables_sha256": hashlib.sha256(tables).hexdigest(),
        "layers": [{"number": int(i), **_describe(layers[i])} for i in chosen],
    }


def _describe(layer: Tables) -> Record:
    record: Record = {
        "name": layer.name,
        "max_distance": layer.max_distance,
        "beyond": layer.beyond,
    }
    if layer.bias is not None:  # the weights that the bias would give with no content term
        left = layer.max_distance[0]
        near = layer.bias[:, left - NEAR : left + NEAR + 1]
        return record | {"near_weights": rounded(softmax(near))}
    for name, table in layer.matrices().items():
        record[name] = {
            "similarity": rounded(np.nan_to_num(cosines(table)), 2),
            "norms": rounded(np.linalg.norm(table, axis=1)),
        }
    return record


STUDY = Study(
    "checkpoints",
    "What do the tables of public models look like?",
    run,
    {
        "piper": {"source": PIPER, "most_layers": 6},
        "t5": {"source": "google-t5/t5-small", "most_layers": 2},
        "w2v-bert": {"source": "facebook/w2v-bert-2.0", "most_layers": 4},
    },
    seeds=(0,),
    download="2.6 GB",
)


def piper(results: Record) -> Figure:
    """The two tables whose rows for -r and +r are the most alike, and the least."""
    layers = measured(results, "piper", "layers")[0]
    k = layers[0]["max_distance"][0]
    mirrored = [(r, 2 * k - r) for r in range(2 * k + 1) if r != k]
    tables = [(layer, name) for layer in layers for name in ("a_k", "a_v")]
    alike = [np.mean([x[name]["similarity"][i][j] for i, j in mirrored]) for x, name in tables]
    most, least = (style.signed_text(f"{mean:.2f}") for mean in (max(alike), min(alike)))
    title = "Does Piper treat left and right alike?"
    if min(alike) < 0.2 and max(alike) > 0.8:
        title = "Piper treats left and right alike in one table, but not in another"
    note = (
        f"Outlined: each offset against its opposite, with means {most} and {least}.\n"
        "Derived from en_US-ljspeech-medium in rhasspy/piper-voices (MIT licence)."
    )
    shown = [tables[np.argmax(alike)], tables[np.argmin(alike)]]
    return _similarities(shown, mirrored, 1, title, note)


def w2v_bert(results: Record) -> Figure:
    """The first layer and the last."""
    first, *_, last = measured(results, "w2v-bert", "layers")[0]
    left = first["max_distance"][0]
    far = np.triu_indices(left // 2 + 1, 1)  # each two different rows in the far half
    alike = np.mean([np.array(x["a_k"]["similarity"])[far] for x in (first, last)])
    title = "w2v-BERT treats far offsets alike" if alike > 0.9 else "Are far offsets treated alike?"
    note = (
        f"Outlined: the far half of the left side, with a mean of {alike:.2f}.\n"
        "Derived from facebook/w2v-bert-2.0 (MIT licence)."
    )
    return _similarities([(first, "a_k"), (last, "a_k")], [(0, 0)], left // 2 + 1, title, note)


def t5(results: Record) -> Figure:
    weights = np.array(measured(results, "t5", "layers")[0][0]["near_weights"])  # the encoder's
    left, right = weights[:, :NEAR].sum(axis=1), weights[:, NEAR + 1 :].sum(axis=1)
    title = (
        f"In {np.sum(np.maximum(left, right) > 0.8)} of T5's {len(weights)} encoder heads,\n"
        "the bias puts over 80% of the weight on one side"
    )
    figure, (ax,) = panels(title, note="Derived from google-t5/t5-small (Apache-2.0 licence).")
    image = style.heat_map(ax, weights, False, norm=PowerNorm(0.5, 0), aspect="auto")
    style.offset_ticks(ax.xaxis, NEAR, NEAR, clipped=False, shift=NEAR, most=7)
    ax.axvline(NEAR, color="black", linewidth=0.8, linestyle=":")
    heads = range(len(weights))
    ax.set_yticks(heads, [f"head {h}: {left[h]:.0%} left, {right[h]:.0%} right" for h in heads])
    ax.set_xlabel(style.OFFSET)
    figure.colorbar(image, label="weight from the bias alone\n(square-root scale)")
    return figure


def _similarities(
    tables: list[tuple[Record, str]],
    corners: list[tuple[int, int]],
    side: int,
    title: str,
    note: str,
) -> Figure:
    """Each (layer, table), with a square of this `side` outlined at each of the `corners`."""
    figure, axes = panels(title, 1, len(tables), 3.9, note, sharey=True)
    for ax, (layer, name) in zip(axes, tables, strict=True):
        (left, right), clipped = layer["max_distance"], layer["beyond"] == "clip"
        values = np.array(layer[name]["similarity"])
        style.heat_map(ax, values, signed=True, numbered=False, vmax=1)
        for axis in (ax.xaxis, ax.yaxis):
            style.offset_ticks(axis, left, right, clipped, shift=left, most=5)
        ax.set(xlabel=style.OFFSET, ylabel=style.OFFSET)
        ax.set_title(f"layer {layer['number']}: {style.TABLE_NAMES[name]}")
        ax.label_outer()
        for i, j in corners:
            ax.add_patch(Rectangle((j - 0.5, i - 0.5), side, side, fill=False, color="gold", lw=2))
    figure.colorbar(axes[0].images[0], ax=axes, label="cosine similarity of two rows", shrink=0.9)
    return figure
