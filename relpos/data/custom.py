"""Tables under names of the user's own, and help in finding those names."""

import re
from collections.abc import Iterable

from ..arguments import Array
from .families import Stored
from .record import Tables

TELLING = re.compile(r"(?i)(?<![a-z])(rel(?!u)|dist(?!il)|pos|rp[er]|shaw|offset|[aw]_?[kv]$|er?$)")
LAYER_NUMBER = re.compile(r"(?<![^\W_])\d+(?![^\W_])")
WORD = r"[A-Za-z]+|\d+"
MOST_LISTED = 8


def custom_tables(
    tensors: dict[str, Array],
    names: dict[str, list[str]],
    given: tuple[int, int] | None,
    beyond: str,
) -> list[Tables]:
    """`names` has the tensors of "a_k", of "a_v" or of both, each in order of layer."""
    numbers = [[re.findall(r"\d+", name) for name in found] for found in names.values()]
    if numbers[0] != numbers[-1] and max(map(len, numbers)) > 1:
        raise ValueError(
            f"the tables do not pair up by layer number: a_k matches {_listed(names['a_k'])}, and "
            f"a_v matches {_listed(names['a_v'])}; narrow the patterns, or give one at a time"
        )
    layers = []
    for group in zip(*names.values(), strict=True):
        name = _merged(group[0], group[-1])
        tables = {side: tensors[tensor] for side, tensor in zip(names, group, strict=True)}
        reach = Stored(name, tables, {}, given).reach(given)
        a_k, a_v = tables.get("a_k"), tables.get("a_v")
        note = "read as stored, with row 0 for the key furthest to the left"
        layers.append(Tables(name, "custom", reach, beyond, a_k, a_v, note=note))
    return layers


def _merged(first: str, second: str) -> str:
    """The first name, with * for each word that the second lacks."""
    words = re.findall(WORD, second)
    return re.sub(WORD, lambda word: word[0] if word[0] in words else "*", first)


def leads(names: Iterable[str]) -> str:
    """Say which tensors look like tables, and how to name them."""
    patterns = list(dict.fromkeys(LAYER_NUMBER.sub("*", name) for name in names))
    likely = list(filter(TELLING.search, patterns))
    opening = "These may be tables" if likely else "No name suggests a table, among"
    flags = "--a-k PATTERN and --a-v PATTERN (in Python, a_k= and a_v=)"
    return f"{opening}: {_listed(likely or patterns)}. Name yours with {flags}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(map(repr, names[:MOST_LISTED])) + more
