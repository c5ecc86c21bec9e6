"""`read_tables`: find a checkpoint's position tables, and put them in our convention."""

import re
from os import PathLike
from pathlib import Path

import numpy as np

from ..arguments import Array, MaxDistance, window
from ..nn.characters import CharacterModel
from ..nn.saving import load
from ..nn.schemes.shaw import Shaw
from ..nn.schemes.t5 import T5, bias_by_offset
from .custom import custom_tables, leads, matches
from .families import FAMILIES, family_tables, recognise
from .record import Tables
from .sources import Checkpoint, Wanted, locate
from .tensors import Shapes, Tensors, file_kind, read_tensors


def read_tables(
    source: str | Path | CharacterModel,
    *,
    max_distance: MaxDistance | None = None,
    a_k: str | None = None,
    a_v: str | None = None,
    beyond: str | None = None,
) -> list[Tables]:
    """Read the relative position tables of a checkpoint, a `Tables` for each layer, in order.

    Each one's ``note`` says what was converted.

    Parameters
    ----------
    source
        A model from `relpos.nn.train`, live or saved; a ``.safetensors``, ``.onnx`` or ``.npz``
        file; a model folder; or a Hugging Face name: ``owner/name`` or ``owner/name/path/to/file``.
    max_distance
        ``(left, right)``, for a checkpoint whose config does not give it.
    a_k, a_v
        Glob patterns, such as ``"*.rel_k"``, for tables whose names relpos does not know.
        Tables that it does know are still converted, unless `beyond` is given.
    beyond
        ``"clip"`` or ``"zero"``: what pairs past the reach of those tables get.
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
    elif patterns:
        layers = _read_named(source, patterns, given, beyond)
    else:
        layers = _read_recognised(source, given)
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


def _read_recognised(source: str | Path, given: tuple[int, int] | None) -> list[Tables]:
    checkpoint = locate(source, recognise)
    if checkpoint.files and file_kind(checkpoint.files[0]) == "relpos":
        return _read_own(load(checkpoint.files[0]), str(source))
    tensors, shapes = _read(checkpoint, recognise)
    if not tensors:
        families = ", ".join(family.name for family in FAMILIES)
        raise ValueError(f"{source} has no relative position tables of {families}. {leads(shapes)}")
    return family_tables(tensors, checkpoint.config(), given)


def _read_named(
    source: str | Path, patterns: dict[str, str], given: tuple[int, int] | None, beyond: str | None
) -> list[Tables]:
    def wanted(name: str) -> bool:
        return any(matches(name, pattern) for pattern in patterns.values())

    def is_known(name: str, side: str) -> bool:
        match = recognise(name)
        return match is not None and match[2] in (side, "bias")

    checkpoint = locate(source, wanted)
    tensors, shapes = _read(checkpoint, wanted)
    names = {side: [n for n in tensors if matches(n, text)] for side, text in patterns.items()}
    for side, pattern in patterns.items():
        if not names[side]:
            raise ValueError(f"{side}={pattern!r} matches no tensor of {source}. {leads(shapes)}")
    if beyond is None and all(is_known(name, side) for side in names for name in names[side]):
        return family_tables(tensors, checkpoint.config(), given)
    return custom_tables(tensors, names, given, beyond)


def _read(checkpoint: Checkpoint, wanted: Wanted) -> tuple[Tensors, Shapes]:
    tensors, shapes = read_tensors(checkpoint, wanted)
    if absent := [name for name in checkpoint.indexed if wanted(name) and name not in tensors]:
        raise ValueError(f"{absent[0]} is not in the shard that the index names for it")
    return {n: _as_table(n, tensors[n]) for n in sorted(tensors, key=_layer_order)}, shapes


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
