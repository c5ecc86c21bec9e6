"""`relpos train`."""

import hashlib
import math
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from .. import nn, plot
from ..files import check_output, write_json, writing
from ..nn import readout
from ..nn.character_training import configure, texts
from ..nn.characters import CharacterModel
from ..nn.examples import NO_ANSWER
from ..nn.schemes import SCHEMES
from ..nn.tasks import baseline, find
from ..plot import style
from ..studies.study import Record, versions
from ..text import read_text
from . import pictures
from .pictures import save_figure

FILES = ("model.npz", "metrics.json", "tables.png", "attention.png", "training.png", "explore.html")
SHOWN = 20  # the most characters in the pictures of attention


def run(
    text_file: str | None,
    out: Path,
    encoding: str | None,
    seed: int,
    steps: int | None,
    **options: Any,
) -> None:
    """`options` are those of `nn.train` that shape the model."""
    config = configure(**options)
    text = None if text_file is None else read_text(text_file, encoding)
    training, held_out = texts(config, text)
    paths = [out / name for name in FILES]
    for path in paths:
        check_output(path, inputs=[text_file] if text_file else [])

    print(f"Learning to answer, at each place: {find(config.task).answer}.")
    if training:
        origin = text_file or "Python's help topics"
        print(f"The text is {len(training):,} characters of {origin}.")
    model = nn.train(text, seed=seed, steps=steps, progress=sys.stderr.isatty(), **options)
    metrics = _metrics(model, seed, training + held_out)
    _report(model, metrics)

    phrase = (
        model.example()[0] if model.task.puzzle else _phrase(held_out, hide=config.task == "fill")
    )
    caches, shown = model.attention(phrase), model.tokens(phrase)
    summary = SCHEMES[options["positions"]].summary
    figures = {
        "tables.png": pictures.positions(readout.describe(model), summary, model.config.causal),
        "attention.png": pictures.attention(caches, shown),
        "training.png": _training_figure(model.losses, metrics["accuracy"], metrics["baseline"]),
    }
    caption = f"This model, with any tables, was learned by answering: {model.task.answer}."
    page = plot.explore(caches, shown, caption=caption)
    with writing(*paths) as drafts:
        nn.save(model, drafts["model.npz"])
        write_json(drafts["metrics.json"], metrics)
        page.save(drafts["explore.html"])
        for name, figure in figures.items():
            save_figure(figure, drafts[name])
    print("\nWrote", *paths, sep="\n  ")


def _metrics(model: CharacterModel, seed: int, text: str) -> Record:
    lengths = [n for n in model.config.length * np.array([1, 4, 16]) if model.can_read(n)]
    if not model.task.puzzle:
        lengths = [n for n in lengths if n + model.config.causal <= len(model.held_out)]
    found = {str(n): model.evaluate(*model.exam(n)) for n in lengths}
    config = asdict(model.config)
    config["hidden"] = config.pop("feed_forward")  # its name in this format
    return {
        "format": "relpos-metrics",
        "version": 1,
        "accuracy": {n: accuracy for n, (accuracy, _) in found.items()},
        "bits": {n: loss / math.log(2) for n, (_, loss) in found.items()},
        "baseline": baseline(model.exam()[1], model.config.task),
        "settings": {"seed": seed, "steps": len(model.losses), **config},
        "text_sha256": hashlib.sha256(text.encode()).hexdigest() if text else None,
        "versions": versions(),
    }


def _report(model: CharacterModel, metrics: Record) -> None:
    print(f"\nOn new text (it was trained at length {model.config.length}):")
    for n, accuracy in metrics["accuracy"].items():
        print(
            f"  length {n:>3}  accuracy {accuracy:.3f}  ({metrics['bits'][n]:.2f} bits an answer)"
        )
    print(f"  baseline    accuracy {metrics['baseline']:.3f}  (always the commonest answer)")

    filling = model.config.task == "fill"
    tokens, answers = (part[:3] for part in model.exam())
    asked, guesses = answers != NO_ANSWER, answers.copy()
    guesses[asked] = model(tokens, asked)[0].argmax(axis=1)
    for given, *rows in zip(tokens, guesses, answers, strict=True):
        print(f"\n  given   {model.decode(given)}")
        for label, row in zip(["filled" if filling else "model", "true"], rows, strict=True):
            shown = np.where(row == NO_ANSWER, given, row) if filling else row
            print(f"  {label:<6}  {model.decode(shown, blank=' ')}")


def _phrase(text: str, hide: bool) -> str:
    """The first words of a sentence, with the middle of the longest one hidden if asked."""
    sentence = text.partition(". ")[2] or text
    phrase = textwrap.wrap(sentence[: 2 * SHOWN], SHOWN)[0]
    word = max(phrase.split(), key=len)
    middle = phrase.index(word) + len(word) // 2
    return f"{phrase[:middle]}_{phrase[middle + 1 :]}" if hide else phrase


def _training_figure(losses: list[float], accuracy: dict[str, float], baseline: float) -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    steps, parts = np.arange(1, len(losses) + 1), min(len(losses), 40)
    means = [[part.mean() for part in np.array_split(values, parts)] for values in (steps, losses)]
    left.plot(steps, losses, color=style.MASKED, linewidth=0.6, label="each step")
    left.plot(*means, ".-", color=style.BOTH, label="local mean")
    left.set(xlabel="step", ylabel="training loss (nats an answer)")
    right.bar_label(
        right.bar(list(accuracy), list(accuracy.values()), 0.6, color=style.BOTH), fmt="%.2f"
    )
    right.axhline(baseline, color=style.NEITHER, linestyle="--", label="commonest answer")
    right.set(xlabel="sequence length", ylabel="accuracy on new text", ylim=(0, 1))
    for ax in (left, right):
        ax.legend(frameon=False)
        ax.spines[["top", "right"]].set_visible(False)
    trained, *_ = accuracy
    longest, score = list(accuracy.items())[-1]
    title = f"Trained at length {trained}, it is right {score:.0%} of the time at length {longest}"
    figure.suptitle(title, fontsize="x-large")
    return figure
