"""The shape of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..arguments import integer
from . import tasks


@dataclass(frozen=True)
class Config:
    positions: str | Callable[..., Any] = "shaw"  # a name in `schemes.SCHEMES`, or a user's class
    max_distance: int = 8  # Shaw's k
    per_head: bool = False  # the paper's base model has tables for each head; its big one shares
    zero_beyond: bool = False  # pairs further apart than max_distance get no row, as in VITS
    reach: int = 128  # T5's buckets widen up to this distance
    layers: int = 2
    width: int = 64
    heads: int = 4
    feed_forward: int = 256  # the width inside the feed-forward layer
    dropout: float = 0.0
    task: str = "fill"  # a name in `tasks.TASKS`
    window: int | None = None  # hide the keys that are this many places away or more

    def __post_init__(self) -> None:
        integer("max_distance", self.max_distance, least=0)
        integer("reach", self.reach, least=1)
        tasks.find(self.task)
        if self.heads < 1 or self.width % self.heads:
            raise ValueError(f"width {self.width} does not divide among {self.heads} heads")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, got {self.dropout}")

    @property
    def d(self) -> int:
        """The width of one head."""
        return self.width // self.heads

    @property
    def causal(self) -> bool:
        """Whether each place sees only those up to itself."""
        return self.task != "fill"

    @property
    def length(self) -> int:
        """Of the sequences in training."""
        return tasks.find(self.task).length
