"""Find where a function goes wrong: at which stage of attention, and at which sizes."""

from bisect import bisect_left
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .choose_inputs import Probe, probe
from .name_mistakes import Seen
from .run_function import Behaviour, Kind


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


TRIED = {"n": range(2, 17), "k": [*range(1, 9), 16], "d": [*range(2, 17), 32, 64]}


def size_facts(yours: Behaviour, expected: Behaviour, failing: Probe) -> list[str]:
    """Change one size of a failing probe at a time."""
    size = dict(zip("nkd", failing.size, strict=True))

    def right(**change: int) -> bool:
        n, k, d = (size | change).values()
        outcome = yours(p := probe(n, k, d))
        return not outcome.problem and outcome.matches(expected(p))

    if failing.is_magnified:
        return ["it is wrong when the scores are in the thousands"] if right() else []
    if right():  # then the size is not the cause
        return []

    if size["n"] <= max(TRIED["n"]):
        good = {name: [x for x in tried if right(**{name: x})] for name, tried in TRIED.items()}
        if good["n"] == [size["d"]] and good["d"] == [size["n"]]:
            return ["it is right only when n = d: is one of them used for the other?"]
        for name in "dkn":
            if len(good[name]) == 1 and good["n"] != [2]:
                return [
                    f"of the sizes tried, it is right only at {name} = {good[name][0]}: look for "
                    "a fixed number, or a variable left over from outside the function"
                ]
    if not right(n=2):
        return []
    n = bisect_left(range(size["n"]), True, lo=2, key=lambda n: not right(n=n))
    clipping = ", where clipping starts" if n == size["k"] + 2 else ""
    return [f"it is right at n = {n - 1} and wrong at n = {n}{clipping}"]
