"""`model.npz`: one array for each parameter, and a JSON header. It holds no pickle."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..arguments import Array
from ..files import replacing
from .characters import CharacterModel
from .config import Config, upgraded
from .examples import Saved
from .parameter import parameters
from .tasks import name_of

FORMAT, VERSION = "relpos-model", 4
EXAMPLES = 32  # of a user's puzzle, so that the loaded model can be drawn
RENAMED_SINCE_VERSION_1 = {
    r"attention\.(a_k|a_v)$": r"attention.positions.tables.\1",
    r"attention\.t5$": "attention.positions.table",
    r"norms\.0": "attention_norm",
    r"norms\.1": "feed_forward_norm",
}


def save(model: CharacterModel, path: str | Path) -> None:
    """Write a model for `load`. An earlier file is replaced only when the new one is whole."""
    if not isinstance(model, CharacterModel):
        raise TypeError(f"model must come from relpos.nn.train or load, got {type(model).__name__}")
    if not isinstance(model.config.positions, str):
        raise ValueError(
            f"a model with the scheme {name_of(model.config.positions)} could not be loaded again: "
            "the file holds no code, and only names a built-in scheme. Use pickle for this model"
        )
    header = {
        "format": FORMAT,
        "version": VERSION,
        "alphabet": model.alphabet,
        "config": vars(model.config) | {"task": model.task.name},
    }
    if callable(model.config.task):
        header["puzzle"] = {
            "answer": model.task.answer,
            "characters": model.characters,
            "examples": [model.example(seed=seed) for seed in range(EXAMPLES)],
        }
    arrays = {name: parameter.value for name, parameter in parameters(model).items()}
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"the model could not be loaded again: {name} holds NaN or infinity")
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, header=np.array(json.dumps(header)), **arrays)  # type: ignore[arg-type]


def load(path: str | Path) -> CharacterModel:
    """Read a model that `relpos train` or `save` wrote.

    Its ``attention(text)`` returns each layer's attention cache, ``tokens(text)`` names the
    positions, and ``fill(text)`` or ``predict(text)`` gives its answers.
    """
    header, arrays = _read(path)
    if header["version"] not in range(1, VERSION + 1):
        raise ValueError(f"{path} has format version {header['version']}; it needs a newer relpos")
    try:
        config = header["config"]  # before version 3 it names no task, and the default is right
        if header["version"] == 1:
            config, arrays = _from_version_1(config, arrays)
        config = upgraded(config)
        if puzzle := header.get("puzzle"):
            config["task"] = Saved(config["task"], puzzle["answer"], puzzle["examples"])
        model = CharacterModel(header["alphabet"], Config(**config), np.random.default_rng(0))
        if puzzle:
            model.characters = puzzle["characters"]
    except (KeyError, TypeError, ValueError, MemoryError) as error:
        raise ValueError(f"{path} is damaged: its header is wrong ({error})") from None

    for name, parameter in parameters(model).items():
        array, shape = arrays.get(name), parameter.value.shape
        if array is None or array.shape != shape or array.dtype.kind != "f":
            raise ValueError(f"{path} is damaged: it needs {name}, floats of shape {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{path} is damaged: {name} holds NaN or infinity")
        parameter.value[...] = array
    return model


def _read(path: str | Path) -> tuple[dict[str, Any], dict[str, Array]]:
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = {name: np.asarray(archive[name]) for name in archive}
            header = json.loads(str(arrays.pop("header", "{}")))
        except Exception as error:  # one wrong bit can make zipfile raise almost anything
            raise ValueError(
                f"{path} is damaged, cut short, or not a relpos model: {error}"
            ) from None
    if not isinstance(header, dict) or header.get("format") != FORMAT or "version" not in header:
        raise ValueError(f"{path} is not a relpos model: it was not written by `relpos train`")
    return header, arrays


def _from_version_1(
    config: dict[str, Any], arrays: dict[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """In version 1, T5's reach was always 128, and some things had other names."""
    config = config | {"reach": 128}
    config["feed_forward"] = config.pop("hidden")
    for old, new in RENAMED_SINCE_VERSION_1.items():
        arrays = {re.sub(old, new, name): array for name, array in arrays.items()}
    return config, arrays
