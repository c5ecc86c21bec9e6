"""Find where a function goes wrong: at which stage of attention, and at which sizes."""

from bisect import bisect_left
from itertools import islice, product

from .choose_inputs import Probe, probe
from .known_mistakes import Switches
from .name_mistakes import Match, Seen
from .run_function import Kind

STAGES = {  # each with the inputs that are zero there
    "mixing": ("query", "key", "a_k", "a_v"),
    "content": ("a_k", "a_v"),
    "position": ("a_v",),
    "value-table": (),
}
TRIED = {"n": [*range(2, 13), 16], "k": [1, 2, 3, 4, 5, 8, 16], "d": [*range(2, 9), 16, 32, 64]}


def first_failure(result: Match, on: Switches, seen: Seen) -> tuple[str | None, Probe]:
    """The first stage that differs from the model `on`, and the first probe on which it does."""
    if any(outcome.arrays or outcome.kind == Kind.WRONG_SHAPE for _, outcome in seen):
        for stage, (p, _) in product(STAGES, seen):
            staged = p.zeroed(*STAGES[stage])
            if not result.yours(staged).matches(result.model(on, staged)):
                return stage, p
    return None, seen[0][0]


def size_facts(result: Match, failing: Probe) -> list[str]:
    """Change one size of a failing probe at a time."""
    size = dict(zip("nkd", failing.size, strict=True))

    def right(**change: int) -> bool:
        p = probe(*(size | change).values())
        outcome = result.yours(p)
        return not outcome.problem and outcome.matches(result.expected(p))

    if right():  # then the size is not the cause
        return ["it is wrong when the scores are in the thousands"] if failing.is_magnified else []
    if right(n=size["d"]) and right(d=size["n"]):
        return ["it is right only when n = d: is one of them used for the other?"]

    # New sizes are slow in JAX, so search only if something points to the size.
    fitted = any(len(p.key) > 1 and o.matches(result.expected(p)) for p, o in result.seen)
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
