"""`model.npz`: one array for each parameter, and a JSON header. It holds no pickle."""

import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..files import replacing
from .characters import CharacterModel
from .config import Config
from .layers import parameters

FORMAT, VERSION = "relpos-model", 1


def save(model: CharacterModel, path: str | Path) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "alphabet": model.alphabet,
        "config": asdict(model.config),
    }
    arrays = {name: parameter.value for name, parameter in parameters(model).items()}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, header=np.array(json.dumps(header)), **arrays)  # type: ignore[arg-type]


def load(path: str | Path) -> CharacterModel:
    """Read a model that `relpos train` saved.

    Its ``attention(text)`` returns each layer's attention cache, ``tokens(text)`` names the
    positions, and ``fill(text)`` guesses the characters marked ``_``.
    """
    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is not a relpos model: it is cut short, or not an .npz file")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                arrays = {name: archive[name] for name in archive}
            header = json.loads(str(arrays.pop("header")))
            version = header["version"] if header["format"] == FORMAT else None
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        except (KeyError, TypeError, ValueError):
            version = None
    if version is None:
        raise ValueError(f"{path} is not a relpos model: it was not written by `relpos train`")
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}; it needs a newer relpos")

    try:
        config = Config(**header["config"])
        model = CharacterModel(header["alphabet"], config, np.random.default_rng(0))
    except (KeyError, TypeError, ValueError, MemoryError) as error:
        raise ValueError(f"{path} is damaged: its header is wrong ({error})") from None
    for name, parameter in parameters(model).items():
        array, shape = arrays.get(name), parameter.value.shape
        if array is None or array.shape != shape or array.dtype.kind != "f":
            raise ValueError(f"{path} is damaged: it needs {name}, floats of shape {shape}")
        parameter.value[...] = array
    return model
