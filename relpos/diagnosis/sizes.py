"""Find the sizes at which a wrong function is right."""

from bisect import bisect_left

from .probing import Probe, probe
from .running import Behaviour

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
