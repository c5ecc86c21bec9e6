"""Read a few named tensors from a checkpoint, without PyTorch and without unpickling."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ..arguments import Array
from ..extras import require
from .sources import NO_PICKLES, Checkpoint, Fetch, Wanted

Contents = tuple[dict[str, Array], list[str]]  # the wanted tensors, and the names of all
FLOATS = {"float16", "bfloat16", "float32", "float64", "F16", "BF16", "F32", "F64"}
QUANTISED = re.compile(r"_(quantized|Q\d)$")  # what onnxruntime's tools add to a tensor's name


def file_kind(path: Path) -> str:
    """Return "safetensors", "onnx", "npz" or "relpos", or say what the file is instead."""
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise ValueError(f"{path} is empty")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError(f"{path} is a Git LFS pointer, not the weights; run `git lfs pull`")
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise ValueError(f"{path} is a web page, not the weights; download the file itself")
    if start[8:10] == b'{"':
        return "safetensors"
    kind = path.suffix.lower()[1:]
    pickled = start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
    members = []
    if start.startswith(b"PK") or (kind == "npz" and not pickled):
        with _reading(path), zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    if pickled or any(name.endswith(".pkl") for name in members):
        raise ValueError(f"{path} is a pickle checkpoint; {NO_PICKLES}")
    if kind not in ("safetensors", "onnx", "npz"):
        raise ValueError(f"{path} is not a .safetensors, .onnx or .npz file")
    return "relpos" if "header.npy" in members else kind


def read_tensors(checkpoint: Checkpoint, wanted: Wanted) -> Contents:
    """Half precision becomes float32."""
    tensors, names = {}, list(checkpoint.indexed)
    for path in checkpoint.files:
        if (kind := file_kind(path)) == "onnx":
            found, seen = _read_onnx(path, wanted, checkpoint.beside)
        else:
            found, seen = (_read_safetensors if kind == "safetensors" else _read_npz)(path, wanted)
        for name, tensor in found.items():
            _check_type(name, tensor.dtype.name)
            tensors[name] = tensor.astype(np.float64 if tensor.itemsize == 8 else np.float32)
        names += seen
    if absent := [name for name in filter(wanted, names) if name not in tensors]:
        raise ValueError(f"{absent[0]} is not in the shard that the index names for it")
    return tensors, names


def _check_type(name: str, dtype: str) -> None:
    """Integers and 8-bit floats need a scale, which each tool stores in its own way."""
    if dtype not in FLOATS:
        raise ValueError(
            f"{name} has dtype {dtype}; save it as float32, or if it is quantised, "
            "use the model's float weights"
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """One wrong bit in a file can make its library raise almost anything."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{path} is damaged, cut short, or not plain arrays: {error}") from None


def _read_safetensors(path: Path, wanted: Wanted) -> Contents:
    safetensors = require("safetensors", "checkpoints")
    require("ml_dtypes", "checkpoints")  # importing it teaches NumPy bfloat16
    with _reading(path):
        file = safetensors.safe_open(path, framework="numpy")
    with file:
        names = file.keys()
        for name in filter(wanted, names):
            _check_type(name, file.get_slice(name).get_dtype())
        return {name: file.get_tensor(name) for name in filter(wanted, names)}, names


def _read_npz(path: Path, wanted: Wanted) -> Contents:
    with _reading(path), np.load(path, allow_pickle=False) as file:
        return {name: np.asarray(file[name]) for name in filter(wanted, file)}, file.files


def _read_onnx(path: Path, wanted: Wanted, beside: Fetch) -> Contents:
    onnx = require("onnx", "checkpoints")
    with _reading(path):
        stored = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
        if not all(isinstance(tensor.name, str) for tensor in stored):
            raise ValueError("a tensor's name is not text")
    tensors = {}
    for tensor in stored:
        if (plain := QUANTISED.sub("", tensor.name)) != tensor.name and wanted(plain):
            raise ValueError(f"{plain} is quantised in {path}; use the model's float weights")
        if wanted(tensor.name):
            if tensor.data_location == tensor.EXTERNAL:
                tensor.raw_data = _external_bytes(path, tensor, beside)
                tensor.data_location = tensor.DEFAULT
            with _reading(path):
                tensors[tensor.name] = onnx.numpy_helper.to_array(tensor)
    return tensors, [tensor.name for tensor in stored]


def _external_bytes(path: Path, tensor: Any, beside: Fetch) -> bytes:
    """onnx's own loader refuses links, and every file in the Hugging Face cache is one."""
    entry = {item.key: item.value for item in tensor.external_data}
    location = entry.get("location", "")
    kept = f"{path} keeps {tensor.name} in the file {location}"
    place = PureWindowsPath(location)  # this splits at both kinds of slash
    if place.anchor or ".." in place.parts:
        raise ValueError(f"{kept}, which is outside the model's folder")
    if not (data := beside(location)).is_file():
        raise FileNotFoundError(f"{kept}, which is not beside it")
    start, size = int(entry.get("offset", 0)), data.stat().st_size
    length = int(entry.get("length", size - start))
    if not 0 <= start <= start + length <= size:
        raise ValueError(f"{kept}, which is cut short")
    with data.open("rb") as file:
        file.seek(start)
        return file.read(length)
