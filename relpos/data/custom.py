"""Tables under names of the user's own, and help in finding those names."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from math import prod

from ..arguments import Array, window
from .families import ASK_FOR_WINDOW
from .record import Tables
from .tensors import Shapes

TELLING = re.compile(
    r"(?<![a-z])(rel(?!u)|dist(?!il)|rp[er]|shaw|offset|[aw]_?[kv]$)", re.IGNORECASE
)
MOST_ROWS = 1025  # a tensor with more, and no telling name, is probably a vocabulary
MOST_LISTED = 6


def matches(name: str, pattern: str) -> bool:
    """A name matches itself, even if it has brackets, which mean something else in a glob."""
    return name == pattern or fnmatchcase(name, pattern)


def custom_tables(
    tensors: dict[str, Array],
    names: dict[str, list[str]],
    given: tuple[int, int] | None,
    beyond: str | None,
) -> list[Tables]:
    """`names` has the tensors of "a_k", of "a_v" or of both, each in order of layer."""
    if len(names) == 2:
        _check_paired(names["a_k"], names["a_v"])
    layers = []
    for group in zip(*names.values(), strict=True):
        name, _ = _merged(group[0], group[-1])
        tables = {side: tensors[tensor] for side, tensor in zip(names, group, strict=True)}
        sides = _window(name, list(tables.values()), given)
        a_k, a_v = tables.get("a_k"), tables.get("a_v")
        note = "read as stored, with row 0 for the key furthest to the left"
        layers.append(Tables(name, "custom", sides, beyond or "clip", a_k, a_v, note=note))
    return layers


def _window(name: str, tables: list[Array], given: tuple[int, int] | None) -> tuple[int, int]:
    rows = tables[0].shape[-2]
    if tables[-1].shape[-2] != rows:
        raise ValueError(f"in {name}, a_k has {rows} rows and a_v has {tables[-1].shape[-2]}")
    if given is None and rows % 2 == 0:
        raise ValueError(
            f"{name} has shape {tables[0].shape}: {rows} rows, so none is the middle one; "
            f"{ASK_FOR_WINDOW}"
        )
    return window(given, rows, name)


def _check_paired(a_k: list[str], a_v: list[str]) -> None:
    """Each layer's two names must differ in the same way, or layers would be mixed up."""
    if len(a_k) != len(a_v) or len({_merged(*pair)[1] for pair in zip(a_k, a_v, strict=True)}) > 1:
        raise ValueError(
            f"the tables do not pair up by layer: a_k matches {_listed(a_k)}, and a_v matches "
            f"{_listed(a_v)}; narrow the patterns, or give one at a time"
        )


def _merged(first: str, second: str) -> tuple[str, tuple[str, ...]]:
    """The two names with * where they differ, and what each has there."""
    if first == second:
        return first, ()
    start = _shared_start(first, second)
    rests = [name.removeprefix(start) for name in (first, second)]
    end = _shared_start(*(rest[::-1] for rest in rests))[::-1]
    return f"{start}*{end}", tuple(rest.removesuffix(end) for rest in rests)


def _shared_start(first: str, second: str) -> str:
    while not second.startswith(first):
        first = first[:-1]
    return first


def leads(shapes: Shapes) -> str:
    """Say which tensors look like tables, and how to name them."""
    possible = {n: s for n, s in shapes.items() if s is None or (len(s) > 1 and prod(s[:-3]) == 1)}
    likely = [name for name in possible if TELLING.search(name)] or [
        name for name, s in possible.items() if s and s[-2] % 2 and 1 < s[-2] <= MOST_ROWS
    ]
    if not likely and len(possible) <= MOST_LISTED:
        likely = list(possible)
    flags = "with --a-k PATTERN and --a-v PATTERN (in Python, a_k= and a_v=)"
    if not likely:
        return f"No tensor looks like a table. If you know better, name them {flags}"
    groups = Counter((re.sub(r"(?<![^\W_])\d+(?![^\W_])", "*", n), possible[n]) for n in likely)
    entries = [
        f"'{pattern}' ({count}{f' of shape {shape}' if shape else ''})"
        for (pattern, shape), count in groups.items()
    ]
    return f"These may be tables: {_listed(entries)}. Name yours {flags}"


def _listed(entries: list[str]) -> str:
    more = f" and {len(entries) - MOST_LISTED} more" if len(entries) > MOST_LISTED else ""
    return ", ".join(entries[:MOST_LISTED]) + more
