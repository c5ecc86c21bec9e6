"""What does a^V do, in a model that needs it? The model is `relpos train --task how-far`."""

import numpy as np
from matplotlib.figure import Figure

from ..arguments import Array
from ..attention.records import Cache
from ..nn import train
from ..nn.examples import NO_ANSWER
from ..nn.parameter import parameters
from ..nn.tasks import TASKS
from .drawing import cells, panels
from .study import Record, Study, measured, rounded
from .verdicts import scores

DISTANCES = np.arange(1, 8)


def run(seed: int, steps: int) -> Record:
    model = train(task="how-far", steps=steps, seed=seed, progress=False)
    tokens, answers = model.exam()
    asked = answers != NO_ANSWER
    zero = model.alphabet.index("1") - 1  # the digits' tokens are in order
    true = answers[asked] - zero

    def answered() -> Array:
        logits, _ = model(tokens, asked)
        return np.asarray(logits.argmax(axis=1) - zero)

    (call,) = model.trace(tokens)
    record = {
        "accuracy": rounded(model.accuracy(), 4),
        "nearest_row": counts(true, nearest_row(call.cache(), asked)),
        "answers": counts(true, answered()),
    }
    parameters(model)["encoder.blocks.0.attention.positions.tables.a_v"].value[:] = 0
    return record | {
        "accuracy_without": rounded(model.accuracy(), 4),
        "answers_without": counts(true, answered()),
    }


def nearest_row(cache: Cache, asked: Array) -> Array:
    """Read a distance from the head's output: that of the row of a^V which it is most like.

    Whatever all outputs share, or all rows, says nothing of distance, so both are centred.
    """
    x, weights = cache.inputs, cache.weights[:, 0][asked]  # (places, n)
    values = x.value[asked.nonzero()[0], 0] + x.a_v[cache.index[:, 0][asked]]  # (places, n, d)
    out = (weights[:, :, None] * values).sum(axis=1)  # (places, d)  eq. 3
    rows = x.a_v[x.left - DISTANCES]  # (7, d)
    out, rows = out - out.mean(axis=0), rows - rows.mean(axis=0)
    distance: Array = DISTANCES[(out @ rows.T / np.linalg.norm(rows, axis=1)).argmax(axis=1)]
    return distance


def counts(true: Array, found: Array) -> list[list[int]]:
    """A row for each true distance, and a column for each that was found."""
    return [[int(np.sum((true == t) & (found == f))) for f in DISTANCES] for t in DISTANCES]


STUDY = Study(
    "a-v",
    "What does a^V do?",
    run,
    {"shaw": {"steps": TASKS["how-far"].steps}},
    seeds=tuple(range(1, 21)),
)


def figure(results: Record) -> Figure:
    whole, without = (scores(results, "shaw", m) for m in ("accuracy", "accuracy_without"))
    title = (
        f"Asked for a distance, the model is right {whole.mean():.0%} of the time,\n"
        f"and {without.mean():.0%} with $a^V$ set to zero"
    )
    note = (
        "The puzzle asks how far back a letter's last copy is. Short distances are the commonest."
        f"\nEach cell is a percentage of the cases at that distance, over {len(whole)} seeds."
    )
    figure, axes = panels(title, 1, 3, 3.8, note, sharey=True)
    for ax, measure, heading, found in [
        (axes[0], "nearest_row", "the head's output", "closest row of $a^V$"),
        (axes[1], "answers", "the model's answer", "distance answered"),
        (axes[2], "answers_without", "its answer with $a^V$ = 0", "distance answered"),
    ]:
        places = np.sum(measured(results, "shaw", measure), axis=0)  # (true, found)
        cells(ax, 100 * places / places.sum(axis=1, keepdims=True), top=100, size="small")
        ax.set_title(heading, fontsize="medium")
        ax.set_xticks(DISTANCES - 1, map(str, DISTANCES))
        ax.set_xlabel(found)
    axes[0].set_yticks(DISTANCES - 1, map(str, DISTANCES))
    axes[0].set_ylabel("true distance")
    return figure
