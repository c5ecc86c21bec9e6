"""Pictures of indices, tables and attention: arrays in, matplotlib out.

`explore` makes an HTML page instead. Nothing here calls ``show`` or ``savefig``, or changes
``rcParams``.
"""

from importlib.util import find_spec

from .explorer import explore

if find_spec("matplotlib"):  # the site's Python has none, and needs only the explorer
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
