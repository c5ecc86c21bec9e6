"""What does each scheme of the length study cost, in parameters and in the time of a step?"""

import platform
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..nn.character_training import configure
from ..nn.characters import CharacterModel
from ..nn.parameter import parameters
from ..nn.training import fit
from .drawing import bars, panels
from .length import SCHEMES
from .study import Record, Study, measured, rounded

ALPHABET = "abcdefghijklmnopqrstuvwxyz"
STEPS_A_TURN = 5
RATE = 1e-5  # so small that the models stay as they began


def run(seed: int, turns: int) -> Record:
    """Both measures are against the model without positions."""
    rng = np.random.default_rng(seed)
    models = {name: CharacterModel(ALPHABET, configure(**s), rng) for name, s in SCHEMES.items()}
    sizes = {
        name: sum(parameter.value.size for parameter in parameters(model).values())
        for name, model in models.items()
    }

    source = models["none"].batches("".join(rng.choice(list(ALPHABET), 10_000)), rng)
    seconds: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(turns):  # the schemes take turns, so that all meet the same noise
        for name, model in models.items():
            start = time.perf_counter()
            fit(model, source, STEPS_A_TURN, RATE, rng)
            seconds[name].append(time.perf_counter() - start)
    ratios = {name: np.median(np.divide(seconds[name], seconds["none"])) for name in models}
    return {
        "parameters": {name: size - sizes["none"] for name, size in sizes.items()},
        "step_ratio": {name: rounded(ratio) for name, ratio in ratios.items()},
        "processor": processor(),
    }


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


STUDY = Study(
    "step_cost",
    "What does each scheme cost?",
    run,
    {"all": {"turns": 15}},
    timed=True,
)


def costs(results: Record, name: str) -> dict[str, list[float]]:
    """Each scheme's "parameters" or "step_ratio", in each run."""
    runs = measured(results, "all", name)
    return {setting: [run[setting] for run in runs] for setting in runs[0]}


def figure(results: Record) -> Figure:
    ratios = costs(results, "step_ratio")
    title = f"With Shaw's tables, a training step takes {np.mean(ratios['shaw']):.2f} times as long"
    note = f"Against no positions. Timed on one thread ({results['runs'][0]['processor']})."
    figure, (left, right) = panels(title, 1, 2, 4.6, note, sharey=True)
    bars(left, ratios, "{:.2f}")
    bars(right, costs(results, "parameters"), "{:,.0f}")
    left.set_xlabel("time of a step (no positions = 1)")
    right.set_xlabel("extra parameters")
    return figure
