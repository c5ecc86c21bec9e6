"""Name a function's mistakes by finding a faulty model that behaves just like it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product

import numpy as np

from .choose_inputs import NAMES, OPTIONAL, Probe
from .known_mistakes import CONVENTIONS, Forms, Switches, names
from .run_function import TOLERANCE, Behaviour, Kind, Outcome

Model = Callable[[Switches, Probe], Outcome]
Seen = list[tuple[Probe, Outcome]]  # probes, each with what the function did


@dataclass
class Match:
    """What was learned about one function."""

    function: Behaviour
    model: Model
    intended: Switches
    closest: Switches  # those of the model that fits; if none does, the intended ones
    tolerance: float = TOLERANCE
    seen: Seen = field(default_factory=list)
    unexplained: Seen = field(default_factory=list)  # where it differs from `closest`
    refused: Seen = field(default_factory=list)  # sizes that it turns down on purpose
    is_random: bool = False

    def yours(self, p: Probe) -> Outcome:
        return replace(self.function(p), tolerance=self.tolerance)

    def expected(self, p: Probe) -> Outcome:
        return self.model(self.closest, p)

    @property
    def explained(self) -> bool:
        return not self.is_random and not self.unexplained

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
    probes: Sequence[Probe],
    long_probes: Sequence[Probe] = (),
) -> Match:
    """Try each candidate. The long probes are slow in loops, so they only confirm a pass."""
    # Follow each probe with new numbers of the same size, in case the old ones were kept.
    probes = [twin for p in probes for twin in (p, p.renewed(*NAMES))]
    first = [(p, yours(p)) for p in probes]
    ran = [(p, outcome) for p, outcome in first if not outcome.problem]
    result = Match(yours, model, intended, closest=intended)
    if any(not yours(p).matches(outcome) for p, outcome in ran):
        return replace(result, seen=first, is_random=True)

    # To be judged on the sizes that it takes, it must take two lengths that need clipping.
    enough = len({n for n, k, _ in (p.size for p, _ in ran) if n > k + 1}) >= 2
    result.tolerance = _tolerance(yours, ran[0][0]) if ran else TOLERANCE
    for p, outcome in first:
        record = result.refused if enough and _refuses_the_size(yours, p, outcome) else result.seen
        record.append((p, replace(outcome, tolerance=result.tolerance)))
    if ran:
        result.closest = _first_that_fits(result, candidates, may_crash=enough)
    result.unexplained = [(p, o) for p, o in result.seen if not o.matches(result.expected(p))]
    for p in long_probes:
        if result.acceptable and not (outcome := result.yours(p)).matches(result.expected(p)):
            record = result.refused if _refuses_the_size(yours, p, outcome) else result.unexplained
            record.append((p, outcome))
    return result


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


def _first_that_fits(result: Match, candidates: Iterable[Switches], may_crash: bool) -> Switches:
    """A candidate that fits every probe; or else, one that fits wherever the function ran."""
    # Where the function is wrong, most candidates fail at once. So start there.
    seen = sorted(result.seen, key=lambda pair: pair[1].matches(result.expected(pair[0])))
    partly = []
    for on in candidates:
        if all(outcome.matches(result.model(on, p)) for p, outcome in seen if outcome.arrays):
            if all(o.matches(result.model(on, p)) for p, o in seen if not o.arrays):
                return on
            partly.append(on)
    return partly[0] if partly and may_crash else result.intended


def _refuses_the_size(yours: Behaviour, p: Probe, outcome: Outcome) -> bool:
    """Whether the function's own `assert` is about the sizes: if so, it fails on zeros too.

    At an odd d any error will do, since sinusoids and rotations take the features in pairs.
    """
    if p.query.ndim == 3 and OPTIONAL.isdisjoint(p.features):
        return False
    excused = (Kind.REFUSED, Kind.RAISED, Kind.BROKEN) if p.size[2] % 2 else (Kind.REFUSED,)
    return outcome.kind in excused and yours(p.zeroed(*NAMES)).kind == outcome.kind


def _tolerance(yours: Behaviour, p: Probe) -> float:
    """Allow for the function's own rounding, which the dtype that it returns may not show.

    Along a short straight line of inputs, the sixth difference of a smooth function is nearly
    zero, so what is left is rounding. A wrong formula is smooth, and earns no allowance.
    """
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
        rough = np.abs(np.diff(results, n=6, axis=0)) / np.sqrt(924)
        noise = max(noise, float(np.quantile(rough, 0.75) / (np.abs(results).max() or 1)))
    is_rounding = noise < 4e-3  # even bfloat16 has less
    return max(TOLERANCE, 25 * noise) if is_rounding else TOLERANCE
