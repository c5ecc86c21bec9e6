"""Find the first stage of attention that fails, by setting the later stages' inputs to zero."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .matching import Seen
from .running import Behaviour, Kind


class Stage(NamedTuple):
    zeroed: tuple[str, ...]
    symptom: str
    look_at: str


STAGES = {
    "mixing": Stage(
        ("query", "key", "a_k", "a_v"),
        "with query, key and both tables zero, the weights are equal; yet the output is wrong",
        "the softmax, and the weighted sum of the values",
    ),
    "content": Stage(
        ("a_k", "a_v"),
        "with both tables zero, it should be plain attention, and is not",
        "the product of query and key, its scale, and the softmax",
    ),
    "position": Stage(
        ("a_v",),
        "it is right with both tables zero, and goes wrong when a_k comes in",
        "each pair's table row, and the lines that use a_k",
    ),
    "value-table": Stage(
        (),
        "it is right with a_v zero, and goes wrong when a_v comes in",
        "the lines that use a_v",
    ),
}


def at_stage(p: Any, stage: str) -> Any:
    return p._replace(**{name: np.zeros_like(getattr(p, name)) for name in STAGES[stage].zeroed})


def first_failure(yours: Behaviour, expected: Behaviour, seen: Seen) -> tuple[str | None, Any]:
    """The first stage that fails on any of these probes, and the first probe on which it does."""
    if any(outcome.arrays or outcome.kind == Kind.WRONG_SHAPE for _, outcome in seen):
        for stage, (p, _) in product(STAGES, seen):
            if not yours(staged := at_stage(p, stage)).matches(expected(staged)):
                return stage, p
    return None, None
