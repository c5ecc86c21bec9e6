"""Name a function's mistakes by finding a faulty model that behaves just like it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from .choose_inputs import NAMES, with_new
from .known_mistakes import CONVENTIONS, Forms, Switches, names
from .run_function import TOLERANCE, Behaviour, Kind, Outcome, ignored_inputs

Model = Callable[[Switches, Any], Outcome]
Seen = list[tuple[Any, Outcome]]  # probes, each with what the function did
RANDOM = """two calls on the same input differ, so the maths cannot be judged
look for dropout left on, np.empty, or something that is kept between calls"""
REMEMBERS = """the answer depends on an earlier call: it ignores a new {}
it was right with {}, and then gave the same answer for other numbers; what does it keep?"""


@dataclass
class Match:
    """What was learned about one function."""

    yours: Behaviour  # with the tolerance that its precision calls for
    intended: Switches
    seen: Seen  # on the short probes
    found: Switches | None = None  # the switches of the model that fits, if one does
    unexplained: Seen = field(default_factory=list)  # where it differs from `closest`
    refused: Seen = field(default_factory=list)  # sizes that it turns down on purpose
    unsteady: str = ""  # how its answer depends on something other than its arguments

    @property
    def closest(self) -> Switches:
        """The model to compare with: the one that fits, or else the intended one."""
        return self.intended if self.found is None else self.found

    @property
    def judged(self) -> Seen:
        """The short probes that it did not refuse, and whatever else it got wrong."""
        accepted = [(p, o) for p, o in self.seen if not any(p is q for q, _ in self.refused)]
        return accepted + self.unexplained

    @property
    def tolerance(self) -> float:
        return self.seen[0][1].tolerance

    @property
    def explained(self) -> bool:
        return self.found is not None and not self.unexplained

    @property
    def mistakes(self) -> list[str]:
        return names(self.closest - self.intended)

    @property
    def acceptable(self) -> bool:
        """Whether it is right, or differs only by conventions."""
        return self.explained and set(self.mistakes) <= set(CONVENTIONS)

    @property
    def ok(self) -> bool:
        return self.explained and names(self.closest) == names(self.intended)


def match(
    yours: Behaviour,
    model: Model,
    candidates: Iterable[Switches],
    intended: Switches,
    probes: Sequence[Any],
    long_probes: Sequence[Any] = (),
) -> Match:
    """Try each candidate. The long probes are slow in loops, so they only confirm a pass."""
    seen = [(p, yours(p)) for p in probes]
    if any(not yours(p).matches(first) for p, first in seen if not first.problem):
        return Match(yours, intended, seen, unsteady=RANDOM)

    tolerance = _tolerance(yours, seen)
    seen = [(p, replace(outcome, tolerance=tolerance)) for p, outcome in seen]
    result = Match(lambda p: replace(yours(p), tolerance=tolerance), intended, seen)
    result.found = _first_that_fits(seen, model, candidates, intended)

    def account_for(p: Any, outcome: Outcome) -> None:
        if not outcome.matches(model(result.closest, p)):
            excused = _enough(seen) and _refuses_the_size(yours, p, outcome)
            (result.refused if excused else result.unexplained).append((p, outcome))

    for p, outcome in seen:
        account_for(p, outcome)
    if result.explained:
        _call_again(result, partial(model, result.closest))
    for p in long_probes:
        if result.acceptable:
            account_for(p, result.yours(p))
    return result


def _call_again(result: Match, expected: Behaviour) -> None:
    """Follow each probe with new numbers of the same size, in case the old ones were kept."""
    yours = result.yours
    for p in (p for p, outcome in result.seen if not outcome.problem):
        first, second = yours(p), with_new(p, *NAMES)
        if (outcome := yours(second)).matches(expected(second)):
            continue
        result.unexplained.append((second, outcome))
        if first.matches(expected(p)) and (ignored := ignored_inputs(yours, expected, p)):
            result.unsteady = REMEMBERS.format(" or ".join(ignored), p)
            return


def candidates(known: Forms, intended: Switches, most: int = 3) -> Iterator[Switches]:
    """Every form of what is intended, then of what differs from that, the fewest changes first.

    Up to `most` mistakes are tried at once, and any number of conventions.
    """
    conventions = [name for name in CONVENTIONS if name in known]
    fixed = intended.difference(known)
    for count in range(max(most, len(conventions)) + 1):
        for change in combinations(known if count <= most else conventions, count):
            chosen = [known[name] for name in names((intended - fixed) ^ set(change))]
            yield from (fixed.union(*parts) for parts in product(*chosen))


def _first_that_fits(
    seen: Seen, model: Model, candidates: Iterable[Switches], intended: Switches
) -> Switches | None:
    """A candidate that fits every probe; or else, one that fits wherever the function ran."""
    if all(outcome.problem for _, outcome in seen):
        return None
    # Where the function is wrong, most candidates fail at once. So start there.
    ordered = sorted(seen, key=lambda pair: pair[1].matches(model(intended, pair[0])))
    ran = [pair for pair in ordered if pair[1].kind in (Kind.FINE, Kind.NOT_FINITE)]
    partly = None
    for on in candidates:
        if all(outcome.matches(model(on, p)) for p, outcome in ran):
            if all(outcome.matches(model(on, p)) for p, outcome in ordered):
                return on
            if partly is None and _enough(seen):
                partly = on
    return partly


def _enough(seen: Seen) -> bool:
    """Whether the function ran on enough to be judged: on two lengths that need clipping."""
    sizes = [p.size for p, outcome in seen if not outcome.problem]
    return len({n for n, k, _ in sizes if n > k + 1}) >= 2


def _refuses_the_size(yours: Behaviour, p: Any, outcome: Outcome) -> bool:
    """Whether the function's own `assert` is about the sizes: if so, it fails on zeros too.

    At an odd d any error will do, since sinusoids and rotations take the features in pairs.
    """
    if outcome.arrays or not (outcome.kind == Kind.REFUSED or p.size[2] % 2):
        return False
    zeros = {name: np.zeros_like(getattr(p, name)) for name in NAMES}
    return outcome.kind != Kind.WRONG_SHAPE and yours(p._replace(**zeros)).kind == outcome.kind


def _tolerance(yours: Behaviour, seen: Seen) -> float:
    """Allow for the function's own rounding, which the dtype that it returns may not show.

    Along a short straight line of inputs, the sixth difference of a smooth function is nearly
    zero, so what is left is rounding. A wrong formula is smooth, and earns no allowance.
    """
    p = next((p for p, outcome in seen if not outcome.problem), None)
    if p is None:
        return TOLERANCE
    # Floating point is as precise on small values as on large ones; np.round(out, 3) is not.
    p = p._replace(value=p.value / 256, a_v=p.a_v / 256)
    rng = np.random.default_rng(0)
    steps = {name: rng.normal(0, 0.005, getattr(p, name).shape) for name in NAMES}
    line = [
        yours(p._replace(**{name: getattr(p, name) * (1 + t * steps[name]) for name in NAMES}))
        for t in range(12)
    ]
    if any(outcome.problem for outcome in line):
        return TOLERANCE
    noise = 0.0
    for results in zip(*(outcome.arrays for outcome in line), strict=True):
        # Taking the sixth difference multiplies independent errors by sqrt(12 choose 6).
        rough = np.abs(np.diff(results, n=6, axis=0)) / math.sqrt(math.comb(12, 6))
        noise = max(noise, float(np.quantile(rough, 0.75) / (np.abs(results).max() or 1)))
    if noise >= 4e-3:  # more than even bfloat16 has, so it is not rounding
        return TOLERANCE
    return max(TOLERANCE, 25 * noise)
