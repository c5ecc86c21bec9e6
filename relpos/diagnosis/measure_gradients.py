"""Say which gradients are wrong, and how."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .choose_inputs import GRADIENTS, Probe, probe
from .compare_arrays import close, listed, relation, side_by_side
from .run_function import Behaviour

THROUGH_THE_SOFTMAX = {"d_query", "d_key", "d_a_k"}
# Each of these is a matrix of pairs times an input. With the identity there, the matrix shows.
PRODUCTS = {
    "d_query": ("d_scores", "key"),
    "d_key": ("d_scores.T", "query"),
    "d_value": ("weights.T", "d_out"),
    "d_a_k": ("sum_by_row(d_scores).T", "query"),
    "d_a_v": ("sum_by_row(weights).T", "d_out"),
}


def gradient_facts(yours: Behaviour, expected: Behaviour, p: Probe) -> Iterator[str]:
    """What can be measured on a probe where some gradient is wrong."""
    both = _Both(yours, expected, p)
    if not both.ran:
        return
    right = [name for name in GRADIENTS if name not in both.wrong]
    yield f"right: {', '.join(right) or 'none'}. wrong: {', '.join(both.wrong)}"

    left = list(both.wrong)
    for a, b in combinations(both.wrong, 2):
        if both.equal(a, b) and both.equal(b, a):
            yield f"{a} and {b} are swapped"
            left = [name for name in left if name not in (a, b)]
        elif both.yours[a].any() and np.array_equal(both.yours[a], both.yours[b]):
            yield f"{a} and {b} are equal: are they two names for one array?"
            left = [name for name in left if name not in (a, b)]
    patterns = {name: _pattern(name, both) for name in left}
    yield from (f"{name} {how}" for name, how in patterns.items() if how)

    unexplained = [name for name, how in patterns.items() if not how]
    if set(left) == THROUGH_THE_SOFTMAX:
        yield "these three come from d_scores, so look at that and at d_weights"
        yield from _softmax_facts(yours, expected)
    elif len(unexplained) == len(GRADIENTS):
        yield "all five are built on the weights, so look at how the function works those out"
        yield from _product_facts(yours, expected, "d_value")
    elif unexplained:
        yield from _product_facts(yours, expected, unexplained[0])
    for term in ("key", "value", "a_k", "a_v") if unexplained else ():
        without = _Both(yours, expected, p._replace(**{term: 0 * getattr(p, term)}))
        if without.ran and (cured := [name for name in unexplained if name not in without.wrong]):
            yield f"with {term} zero, these are right: {', '.join(cured)}. See where {term} is used"


class _Both:
    """Your gradients and the right ones, on one probe."""

    def __init__(self, yours: Behaviour, expected: Behaviour, p: Probe) -> None:
        self.functions = yours, expected
        mine, due = yours(p), expected(p)
        self.ran = not mine.problem and not due.problem
        self.tolerance = max(mine.tolerance, due.tolerance)
        self.yours, self.right = (dict(zip(GRADIENTS, o.arrays, strict=False)) for o in (mine, due))
        entries = mine.wrong_entries(due) if self.ran else []
        self.wrong = [name for name, wrong in zip(GRADIENTS, entries, strict=False) if wrong.any()]

    def equal(self, yours: str, right: str) -> bool:
        a, b = self.yours[yours], self.right[right]
        return a.shape == b.shape and close(a, b, self.tolerance)

    def relation(self, name: str) -> str:
        return relation(self.yours[name], self.right[name], self.tolerance) if self.ran else ""


def _pattern(name: str, both: _Both) -> str:
    holds = (f"holds what {other} should" for other in GRADIENTS if both.equal(name, other))
    return both.relation(name) or next(holds, "")


def _product_facts(yours: Behaviour, expected: Behaviour, name: str) -> Iterator[str]:
    matrix, factor = PRODUCTS[name]
    p = _with_identity(factor)
    both, without = (_Both(yours, expected, x) for x in (p, p._replace(**{factor: 0 * p.query})))
    if name in without.wrong and not without.right[name].any():
        yield f"{name} should be built on {matrix} @ {factor}, but is not zero when {factor} is"
    elif name in both.wrong:
        how = both.relation(name) or "does not"
        title = f"with the identity as {factor}, {name} should show {matrix}, and {how}:"
        yield from side_by_side(title, both.yours[name], both.right[name])


def _softmax_facts(yours: Behaviour, expected: Behaviour) -> Iterator[str]:
    both = _Both(yours, expected, _with_identity("query"))
    if both.ran and close(both.right["d_key"].sum(axis=0), 0, both.tolerance):
        sums = 2 * both.yours["d_key"].sum(axis=0)  # d_key is d_scores.T / sqrt(4)
        if close(sums, 0, both.tolerance):
            yield "each row of d_scores sums to 0, as it must after the softmax"
        else:
            yield (
                f"the rows of d_scores do not sum to 0, but to {listed(sums.round(3))}: "
                "look at the step back through the softmax, and at the axis of its sum"
            )


def _with_identity(name: str) -> Probe:
    square = probe(4, 1, 4)
    return square._replace(a_k=0 * square.a_k, **{name: np.eye(4)})
