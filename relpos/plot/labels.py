"""The names of the queries and the keys, along the sides of a map."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..arguments import Array, first_query
from .fonts import drawable
from .style import signed_text, text_width, token_ticks

Tokens = Sequence[object] | None
MOST_LABELLED = 64  # rows or columns; more are left as numbers
LONGEST = 20  # letters of one name
LINE, LETTER = 0.1, 0.085  # inches


@dataclass(frozen=True)
class Labels:
    """A side without names is numbered: the keys from 0, and the queries from `first`."""

    queries: list[str]
    keys: list[str]
    first: int
    fonts: list[str]

    @property
    def panel(self) -> Array:
        """The width and height, in inches, at which the names do not overlap."""
        return np.array([LINE * len(self.keys), LINE * len(self.queries)])

    @property
    def margins(self) -> Array:
        """The inches that the names may take, on the left and below."""
        sides = (self.queries, self.keys)
        return np.array([LETTER * max(map(text_width, names), default=0) for names in sides])

    @property
    def are_long(self) -> bool:
        """Too long to repeat beside every panel."""
        return bool(self.margins.max() > 8 * LETTER)

    def draw(self, ax: Axes, queries: bool = True, keys: bool = True) -> None:
        """Label both sides of a map, or leave one bare for a neighbour's labels to serve."""
        first = self.first
        ax.yaxis.set_major_formatter(lambda row, _: signed_text(str(round(row) + first)))
        for axis, names, shown, label in [
            (ax.yaxis, self.queries, queries, "query i"),
            (ax.xaxis, self.keys, keys, "key j"),
        ]:
            axis.set_label_text(label if shown else "")
            if not shown:
                axis.set_visible(False)
            elif names:
                token_ticks(axis, names, family=self.fonts)


def pair_labels(
    shape: tuple[int, ...], tokens: Tokens, query_tokens: Tokens, query_start: int | None
) -> Labels:
    """Without `query_tokens`, a query is named after the key that it sits at, or its position."""
    n_q, n_k = shape
    keys = _names("tokens", tokens, n_k, "keys")
    queries = _names("query_tokens", query_tokens, n_q, "queries")
    if keys and not queries and n_q > n_k and query_start is None:
        raise ValueError(
            f"tokens name the {n_k} keys, and there are {n_q} queries; name those with "
            "query_tokens, or place them among the keys with query_start"
        )
    unplaced = query_start is None and (bool(queries) or n_q > n_k)
    first = 0 if unplaced else first_query(n_q, n_k, query_start)
    if keys and not queries:
        queries = [keys[i] if 0 <= i < n_k else str(i) for i in range(first, first + n_q)]
    queries, keys = (names if len(names) <= MOST_LABELLED else [] for names in (queries, keys))
    texts, fonts = drawable([_shortened(name) for name in queries + keys])
    texts = [_shortened(text) for text in texts]  # a character's code is longer than it
    return Labels(texts[: len(queries)], texts[len(queries) :], first, fonts)


def as_list(name: str, tokens: Any) -> list[Any]:
    """A set has no order, and a tokenizer's dict would give the names of its fields."""
    if isinstance(tokens, set | frozenset | Mapping) or not np.iterable(tokens):
        raise TypeError(f"{name} must be a list of names, got {type(tokens).__name__}")
    return list(tokens.tolist() if hasattr(tokens, "tolist") else tokens)


def _names(name: str, tokens: Any, count: int, side: str) -> list[str]:
    if tokens is None:
        return []
    given = as_list(name, tokens)
    if len(given) == 1 and isinstance(given[0], list):  # a batch of one sentence
        given = given[0]
    if len(given) != count:
        hint = "; a string is read a character at a time" if isinstance(tokens, str) else ""
        raise ValueError(
            f"{name} name the {side}: got {len(given)} tokens for {count} {side}{hint}"
        )
    return ["".join(map(_visible, str(token))) for token in given]


def _visible(character: str) -> str:
    if unicodedata.category(character) == "Cc":
        return repr(character)[1:-1]
    return "␣" if character == " " else character


def _shortened(text: str) -> str:
    """Keep both ends of a long name, since names that begin alike tend to end differently."""
    if text_width(text) <= LONGEST:
        return text
    end = (LONGEST - 1) * len(text) // text_width(text) // 2
    return f"{text[:end]}…{text[-end:]}"
