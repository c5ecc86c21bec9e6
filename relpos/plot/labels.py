"""Fit the names of the queries and the keys along a map's sides, in fonts that can draw them."""

import warnings
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from ..arguments import Array, integer
from .names import Tokens, query_names, signed_text, token_names
from .style import text_width, token_ticks

MOST_LABELLED = 64  # rows or columns; more are left as numbers
LONGEST = 20  # letters of one name
LINE, LETTER = 0.1, 0.085  # inches
PLACEHOLDERS = ("lastresort", "adobeblank")  # fonts that claim every character, and draw none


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

    def draw(self, ax: Axes, queries: bool = True, keys: bool = True) -> None:
        """Label both sides of a map, or leave one bare for a neighbour's labels to serve."""
        ax.yaxis.set_major_formatter(lambda row, _: signed_text(str(round(row) + self.first)))
        ax.set(xlabel="key j", ylabel="query i")
        for axis, names, shown in [(ax.yaxis, self.queries, queries), (ax.xaxis, self.keys, keys)]:
            axis.set_visible(shown)
            if shown and names:
                token_ticks(axis, names, family=self.fonts)


def pair_labels(
    shape: tuple[int, ...], tokens: Tokens, query_tokens: Tokens, query_start: int | None
) -> Labels:
    """Without `query_tokens`, a query is named after the key that it sits at, if that is known."""
    n_q, n_k = shape
    start = None if query_start is None else integer("query_start", query_start)
    if start is None and n_q == n_k:
        start = 0
    keys = [] if tokens is None else token_names("tokens", tokens, n_k)[0]
    if query_tokens is not None:
        queries = token_names("query_tokens", query_tokens, n_q)[0]
    else:
        queries = query_names(keys, n_q, start) if keys else []
    queries, keys = (names if len(names) <= MOST_LABELLED else [] for names in (queries, keys))
    fonts, codes = _fonts_for("".join(queries + keys))
    queries = [_shortened(name.translate(codes)) for name in queries]
    keys = [_shortened(name.translate(codes)) for name in keys]
    return Labels(queries, keys, start or 0, fonts)


def _shortened(text: str) -> str:
    """Keep both ends of a long name, since names that begin alike tend to end differently."""
    if text_width(text) <= LONGEST:
        return text
    end = (LONGEST - 1) * len(text) // text_width(text) // 2
    return f"{text[:end]}…{text[-end:]}"


def _fonts_for(text: str) -> tuple[list[str], dict[int, str]]:
    """The font families to draw a text in, and a code for each character that no font has."""
    families = list(mpl.rcParams["font.family"])
    missing = set(text)
    for family in families:
        missing -= _glyphs(font_manager.findfont(FontProperties(family=[family])), missing)
    installed = filter(_is_ordinary, font_manager.fontManager.ttflist)
    for font in sorted(installed, key=lambda f: ("Sans" not in f.name, "Mono" in f.name, f.name)):
        if missing and (found := _glyphs(font.fname, missing)):
            families.append(font.name)
            missing -= found
    codes = {ord(character): ascii(character)[1:-1] for character in sorted(missing)}
    if codes:
        warnings.warn(
            f"no installed font has {len(codes)} of the tokens' characters, so they are drawn as "
            f"codes, such as {next(iter(codes.values()))}; install a font that has them (Noto has "
            f"most scripts), delete fontlist-*.json in {mpl.get_cachedir()}, and restart Python",
            stacklevel=4,
        )
    return families, codes


def _is_ordinary(font: font_manager.FontEntry) -> bool:
    name = font.name.lower().replace(" ", "").lstrip(".")
    is_regular = font.style == "normal" and font.weight in (400, 500)
    return is_regular and not name.startswith(PLACEHOLDERS)


def _glyphs(font_file: str, wanted: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(font_file)
    except (OSError, RuntimeError):  # removed since matplotlib listed it, or unreadable
        return set()
    return {character for character in wanted if font.get_char_index(ord(character))}
