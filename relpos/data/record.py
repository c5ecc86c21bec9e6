"""The record in which every family's tables are returned."""

from dataclasses import dataclass, field

import numpy as np

from ..arguments import Array


@dataclass(frozen=True)
class Tables:
    """One layer's tables. Row 0 is the offset j - i = -left; an absent table is None."""

    name: str
    family: str  # "relpos", "custom", or a family of public models, such as "T5"
    max_distance: tuple[int, int]
    beyond: str  # pairs further apart are treated so: "clip", "zero", "masked" or "error"
    a_k: Array | None = field(default=None, repr=False)  # (rows, d) or (heads, rows, d)
    a_v: Array | None = field(default=None, repr=False)
    bias: Array | None = field(default=None, repr=False)  # (heads, rows): T5's, by offset
    note: str = ""  # what was converted, or left unread

    def matrices(self) -> dict[str, Array]:
        """Each table that is present, as ``(rows, columns)``, with any heads side by side."""
        bias = None if self.bias is None else self.bias.T
        tables = {"a_k": self.a_k, "a_v": self.a_v, "bias": bias}
        return {
            n: np.hstack(list(t)) if t.ndim == 3 else t for n, t in tables.items() if t is not None
        }
