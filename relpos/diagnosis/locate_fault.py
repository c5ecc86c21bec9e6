"""Find where a function goes wrong: at which stage of attention, and at which sizes."""

from bisect import bisect_left
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from .choose_inputs import Probe, probe
from .name_mistakes import Match, Seen
from .run_function import Behaviour, Kind


class Stage(NamedTuple):
    zeroed: tuple[str, ...]
    symptom: str


STAGES = {
    "mixing": Stage(
        ("query", "key", "a_k", "a_v"),
        "with query, key and both tables zero, each output should be a mean of values, and is not",
    ),
    "content": Stage(
        ("a_k", "a_v"), "with both tables zero, it should be plain attention, and is not"
    ),
    "position": Stage(("a_v",), "it is right with both tables zero, and wrong when a_k comes in"),
    "value-table": Stage((), "it is right with a_v zero, and wrong when a_v comes in"),
}
TRIED = {"n": [*range(2, 13), 16], "k": [1, 2, 3, 4, 5, 8, 16], "d": [*range(2, 9), 16, 32, 64]}


def at_stage(p: Any, stage: str) -> Any:
    return p._replace(**{name: np.zeros_like(getattr(p, name)) for name in STAGES[stage].zeroed})


def first_failure(yours: Behaviour, expected: Behaviour, seen: Seen) -> tuple[str | None, Any]:
    """The first stage that fails on any of these probes, and the first probe on which it does."""
    if any(outcome.arrays or outcome.kind == Kind.WRONG_SHAPE for _, outcome in seen):
        for stage, (p, _) in product(STAGES, seen):
            if not yours(staged := at_stage(p, stage)).matches(expected(staged)):
                return stage, p
    return None, None


def size_facts(result: Match, expected: Behaviour, failing: Probe) -> list[str]:
    """Change one size of a failing probe at a time."""
    size = dict(zip("nkd", failing.size, strict=True))

    def right(**change: int) -> bool:
        outcome = result.yours(p := probe(*(size | change).values()))
        return not outcome.problem and outcome.matches(expected(p))

    if failing.is_magnified:
        return ["it is wrong when the scores are in the thousands"] if right() else []
    if right():  # then the size is not the cause
        return []
    if right(n=size["d"]) and right(d=size["n"]):
        return ["it is right only when n = d: is one of them used for the other?"]

    # New sizes are slow in JAX, so search only if something points to the size.
    fitted = [p for p, outcome in result.seen if len(p.key) > 1 and outcome.matches(expected(p))]
    if size["n"] <= max(TRIED["n"]) and (fitted or result.yours(failing).problem):
        for name in "dkn":
            good = list(islice((x for x in TRIED[name] if right(**{name: x})), 2))
            if len(good) == 1 and good[0] != TRIED[name][0]:  # the smallest hides many faults
                return [
                    f"of the sizes tried, it is right only at {name} = {good[0]}: where {name} is "
                    "due, is there another size, a fixed number, or a variable from outside?"
                ]
    if not right(n=2):
        return []
    n = bisect_left(range(size["n"]), True, lo=2, key=lambda n: not right(n=n))
    clipping = ", where clipping starts" if n == size["k"] + 2 else ""
    return [f"it is right at n = {n - 1} and wrong at n = {n}{clipping}"]
