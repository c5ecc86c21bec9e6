"""`relpos train`."""

import hashlib
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from .. import nn, plot
from ..arguments import Array
from ..files import replacing, writable_folder, write_json
from ..nn import readout
from ..nn.characters import CharacterModel
from ..nn.schemes import SCHEMES
from ..nn.tasks import LENGTH, baseline, hidden_places, split
from ..plot import style
from ..studies.study import Record, versions
from ..text import read_text, standard_library_english
from . import pictures
from .pictures import save_figure

FILES = ("model.npz", "metrics.json", "tables.png", "attention.png", "training.png", "explore.html")
LENGTHS = (32, 128, 512)
MAX_DISTANCE = 1024
SHOWN = 20  # characters in the pictures of attention


def run(
    text_file: str | None,
    out: Path,
    seed: int,
    steps: int,
    max_distance: int,
    positions: str,
    reach: int,
    encoding: str | None,
) -> None:
    for flag, distance in [("--max-distance", max_distance), ("--reach", reach)]:
        if distance > MAX_DISTANCE:
            raise ValueError(f"{flag} must be at most {MAX_DISTANCE}, got {distance}")
    text = standard_library_english() if text_file is None else read_text(text_file, encoding)
    training, held_out = split(text)
    writable_folder(out, *FILES)

    origin = text_file or "Python's help topics"
    print(f"Learning to fill in hidden characters, from {len(training):,} characters of {origin}.")
    model = nn.train(
        text,
        positions,
        max_distance=max_distance,
        reach=reach,
        steps=steps,
        seed=seed,
        progress=sys.stderr.isatty(),
    )
    tokens, config = model.encode(held_out), asdict(model.config)
    config["hidden"] = config.pop("feed_forward")  # its name in this format
    metrics: Record = {
        "format": "relpos-metrics",
        "version": 1,
        "accuracy": {str(n): model.accuracy(n) for n in LENGTHS if n <= len(tokens)},
        "baseline": baseline(tokens),
        "settings": {"seed": seed, "steps": steps, **config},
        "text_sha256": hashlib.sha256((training + held_out).encode()).hexdigest(),
        "versions": versions(),
    }
    sequences, hide = hidden_places(tokens, LENGTH)
    _report(model, sequences[:3], hide[:3], metrics)

    sequences, hide = sequences[:1, :SHOWN], hide[:1, :SHOWN]
    caches = [call.cache() for call in model.trace(sequences, hide)]
    shown = list(model.decode(np.where(hide, model.hidden, sequences)[0]))
    summary = SCHEMES[positions].summary
    figures = {
        "tables.png": pictures.positions(readout.describe(model), summary),
        "attention.png": pictures.attention([cache.weights[0] for cache in caches], shown),
        "training.png": _training_figure(model.losses, metrics["accuracy"], metrics["baseline"]),
    }
    page = plot.explore(caches, shown, caption=f"{summary}. Each _ is a hidden character.")
    with ExitStack() as stack:  # an earlier run's files stay until all the new ones are ready
        drafts = {name: stack.enter_context(replacing(out / name)) for name in FILES}
        nn.save(model, drafts["model.npz"])
        write_json(drafts["metrics.json"], metrics)
        page.save(drafts["explore.html"])
        for name, figure in figures.items():
            save_figure(figure, drafts[name])
    print("\nWrote", *(out / name for name in FILES), sep="\n  ")


def _report(model: CharacterModel, sequences: Array, hide: Array, metrics: Record) -> None:
    print(f"\nHeld-out accuracy (trained at length {LENGTH}):")
    for length, accuracy in metrics["accuracy"].items():
        print(f"  length {length:>3}  {accuracy:.3f}")
    print(f"  baseline    {metrics['baseline']:.3f}  (always answering {model.alphabet[0]!r})")

    filled = sequences.copy()
    filled[hide] = model(sequences, hide)[0].argmax(axis=1)
    for rows in zip(np.where(hide, model.hidden, sequences), filled, sequences, strict=True):
        print("\n  given   {}\n  filled  {}\n  true    {}".format(*map(model.decode, rows)))


def _training_figure(losses: list[float], accuracy: dict[str, float], baseline: float) -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    steps, parts = np.arange(1, len(losses) + 1), min(len(losses), 40)
    means = [[part.mean() for part in np.array_split(values, parts)] for values in (steps, losses)]
    left.plot(steps, losses, color=style.MASKED, linewidth=0.6, label="each step")
    left.plot(*means, ".-", color=style.BOTH, label="local mean")
    left.set(xlabel="step", ylabel="training loss (nats a hidden character)")
    right.bar_label(
        right.bar(list(accuracy), list(accuracy.values()), 0.6, color=style.BOTH), fmt="%.2f"
    )
    right.axhline(baseline, color=style.NEITHER, linestyle="--", label="commonest character")
    right.set(xlabel="sequence length", ylabel="held-out accuracy", ylim=(0, 1))
    for ax in (left, right):
        ax.legend(frameon=False)
        ax.spines[["top", "right"]].set_visible(False)
    longest, score = list(accuracy.items())[-1]
    title = f"Trained at length {LENGTH}, it is right {score:.0%} of the time at length {longest}"
    figure.suptitle(title, fontsize="x-large")
    return figure
