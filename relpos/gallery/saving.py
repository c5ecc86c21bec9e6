"""Save a figure whole or not at all, and the same way every time."""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from ..files import replacing

UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {"Software": None}}


def save_figure(figure: Figure, path: Path) -> None:
    with (
        warnings.catch_warnings(record=True) as caught,
        plt.rc_context({"svg.hashsalt": "relpos"}),
        replacing(path) as draft,
    ):
        figure.savefig(draft, dpi=110, metadata=UNDATED[path.suffix])
    plt.close(figure)
    # matplotlib warns once for each missing glyph; one line is enough.
    lacking = (
        "the font lacks some characters, which are drawn as boxes; set font.family in matplotlibrc"
    )
    for message in {
        lacking if "font" in str(w.message) or "support" in str(w.message) else str(w.message)
        for w in caught
    }:
        warnings.warn(message, stacklevel=2)
