"""Why does Transformer-XL beat Shaw's tables on long text? Is it the weight given to far keys?

These are the models of the length study, with the learning rates that it chose. Shaw's rate there
is lower than Transformer-XL's, so it is trained at that one too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..attention.positions import offsets
from ..nn.characters import CharacterModel
from ..nn.tasks import LENGTH
from . import characters
from .drawing import band, colour, label, panels, provenance
from .study import Record, rounded
from .verdicts import compare, scores

LENGTHS = [32, 64, 128, 256, 512, 1024]
SAMPLE = 4096  # characters over which the weights are averaged


def run(seed: int, rate: float, steps: int, lengths: Sequence[int], **options: Any) -> Record:
    model, _ = characters.train(seed, rate, steps, **options)
    return {
        **characters.measure(model, lengths),
        **characters.measure(model.changed(window=LENGTH), lengths, "windowed_"),
        "far_weight": {str(n): rounded(far_weight(model, n), 4) for n in lengths},
    }


def far_weight(model: CharacterModel, length: int) -> list[float]:
    """For each layer, the mean share of a query's weight on keys that the window would hide."""
    far = abs(offsets(length, length)) >= LENGTH
    sequences = model.exam(length)[0][: SAMPLE // length]
    shares = [
        [(call.cache().weights * far).sum(axis=-1).mean() for call in model.trace(sequence[None])]
        for sequence in sequences
    ]
    return list(np.mean(shares, axis=0))


STUDY = characters.study(
    "far-keys",
    "Why does Transformer-XL beat Shaw's tables on long text?",
    run,
    {
        name: characters.setting(positions=positions, rate=rate, steps=3000, lengths=LENGTHS)
        for name, positions, rate in [
            ("shaw", "shaw", 0.003),
            ("shaw, rate 0.01", "shaw", 0.01),
            ("transformer-xl", "transformer-xl", 0.01),
        ]
    },
    rates=(),
)


def figure(results: Record) -> Figure:
    def gap(measure: str) -> str:
        return f"{compare(results, 'transformer-xl', 'shaw', measure, LENGTHS[-1]).mean:.2f}"

    title = (
        f"At length {LENGTHS[-1]:,} Transformer-XL's accuracy leads by {gap('accuracy')},\n"
        f"and by {gap('windowed_accuracy')} once far keys are hidden"
    )
    note = f"Far keys are {LENGTH} or more places away. {provenance(results)}"
    figure, (weight, plain, windowed) = panels(title, 1, 3, 3.9, note)
    for ax, measure, heading in [
        (weight, "far_weight", "attention on far keys"),
        (plain, "accuracy", "accuracy"),
        (windowed, "windowed_accuracy", "accuracy, far keys hidden"),
    ]:
        for s in results["settings"]:
            found = np.atleast_3d([scores(results, s, measure, n) for n in LENGTHS])
            by_seed = found.mean(axis=2).T  # only the weights have a third axis: the layers
            band(ax, LENGTHS, by_seed, color=colour(s), label=label(s), marker="")
        ax.set_title(heading, fontsize="medium")
        ax.set_xscale("log", base=2)
        ax.set_xticks(LENGTHS[1::2], [f"{n:,}" for n in LENGTHS[1::2]])
        ax.set_xlabel("test length")
    windowed.sharey(plain)
    plain.autoscale()
    plain.legend(frameon=False, fontsize="small", handlelength=1, borderaxespad=0, loc="lower left")
    return figure
