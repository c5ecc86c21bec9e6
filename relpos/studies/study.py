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
PARTS = {"settings", "versions", "data_sha256", "tuning", "runs"}  # of every study's results
RECORDED = Path(__file__).parent / "results"
TUNING_SEED, REPORTED_SEEDS = 0, (1, 2, 3, 4, 5)
Record = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """A question, answered by calling ``run(seed=..., **options)`` for each setting and seed.

    If there are `rates`, `run` also takes a ``rate`` and returns a ``"validation_loss"``. Each
    setting gets the rate that gives `TUNING_SEED` the lowest validation loss. That seed's run is
    the best of several, so it is not among the `seeds`, which are the ones reported. A setting's
    `constants` are picked in the same way, together with its rate.
    """

    name: str
    question: str
    run: Callable[..., Record]
    settings: dict[str, Record]  # the options of each
    data_hash: Callable[[], str | None] = lambda: None
    seeds: tuple[int, ...] = (0, 1, 2)
    rates: tuple[float, ...] = ()  # an ascending ladder, searched outwards from its middle
    timed: bool = False  # runs measure time, so they take turns
    packages: tuple[str, ...] = ()  # whose versions to record, besides NumPy's
    download: str = ""  # the size of what it fetches
    constants: dict[str, list[Record]] = field(default_factory=dict)  # choices, by setting


def versions(*packages: str) -> dict[str, str]:
    found = {package: metadata.version(package) for package in ("numpy", *packages)}
    return {"relpos": __version__, "python": platform.python_version(), **found}


def rounded(array: ArrayLike, decimals: int = 3) -> Any:
    """An array as short numbers for JSON."""
    return (np.asarray(array, dtype=float).round(decimals) + 0.0).tolist()


def results_file(name: str, folder: Path | None = None) -> Path:
    """The file of a study's results: in `folder` if it has one, or else the one in relpos."""
    if folder is not None and (folder / f"{name}.json").exists():
        return folder / f"{name}.json"
    return RECORDED / f"{name}.json"


def load_results(name: str, folder: Path | None = None) -> Record:
    """Read a study's results from `folder` if it has them, or else those that come with relpos."""
    path = results_file(name, folder)
    try:
        results: Record = json.loads(path.read_text(encoding="utf-8-sig"))
        if results["format"] != FORMAT or not results["runs"]:
            raise ValueError(f"no runs in the format {FORMAT}")
        version = int(results["version"])
    except (ValueError, KeyError, TypeError) as error:
        raise unusable(f"does not hold a study's results ({error})", path) from None
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}; it needs a newer relpos")
    if missing := PARTS - results.keys():
        raise unusable(f"lacks {min(missing)!r}", path)
    return results


def unusable(why: str, path: Path) -> ValueError:
    return ValueError(f"{path} {why}; remove it, or run the whole study again with --recompute")


def measured(results: Record, setting: str, name: str) -> list[Any]:
    """One measurement from each seed of a setting."""
    if not (found := [run[name] for run in results["runs"] if run["setting"] == setting]):
        raise KeyError(setting)
    return found
