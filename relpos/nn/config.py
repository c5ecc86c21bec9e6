"""The shape of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..arguments import integer
from . import tasks
from .examples import Puzzle

# The least and the most of each size. Training the largest model takes a few gigabytes.
LIMITS = {"layers": (1, 8), "heads": (1, 16), "width": (2, 256), "length": (2, 256)}


@dataclass(frozen=True)
class Config:
    positions: str | Callable[..., Any] = "shaw"  # a name in `schemes.SCHEMES`, or a user's class
    max_distance: int = 8  # Shaw's k
    per_head: bool = False  # the paper's base model has tables for each head; its big one shares
    zero_beyond: bool = False  # pairs further apart than max_distance get no row, as in VITS
    reach: int = 128  # T5's buckets widen up to this distance
    buckets: int = 32  # how many T5 has
    table_scale: float | None = None  # in place of the factor on T5's or the learned table
    slope: float = 0.25  # of ALiBi, if it has only one head
    layers: int = 2
    width: int = 64
    heads: int = 4
    feed_forward: int = 256  # the width inside the feed-forward layer
    dropout: float = 0.0
    task: str | Puzzle = "fill"  # a name in `tasks.TASKS`, or a user's puzzle
    length: int = tasks.LENGTH  # of the sequences in training
    window: int | None = None  # hide the keys that are this many places away or more

    def __post_init__(self) -> None:
        integer("max_distance", self.max_distance, least=0)
        integer("reach", self.reach, least=1)
        tasks.find(self.task)
        for name, (least, most) in LIMITS.items():
            integer(name, getattr(self, name), least, most)
        if self.width % self.heads:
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

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(upgraded(fields))


def upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """A stored config's fields, with those that were constants before relpos 0.4.0."""
    if "length" in fields:
        return fields
    length = 32 if fields.get("task", "fill") in ("fill", "next") else 16
    return fields | {"length": length, "buckets": 32, "table_scale": 1.0, "slope": 1 / 256}
