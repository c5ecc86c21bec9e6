"""Shaw et al.'s relative position attention in plain NumPy, made to be learned from."""

import importlib
import sys
from types import ModuleType

from . import loops as loops
from . import vectorised as vectorised
from .attention.api import backward, forward
from .attention.positions import gather, pad_table, relative_index, sum_by_row
from .diagnosis.head import diagnose
from .diagnosis.layer import diagnose_layer
from .gradient_check import gradcheck

__version__ = "0.4.0"
__all__ = [
    "backward",
    "diagnose",
    "diagnose_layer",
    "forward",
    "gather",
    "gradcheck",
    "pad_table",
    "relative_index",
    "sum_by_row",
]

# Caches pickled by relpos 0.2.0 look for their classes under these names.
sys.modules.update({"relpos.attention.loops": loops, "relpos.attention.vectorised": vectorised})


def __getattr__(name: str) -> ModuleType:
    """Load the larger parts on first use, so that ``import relpos`` needs no matplotlib."""
    if name in ("course", "data", "nn", "plot", "studies"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
