"""`read_tables`: find a checkpoint's position tables, and put them in our convention."""

import re
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path

import numpy as np

from ..arguments import Array, MaxDistance, window
from ..nn.characters import CharacterModel
from ..nn.saving import load
from ..nn.schemes.shaw import Shaw
from ..nn.schemes.t5 import T5, bias_by_offset
from .custom import custom_tables, leads
from .families import family_tables, recognise
from .record import Tables
from .sources import locate
from .tensors import file_kind, read_tensors


def read_tables(
    source: str | Path | CharacterModel,
    *,
    max_distance: MaxDistance | None = None,
    a_k: str | None = None,
    a_v: str | None = None,
    beyond: str | None = None,
) -> list[Tables]:
    """Read the relative position tables of a checkpoint, a `Tables` for each layer, in order.

    `source` is a model from `relpos.nn.train`, a file or folder of weights, or a Hugging Face name.
    `max_distance` is for a checkpoint whose config does not give it. `a_k` and `a_v` are glob
    patterns for tables under names of your own, whose far pairs get what `beyond` says: "clip" or
    "zero". See docs/checkpoints.md.
    """
    given = None if max_distance is None else window(max_distance)
    patterns = {side: text for side, text in [("a_k", a_k), ("a_v", a_v)] if text is not None}
    for side, pattern in patterns.items():
        if not isinstance(pattern, str):
            raise TypeError(f"{side} must be a pattern such as '*.rel_k', got {pattern!r}")
    if beyond not in (None, "clip", "zero"):
        raise ValueError(f'beyond must be "clip" or "zero", got {beyond!r}')

    if isinstance(source, CharacterModel):
        if patterns:
            raise ValueError("a_k and a_v name tensors in a file, so leave them out for a model")
        layers = _read_own(source, "the model")
    elif not isinstance(source, str | PathLike):
        raise TypeError(
            "source must be a path, a Hugging Face name or a model from relpos.nn, "
            f"got {type(source).__name__}; save any other model as safetensors"
        )
    else:
        layers = _read_saved(source, patterns, given, beyond)
    _check_agrees(layers, given, beyond)
    return layers


def own_tables(model: CharacterModel) -> list[Tables]:
    """Empty for a scheme that stores no table by offset."""
    layers, k, causal = [], model.config.max_distance, model.config.causal
    for number, block in enumerate(model.encoder.blocks):
        name, scheme = f"layer {number}", block.attention.positions
        if isinstance(scheme, T5):
            reach = (scheme.reach, 0 if causal else scheme.reach)
            bias = bias_by_offset(scheme.by_bucket, reach)
            layers.append(Tables(name, "relpos", reach, "clip", bias=bias))
        elif isinstance(scheme, Shaw):
            tables = {side: table.value.copy() for side, table in scheme.tables.items()}
            a_k, a_v = tables.get("a_k"), tables.get("a_v")
            beyond = "zero" if scheme.zero_beyond else "clip"
            note = "the model is causal, so rows past offset 0 are never used" if causal else ""
            layers.append(Tables(name, "relpos", (k, k), beyond, a_k, a_v, note=note))
    return layers


def _check_agrees(layers: list[Tables], given: tuple[int, int] | None, beyond: str | None) -> None:
    """Refuse options that contradict the checkpoint, so that none is ignored."""
    windows = {layer.max_distance for layer in layers}
    # One number for a T5 decoder's reach arrives as a pair.
    reaches = {(layer.max_distance[0],) * 2 for layer in layers if layer.family == "T5"}
    if given and given not in windows | reaches:
        name, reach = layers[0].name, layers[0].max_distance
        raise ValueError(f"max_distance={given} does not fit {name}, which reaches {reach}")
    for layer in layers:
        if beyond not in (None, layer.beyond):
            raise ValueError(
                f"beyond={beyond!r} does not fit {layer.name}, where {layer.family} has "
                f"{layer.beyond!r}; to read its tables your own way, name them with --a-k and --a-v"
            )


def _read_own(model: CharacterModel, name: str) -> list[Tables]:
    if not (layers := own_tables(model)):
        raise ValueError(f"{name} has no tables: its positions are {model.config.positions}")
    return layers


def _read_saved(
    source: str | Path, patterns: dict[str, str], given: tuple[int, int] | None, beyond: str | None
) -> list[Tables]:
    def wanted(name: str) -> object:
        return any(_matches(name, p) for p in patterns.values()) if patterns else recognise(name)

    checkpoint = locate(source, wanted)
    if not patterns and checkpoint.files and file_kind(checkpoint.files[0]) == "relpos":
        return _read_own(load(checkpoint.files[0]), str(source))
    stored, every_name = read_tensors(checkpoint, wanted)
    tensors = {name: _as_table(name, stored[name]) for name in sorted(stored, key=_layer_order)}

    names = {side: [n for n in tensors if _matches(n, p)] for side, p in patterns.items()}
    for side, pattern in patterns.items():
        if not names[side]:
            raise ValueError(f"{side}={pattern!r} matches no tensor. {leads(every_name)}")
    if not tensors:
        raise ValueError(f"{source} has no tables that relpos knows. {leads(every_name)}")
    if any(beyond or not _is_known(name, side) for side in names for name in names[side]):
        return custom_tables(tensors, names, given, beyond or "clip")
    return family_tables(tensors, checkpoint.config(), given)


def _matches(name: str, pattern: str) -> bool:
    """A name matches itself, even if it has brackets, which mean something else in a glob."""
    return name == pattern or fnmatchcase(name, pattern)


def _is_known(name: str, side: str) -> bool:
    match = recognise(name)
    return match is not None and match[1] in (side, "bias")


def _as_table(name: str, tensor: Array) -> Array:
    """``(rows, d)``, or ``(heads, rows, d)`` if there are several heads."""
    table = tensor
    while table.ndim > 2 and len(table) == 1:
        table = table[0]
    if table.ndim not in (2, 3) or not table.size:
        raise ValueError(f"{name} has shape {tensor.shape}, which is not that of a table")
    if not np.isfinite(table).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return table


def _layer_order(name: str) -> tuple[bool, list[int | str]]:
    """Encoders before decoders, and layer 2 before layer 10."""
    return "decoder" in name, [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", name)]
