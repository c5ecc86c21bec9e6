"""Pictures of indices, tables and attention: arrays in, matplotlib out.

`explore` makes an HTML page instead. Nothing here calls ``show`` or ``savefig``, or changes
``rcParams``.
"""

from typing import TYPE_CHECKING, Any

from .explorer import explore

if TYPE_CHECKING:
    from .pairs import attention, by_offset, decomposition, heads, index_matrix
    from .tables import table, table_similarity

__all__ = [
    "attention",
    "by_offset",
    "decomposition",
    "explore",
    "heads",
    "index_matrix",
    "table",
    "table_similarity",
]


def __getattr__(name: str) -> Any:
    """Import the figures on first use, so that the explorer works where matplotlib does not."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import pairs, tables

    return getattr(tables if hasattr(tables, name) else pairs, name)


def __dir__() -> list[str]:
    return __all__
