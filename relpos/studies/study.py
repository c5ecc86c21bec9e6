"""What a study is, and the file that holds its results."""

import json
import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import __version__

FORMAT, VERSION = "relpos-study", 1
RECORDED = Path(__file__).parent / "results"
Record = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """A question, answered by calling ``run(seed=..., **options)`` for each setting and seed.

    If there are `rates`, `run` also takes a ``rate`` and returns a ``"validation_loss"``. Each
    setting gets the rate that gives its first seed the lowest validation loss.
    """

    name: str
    question: str
    run: Callable[..., Record]
    settings: dict[str, Record]  # the options of each
    tiny: Record  # options that replace those to make a run take a moment
    data_hash: Callable[[], str | None] = lambda: None
    seeds: tuple[int, ...] = (0, 1, 2)
    rates: tuple[float, ...] = ()
    wider_rates: dict[str, tuple[float, ...]] = field(default_factory=dict)  # for some settings
    timed: bool = False  # runs measure time, so they take turns
    packages: tuple[str, ...] = ()  # whose versions to record, besides NumPy's
    download: str = ""  # the size of what it fetches


def versions(*packages: str) -> dict[str, str]:
    found = {package: metadata.version(package) for package in ("numpy", *packages)}
    return {"relpos": __version__, "python": platform.python_version(), **found}


def rounded(array: ArrayLike, decimals: int = 3) -> Any:
    """An array as short numbers for JSON."""
    return (np.asarray(array, dtype=float).round(decimals) + 0.0).tolist()


def load_results(name: str, folder: Path | None = None) -> Record:
    """Read a study's results from `folder` if it has them, or else those that come with relpos."""
    path = RECORDED / f"{name}.json"
    if folder is not None and (folder / path.name).exists():
        path = folder / path.name
    try:
        results: Record = json.loads(path.read_text(encoding="utf-8"))
        if results["format"] != FORMAT or not results["runs"]:
            raise KeyError("runs")
        version = results["version"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} does not hold a study's results; remove it") from None
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}; it needs a newer relpos")
    return results


def measured(results: Record, setting: str, name: str) -> list[Any]:
    """One measurement from each seed of a setting."""
    return [run[name] for run in results["runs"] if run["setting"] == setting]
