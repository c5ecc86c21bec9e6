"""What tokens and offsets are called, in a figure or in the explorer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

Tokens = Iterable[object] | None


def token_names(name: str, tokens: object, count: int, sequences: int = 1) -> list[list[str]]:
    """Return `count` printable names for each sequence, or refuse `tokens` by name."""
    items = _plain(tokens)
    if isinstance(tokens, bytes) and len(tokens) == count:  # a model that reads bytes
        items = [bytes([byte]) for byte in tokens]
    # A set has no order, and a tokenizer's dict would give the names of its fields.
    if isinstance(items, set | frozenset | Mapping) or not np.iterable(items):
        raise TypeError(f"{name} must be a list of names, got {type(tokens).__name__}")
    hint = "; a string is read a character at a time" if isinstance(items, str) else ""
    items = list(map(_plain, items))
    lists = list | tuple | range if len(items) == sequences else list  # a tuple can be one name
    nested = items and all(isinstance(item, lists) for item in items)
    batch = items if nested else [items] * sequences
    if len(batch) != sequences:
        raise ValueError(f"{name} has {len(batch)} lists of names for {sequences} sequence(s)")
    side = "keys" if name == "tokens" else "queries"
    for row in batch:
        if len(row) != count:
            raise ValueError(
                f"{name} name the {side}: got {len(row)} tokens for {count} {side}{hint}"
            )
    return [["".join(map(_printable, str(_plain(token)))) for token in row] for row in batch]


def _plain(given: Any) -> Any:
    """Any framework's tensor becomes lists and Python's own values, and bytes become text."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    elif hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    return given.decode(errors="backslashreplace") if isinstance(given, bytes) else given


def _printable(character: str) -> str:
    if character.isprintable() or character in "\u200c\u200d":  # these shape emoji and Persian
        return character.replace(" ", "␣")
    return ascii(character)[1:-1]


def named_after_keys(keys: list[str], first: int, n_q: int) -> list[str]:
    """Each query takes the name of the key that it sits at, or else its position."""
    return [keys[i] if 0 <= i < len(keys) else str(i) for i in range(first, first + n_q)]


def signed_text(number: str) -> str:
    return number.replace("-", "−")


def offset_label(offset: int, left: float = np.inf, right: float = np.inf) -> str:
    """A signed offset, marked if it stands for everything beyond it too."""
    if left == right == 0:
        return "any"
    end = "≤ " if offset == -left else "≥ " if offset == right else ""
    return end + (signed_text(f"{offset:+d}") if offset else "0")
