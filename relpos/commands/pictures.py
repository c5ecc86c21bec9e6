"""Save a figure whole or not at all, and the same way every time."""

import re
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from ..files import replacing
from ..plot.explorer.page import Page

UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {"Software": None}}
MISSING_GLYPH = re.compile(r"Glyph .* missing from|Matplotlib currently does not support")


def save_figure(figure: Figure | Page, path: Path) -> None:
    if isinstance(figure, Page):
        figure.save(path)
        return
    with (
        warnings.catch_warnings(record=True) as caught,
        plt.rc_context({"svg.hashsalt": "relpos"}),
        replacing(path) as draft,
    ):
        figure.savefig(draft, dpi=110, metadata=UNDATED[path.suffix])
    plt.close(figure)
    # matplotlib warns once for each missing glyph; one line is enough.
    others = [w for w in caught if not MISSING_GLYPH.match(str(w.message))]
    if len(others) < len(caught):
        warnings.warn(
            "the font lacks some characters, which are drawn as boxes; "
            "set font.family in matplotlibrc",
            stacklevel=2,
        )
    for other in others:
        warnings.warn(other.message, stacklevel=2)
