"""Read a few named tensors from a checkpoint, without PyTorch and without unpickling."""

import re
import zipfile
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ..arguments import Array
from ..extras import require
from .sources import NO_PICKLES, Checkpoint, Fetch, Wanted

Tensors = dict[str, Array]
Shapes = dict[str, tuple[int, ...] | None]  # None for a tensor that was not opened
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
    zipped = start.startswith(b"PK") or (kind == "npz" and not pickled)
    members = _zip_members(path) if zipped else []
    if pickled or any(name.endswith(".pkl") for name in members):
        raise ValueError(f"{path} is a pickle checkpoint; {NO_PICKLES}")
    if kind not in ("safetensors", "onnx", "npz"):
        raise ValueError(f"{path} is not a .safetensors, .onnx or .npz file")
    return "relpos" if "header.npy" in members else kind


def read_tensors(checkpoint: Checkpoint, wanted: Wanted) -> tuple[Tensors, Shapes]:
    """Return the wanted tensors, and the shapes of all. Half precision becomes float32."""
    tensors: Tensors = {}
    shapes: Shapes = dict.fromkeys(checkpoint.indexed)
    for path in checkpoint.files:
        kind = file_kind(path)
        if kind == "safetensors":
            found, seen = _read_safetensors(path, wanted)
        elif kind == "onnx":
            found, seen = _read_onnx(path, wanted, checkpoint.beside)
        else:
            found, seen = _read_npz(path, wanted)
        tensors |= found
        shapes |= seen
    for name, tensor in tensors.items():
        _check_type(name, tensor.dtype.name)
        tensors[name] = tensor.astype(np.float64 if tensor.itemsize == 8 else np.float32)
    return tensors, shapes


def _check_type(name: str, dtype: str) -> None:
    """Integers and 8-bit floats need a scale, which each tool stores in its own way."""
    if dtype not in FLOATS:
        raise ValueError(
            f"{name} has dtype {dtype}; save it as float32, or if it is quantised, "
            "use the model's float weights"
        )


def _zip_members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except Exception as error:  # one wrong bit can make zipfile raise almost anything
        raise ValueError(f"{path} is damaged or cut short: {error}") from None


def _read_safetensors(path: Path, wanted: Wanted) -> tuple[Tensors, Shapes]:
    safetensors = require("safetensors", "checkpoints")
    require("ml_dtypes", "checkpoints")  # importing it teaches NumPy bfloat16
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            unread = {name: file.get_slice(name) for name in list(file.keys())}
            for name in filter(wanted, unread):
                _check_type(name, unread[name].get_dtype())
            tensors = {name: file.get_tensor(name) for name in filter(wanted, unread)}
            return tensors, {name: tuple(tensor.get_shape()) for name, tensor in unread.items()}
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is cut short, or its header is wrong: {error}") from None


def _read_npz(path: Path, wanted: Wanted) -> tuple[Tensors, Shapes]:
    """The shapes only help to find tables, so other arrays are read only if none is wanted."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            tensors = {name: np.asarray(archive[name]) for name in filter(wanted, archive)}
            return tensors, {name: None if tensors else np.shape(archive[name]) for name in archive}
    except Exception as error:
        if "allow_pickle" in str(error):
            raise ValueError(f"{path} holds pickled objects; save each table as an array") from None
        raise ValueError(f"{path} is damaged: {error!r}") from None


def _read_onnx(path: Path, wanted: Wanted, beside: Fetch) -> tuple[Tensors, Shapes]:
    onnx = require("onnx", "checkpoints")
    decode_error = require("google.protobuf.message", "checkpoints").DecodeError
    damaged = f"{path} is cut short, or is not a whole ONNX model"
    try:
        stored = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
    except decode_error as error:
        raise ValueError(f"{damaged}: {error}") from None
    if not all(isinstance(tensor.name, str) for tensor in stored):
        raise ValueError(f"{damaged}: a tensor's name is not text")

    tensors = {}
    for tensor in stored:
        if (plain := QUANTISED.sub("", tensor.name)) != tensor.name and wanted(plain):
            raise ValueError(f"{plain} is quantised in {path}; use the model's float weights")
        if wanted(tensor.name):
            if tensor.data_location == tensor.EXTERNAL:
                tensor.raw_data = _external_bytes(path, tensor, beside)
                tensor.data_location = tensor.DEFAULT
            try:
                tensors[tensor.name] = onnx.numpy_helper.to_array(tensor)
            except (ValueError, TypeError, KeyError) as error:
                raise ValueError(f"{damaged}: {error}") from None
    return tensors, {tensor.name: tuple(tensor.dims) for tensor in stored}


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
