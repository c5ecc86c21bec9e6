"""The explorer: attention as one HTML page that you can point at.

NumPy does the attention, in `contents.py`, and the page draws it. `explore` puts those numbers,
the styles and the scripts into `template.html`, which holds the sentences. There is no build step.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from ...attention.records import BlockedCache, Cache
from ...files import replacing
from ..names import Tokens
from .contents import page_data

SCRIPTS = [  # joined in this order; each uses only those before it
    "drawing",  # tools that know nothing about attention
    "head",  # the numbers of the head on show, and the controls that choose it
    *("sentence", "map", "tables"),  # each is drawn once for a head, and marked for each choice
    "words",  # the numbers of that choice, spelt out
    "window",  # light or dark, and the height of a notebook's frame
    "explorer",  # the mouse, touch and the keyboard make the choice
]


@dataclass(frozen=True, repr=False)
class Page:
    """An explorer. A notebook shows it, `save` writes it, and `html` is its text."""

    html: str

    def save(self, path: str | Path) -> None:
        """Write the page, for any browser to open."""
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8", newline="\n")

    def __repr__(self) -> str:
        return f'<explorer of {len(self.html) / 1000:,.0f} kB: .save("explore.html") writes it>'

    def _repr_html_(self) -> str:
        # A frame keeps each explorer's names and style apart from the notebook's and the others'.
        source = self.html.replace("&", "&amp;").replace("'", "&#39;")
        return (
            f'<iframe title="Attention explorer" srcdoc=\'{source}\' width="100%" height="860" '
            'style="border: 0">Run this cell, or trust the notebook, to see the explorer.</iframe>'
        )


def explore(
    caches: Cache | BlockedCache | Sequence[Cache | BlockedCache],
    tokens: Tokens = None,
    *,
    query_tokens: Tokens = None,
    caption: str = "",
) -> Page:
    """Make a page on which the sentence, the attention map and both tables are linked.

    `caches` is the second result of `forward`, or a list with one for each layer. Their last
    leading axis is read as the heads, and any before it as sequences. The tokens are those of
    `attention`, or a list of them for each sequence. `caption` is plain text, in which only a^K
    and a^V are typeset. More than 256 tokens, or more than 40 MB, is refused.

    >>> import numpy as np, relpos
    >>> x = np.eye(3)
    >>> out, cache = relpos.forward(x, x, x, a_k=x, a_v=x)
    >>> explore(cache, ["the", "cat", "sat"]).html[:15]
    '<!doctype html>'
    """
    return render(page_data(caches, tokens, query_tokens) | {"caption": str(caption or "")})


def render(shown: dict[str, Any]) -> Page:
    """Make the page of `page_data`, with a "caption" and, for a model, its "questions"."""
    data = json.dumps(shown, separators=(",", ":"))
    html = Template(_read("template.html")).substitute(
        style=_read("colours.css") + _read("style.css"),
        data=data.replace("<", r"\u003c"),  # so that no token can end the script element
        script="\n".join(_read(f"scripts/{name}.js") for name in SCRIPTS),
    )
    return Page(html)


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
