"""Find a checkpoint's weight files and its config: on disk, or on Hugging Face."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ..extras import require

WEIGHTS = (".safetensors", ".onnx", ".npz")
PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
NO_PICKLES = "relpos never unpickles; convert it to safetensors"
INDEX = re.compile(r"\.safetensors\.index(\.\w+)?\.json$")  # it may name a variant, such as fp16
PATIENCE = 10  # seconds to wait for the hub to answer
Wanted = Callable[[str], object]  # true for the names of the tensors to read
Fetch = Callable[[str], Path]  # from a file's name to its place on disk, after any download
Config = dict[str, Any]


class Checkpoint(NamedTuple):
    files: list[Path]  # those that may hold wanted tensors
    config: Callable[[], Config]  # reads config.json, if there is one
    indexed: list[str]  # the name of every tensor, if the model is sharded
    beside: Fetch  # for the other files in the weights' folder


def locate(source: str | Path, wanted: Wanted) -> Checkpoint:
    """`source` is a file, a folder, or ``owner/name`` with or without a path after it."""
    path, parts = Path(source).expanduser().absolute(), str(source).split("/")
    if path.exists():
        folder = path if path.is_dir() else path.parent
        root = folder.parent if folder.name == "onnx" else folder
        files = [*folder.iterdir(), *root.glob("config.json")]
        names = sorted({file.relative_to(root).as_posix() for file in files})
        return _choose(source, names, root.joinpath, path.relative_to(root).as_posix(), wanted)

    repository, inside = "/".join(parts[:2]), "/".join(parts[2:]).strip("/")
    on_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository) and not Path(parts[0]).exists()
    if not on_hub or repository.endswith(WEIGHTS + PICKLES) or isinstance(source, Path):
        raise FileNotFoundError(f"{source} is not a file, a folder or a Hugging Face owner/name")
    return _on_hub(source, repository, inside, wanted)


def _on_hub(source: str, repository: str, inside: str, wanted: Wanted) -> Checkpoint:
    """List the files first, so as to download only those needed: there may be hundreds."""
    hub = require("huggingface_hub", "checkpoints")

    def download(name: str) -> Path:
        try:
            return Path(hub.hf_hub_download(repository, name))
        except Exception as error:  # the client's errors have no common base
            raise OSError(f"could not download {repository}/{name}: {error}") from None

    try:
        names = [file.rfilename for file in hub.model_info(repository, timeout=PATIENCE).siblings]
    except Exception as error:
        with suppress(OSError):  # an earlier download may have all that is needed
            root = Path(hub.snapshot_download(repository, allow_patterns=[], local_files_only=True))
            names = [file.relative_to(root).as_posix() for file in root.rglob("*.*")]
            return _choose(source, names, root.joinpath, inside, wanted)
        raise OSError(f"could not open {repository} on Hugging Face: {error}") from None
    return _choose(source, names, download, inside, wanted)


def _choose(
    source: str | Path, names: list[str], get: Fetch, inside: str, wanted: Wanted
) -> Checkpoint:
    """Pick the weights among `names`. `inside` names a file or a subfolder, or is empty."""
    chosen = inside if inside in names else _weights_among(source, names, inside)
    if chosen.endswith(PICKLES):
        raise ValueError(f"{source} is a pickle checkpoint; {NO_PICKLES}")

    home, files, shards = PurePosixPath(chosen).parent, [chosen], {}
    if chosen.endswith(".json"):  # the index of a sharded model: only some shards are needed
        shards = _read_json(get(chosen)).get("weight_map", {})
        if not shards or not isinstance(shards, dict):
            raise ValueError(f"{chosen} in {source} has no weight_map")
        files = sorted({str(home / str(file)) for name, file in shards.items() if wanted(name)})
        if missing := [file for file in files if file not in names]:
            raise FileNotFoundError(f"{source} lacks the shard {missing[0]}")

    homes = [home, home.parent] if home.name == "onnx" else [home]  # exports go in a subfolder
    configs = [name for place in homes if (name := str(place / "config.json")) in names]

    def config() -> Config:
        return _read_json(get(configs[0])) if configs else {}

    paths = [get(file) for file in files]
    return Checkpoint(paths, config, list(shards), lambda name: get(str(home / name)))


def _weights_among(source: str | Path, names: list[str], folder: str) -> str:
    for usual in ("model.safetensors", "model.safetensors.index.json"):
        if (name := str(PurePosixPath(folder, usual))) in names:
            return name
    names = [name for name in names if PurePosixPath(name).is_relative_to(folder)]
    visible = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    indexes = [name for name in visible if INDEX.search(name)]
    found = indexes or [name for name in visible if name.lower().endswith(WEIGHTS)]
    if len(found) == 1:
        return found[0]
    if found:
        example = PurePosixPath(str(source), PurePosixPath(found[0]).relative_to(folder))
        raise ValueError(f"{source} holds {len(found)} models; name one, such as {example}")
    if any(name.endswith(PICKLES) for name in names):
        raise ValueError(f"{source} holds only a pickle checkpoint; {NO_PICKLES}")
    raise FileNotFoundError(f"there is no .safetensors, .onnx or .npz file at {source}")


def _read_json(path: Path) -> Config:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} does not hold a JSON object")
    return content
