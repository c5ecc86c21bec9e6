"""The shape of a model."""

from dataclasses import dataclass

# What each way of giving positions puts in a model.
POSITIONS = {
    "shaw": {"a_k", "a_v"},
    "key-only": {"a_k"},
    "value-only": {"a_v"},
    "none": set(),
    "sinusoidal": {"sinusoids"},
    "t5": {"t5"},
    "shaw+sinusoidal": {"a_k", "a_v", "sinusoids"},
}


@dataclass(frozen=True)
class Config:
    positions: str = "shaw"
    max_distance: int = 8
    per_head: bool = False  # the paper's base model has tables for each head; its big one shares
    zero_beyond: bool = False  # pairs further apart than max_distance get no row, as in VITS
    layers: int = 2
    width: int = 64
    heads: int = 4
    hidden: int = 256
    dropout: float = 0.0

    def __post_init__(self) -> None:
        if self.positions not in POSITIONS:
            choices = ", ".join(POSITIONS)
            raise ValueError(f"positions must be one of {choices}; got {self.positions!r}")
        if self.max_distance < 0:
            raise ValueError(f"max_distance must be at least 0, got {self.max_distance}")
        if self.heads < 1 or self.width % self.heads:
            raise ValueError(f"width {self.width} does not divide among {self.heads} heads")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, got {self.dropout}")

    def has(self, part: str) -> bool:
        return part in POSITIONS[self.positions]
