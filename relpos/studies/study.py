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
    if not path.exists():
        raise FileNotFoundError(f"the study {name} has no results yet; run it with --recompute")
    try:
        results: Record = json.loads(path.read_text(encoding="utf-8-sig"))
        if results["format"] != FORMAT or not results["runs"]:
            raise KeyError("runs")
        version = int(results["version"])
    except json.JSONDecodeError as error:
        raise unusable(f"is not valid JSON (line {error.lineno})", path) from None
    except (ValueError, KeyError, TypeError):
        raise unusable("does not hold a study's results", path) from None
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}; it needs a newer relpos")
    if lack := _lack(results):
        raise unusable(f"lacks {lack}", path)
    return results


def unusable(why: str, path: Path) -> ValueError:
    return ValueError(f"{path} {why}; remove it, or run the whole study again with --recompute")


def measured(results: Record, setting: str, name: str) -> list[Any]:
    """One measurement from each seed of a setting."""
    if setting not in results["settings"]:
        raise KeyError(setting)
    return [run[name] for run in results["runs"] if run["setting"] == setting]


def _lack(results: Record) -> str | None:
    """The first thing missing of those that the results of every study have."""
    for name, kind in {"settings": dict, "versions": dict, "tuning": list, "runs": list}.items():
        if not isinstance(results.get(name), kind):
            return repr(name)
    if "data_sha256" not in results:
        return "'data_sha256'"
    for part, more in {"runs": (), "tuning": ("rate", "validation_loss")}.items():
        for name in ("setting", "seed", *more):
            if not all(isinstance(run, dict) and name in run for run in results[part]):
                return f"{name!r} in one of its {part!r}"
    for setting in results["settings"]:
        if not any(run["setting"] == setting for run in results["runs"]):
            return f"runs of the setting {setting!r}"
    return None
