"""What tokens and offsets are called, in a figure or in the explorer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..attention.records import Inputs

Tokens = Iterable[object] | None


def token_names(name: str, tokens: object, count: int, sequences: int = 1) -> list[list[str]]:
    """Return `count` printable names for each sequence, or refuse `tokens` by name."""
    items = _plain(tokens)
    # A set has no order, and a tokenizer's dict would give the names of its fields.
    if isinstance(items, set | frozenset | Mapping) or not np.iterable(items):
        raise TypeError(f"{name} must be a list of names, got {type(tokens).__name__}")
    hint = "; a string is read a character at a time" if isinstance(items, str) else ""
    items = list(map(_plain, items))
    lists = list | tuple | range if len(items) == sequences else list  # a tuple can be one name
    is_nested = items and all(isinstance(item, lists) for item in items)
    batch = items if is_nested else [items] * sequences
    if len(batch) != sequences:
        raise ValueError(f"{name} has {len(batch)} lists of names for {sequences} sequence(s)")
    side = "keys" if name == "tokens" else "queries"
    for row in batch:
        if len(row) != count:
            raise ValueError(
                f"{name} name the {side}: got {len(row)} tokens for {count} {side}{hint}"
            )
    return [[printable(str(_plain(token))) for token in row] for row in batch]


def _plain(given: Any) -> Any:
    """Any framework's tensor becomes lists and Python's own values, and bytes become text."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    elif hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    return given.decode(errors="backslashreplace") if isinstance(given, bytes) else given


def printable(text: str) -> str:
    """Show each space, and write the code of whatever cannot be seen."""
    joiners = "\u200c\u200d"  # these shape emoji and Persian
    shown = (c if c.isprintable() or c in joiners else ascii(c)[1:-1] for c in text)
    return "".join(shown).replace(" ", "␣")


def query_names(keys: list[str], n_q: int, start: int | None) -> list[str]:
    """Each query takes the name of the key that it sits at, or else its position.

    With no `start`, the queries may be another sentence's words, so they are numbered.
    """
    if start is None:
        return [str(i) for i in range(n_q)]
    return [keys[i] if 0 <= i < len(keys) else str(i) for i in range(start, start + n_q)]


def known_start(x: Inputs) -> int | None:
    """The first query's position, if this call shows that its queries are among its keys."""
    n_q, n_k = x.pairs[-2:]
    if n_q == n_k or x.query_start != max(n_k - n_q, 0):  # any other start was chosen
        return x.query_start
    uses_offsets = x.causal or (x.relations is None and x.given.keys() & {"a_k", "a_v"})
    return x.query_start if uses_offsets and n_q < n_k else None


def signed_text(number: str) -> str:
    return number.replace("-", "−")


def offset_label(offset: float, left: float = np.inf, right: float = np.inf) -> str:
    """A signed offset, marked if it stands for everything beyond it too."""
    if left == right == 0:
        return "any"
    end = "≤ " if offset == -left else "≥ " if offset == right else ""
    return end + (signed_text(f"{round(offset):+d}") if round(offset) else "0")
