"""`relpos train`."""

import hashlib
import math
import sys
from dataclasses import asdict
from multiprocessing.pool import ThreadPool
from pathlib import Path
from platform import python_version
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from .. import __version__, nn
from ..files import check_output, write_json, writing
from ..nn import readout, schemes, tasks
from ..nn.character_training import configure, texts
from ..nn.characters import MOST_PAIRS, CharacterModel
from ..nn.examples import NO_ANSWER
from ..plot.style import BOTH, MASKED, NEITHER
from ..text import read_text
from .pictures import Pictures, on_text, positions, save_figure

FILES = ("model.npz", "metrics.json", "tables.png", "attention.png", "training.png", "explore.html")


def run(text_file: str | None, out: Path, encoding: str | None, seed: int, **options: Any) -> None:
    """`options` are those of `nn.train`."""
    steps = options.pop("steps")
    config = configure(**options)
    text = None if text_file is None else read_text(text_file, encoding)
    training, held_out = texts(config, text)
    paths = [out / name for name in FILES]
    check_output(*paths, inputs=[text_file] if text_file else [])

    print(f"Learning to answer, at each place: {tasks.find(config.task).answer}.")
    if training:
        origin = text_file or "Python's help topics"
        print(f"The text is {len(training):,} characters of {origin}.")
    model = nn.train(text, seed=seed, steps=steps, progress=sys.stderr.isatty(), **options)
    metrics = _metrics(model, seed, training + held_out)
    _report(model, metrics)

    pictures: Pictures = {
        "tables.png": positions(readout.describe(model), config),
        "training.png": _training_figure(model.losses, metrics["accuracy"], metrics["baseline"]),
        **on_text(model, None, metrics["accuracy"][str(config.length)]),
    }
    written = [out / name for name in ("model.npz", "metrics.json", *pictures)]
    with writing(*written, outdated=paths) as drafts:
        nn.save(model, drafts["model.npz"])
        write_json(drafts["metrics.json"], metrics)
        for name, picture in pictures.items():
            save_figure(picture, drafts[name])


def _lengths(model: CharacterModel) -> list[int]:
    """1, 4 and 16 times the length of training, as far as the scheme and the text allow."""
    config = model.config
    lengths = [n for n in (4 * config.length, 16 * config.length) if model.can_read(n)]
    if schemes.find(config.positions).per_pair:
        lengths = [n for n in lengths if config.layers * config.heads * n**2 <= MOST_PAIRS]
    if not model.task.puzzle:  # the last character has no next one
        lengths = [n for n in lengths if n + config.causal <= len(model.held_out)]
    return [config.length, *lengths]


def _metrics(model: CharacterModel, seed: int, text: str) -> dict[str, Any]:
    exams = {str(n): model.exam(n) for n in _lengths(model)}
    with threadpool_limits(1, "blas"), ThreadPool(len(exams)) as pool:  # a core for each length
        found = dict(zip(exams, pool.starmap(model.evaluate, exams.values()), strict=True))
    config = asdict(model.config)
    config["hidden"] = config.pop("feed_forward")  # its name in this format
    versions = {"relpos": __version__, "python": python_version(), "numpy": np.__version__}
    return {
        "format": "relpos-metrics",
        "version": 1,
        "accuracy": {n: accuracy for n, (accuracy, _) in found.items()},
        "bits": {n: loss / math.log(2) for n, (_, loss) in found.items()},
        "baseline": tasks.baseline(model.exam()[1], model.config.task),
        "settings": {"seed": seed, "steps": len(model.losses), **config},
        "text_sha256": hashlib.sha256(text.encode()).hexdigest() if text else None,
        "versions": versions,
    }


def _report(model: CharacterModel, metrics: dict[str, Any]) -> None:
    print(f"\nOn new text (it was trained at length {model.config.length}):")
    for n, accuracy in metrics["accuracy"].items():
        bits = metrics["bits"][n]
        print(f"  length {n:<4}  accuracy {accuracy:.3f}  ({bits:.2f} bits an answer)")
    print(f"  baseline     accuracy {metrics['baseline']:.3f}  (always the commonest answer)")

    filling = model.config.task == "fill"
    tokens, answers = (part[:3] for part in model.exam())
    asked = answers != NO_ANSWER
    true = np.where(asked, answers, tokens) if filling else answers
    guesses = true.copy()
    guesses[asked] = model(tokens, asked)[0].argmax(axis=1)
    for given, guess, truth in zip(tokens, guesses, true, strict=True):
        print(f"\n  given   {model.decode(given)}")
        print(f"  {'filled' if filling else 'model '}  {model.decode(guess, blank=' ')}")
        print(f"  true    {model.decode(truth, blank=' ')}")
    print()


def _training_figure(losses: list[float], accuracy: dict[str, float], baseline: float) -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    figure.suptitle(f"How well does it do after training at length {min(accuracy, key=int)}?")
    steps, parts = np.arange(1, len(losses) + 1), min(len(losses), 40)
    means = [[part.mean() for part in np.array_split(values, parts)] for values in (steps, losses)]
    left.plot(steps, losses, color=MASKED, linewidth=0.6, label="each step")
    left.plot(*means, ".-", color=BOTH, label="local mean")
    left.set(xlabel="step", ylabel="training loss (nats an answer)")
    bars = right.bar(list(accuracy), list(accuracy.values()), 0.6, color=BOTH)
    right.bar_label(bars, fmt="%.2f")
    right.axhline(baseline, color=NEITHER, linestyle="--", label="always the commonest answer")
    right.set(xlabel="sequence length", ylabel="accuracy on new text", ylim=(0, 1))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
