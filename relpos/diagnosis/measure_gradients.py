"""Say which gradients are wrong, and how."""

from collections.abc import Iterator

import numpy as np

from .choose_inputs import GRADIENTS, Probe
from .compare_arrays import close, listed, relation, side_by_side
from .run_function import Behaviour, ignored_inputs

THROUGH_THE_SOFTMAX = {"d_query", "d_key", "d_a_k"}
# Each gradient is a matrix times an input. With the identity as that input, the matrix shows.
PRODUCTS = {  # the matrix, the input, and what the matrix's rows and columns stand for
    "d_query": ("d_scores / sqrt(d)", "key", "query", "key"),
    "d_key": ("d_scores.T / sqrt(d)", "query", "key", "query"),
    "d_value": ("weights.T", "d_out", "key", "query"),
    "d_a_k": ("sum_by_row(d_scores).T / sqrt(d)", "query", "table row", "query"),
    "d_a_v": ("sum_by_row(weights).T", "d_out", "table row", "query"),
}


def gradient_facts(yours: Behaviour, expected: Behaviour, p: Probe) -> Iterator[str]:
    """What can be measured on a probe where some gradient is wrong."""
    both = _Both(yours, expected, p)
    if not both.wrong:
        yield yours(p).problem or "wrong"
        return
    if ignored := ignored_inputs(yours, expected, p):
        yield f"{', '.join(ignored)} made no difference to any of the five"
        return
    patterns = {name: both.pattern(name) for name in both.wrong}
    right = [name for name in GRADIENTS if name not in both.wrong]
    if not right and len(set(patterns.values())) == 1 and (how := patterns["d_value"]):
        yield f"each of the five {how}, so look at d_out, or at the loss that is made from it"
        return
    yield f"wrong: {', '.join(both.wrong)}. right: {', '.join(right) or 'none'}"
    yield from (f"{name} {how}" for name, how in patterns.items() if how)
    unexplained = [name for name, how in patterns.items() if not how]
    if set(both.wrong) == THROUGH_THE_SOFTMAX:
        yield "these three come from d_scores, so look at that and at d_weights"
        yield from _softmax_facts(yours, expected, p)
    elif unexplained:  # d_value needs only the weights and d_out
        simplest = "d_value" if "d_value" in unexplained else unexplained[0]
        yield from _product_facts(yours, expected, p, simplest)
    for term in ("key", "value", "a_k", "a_v") if unexplained else ():
        without = _Both(yours, expected, p._replace(**{term: 0 * getattr(p, term)}))
        if without.ran and (cured := [name for name in unexplained if name not in without.wrong]):
            yield f"with {term} zero, these are right: {', '.join(cured)}. See where {term} is used"


class _Both:
    """Your gradients and the right ones, on one probe."""

    def __init__(self, yours: Behaviour, expected: Behaviour, p: Probe) -> None:
        mine, due = yours(p), expected(p)
        self.ran = not mine.problem and not due.problem
        self.tolerance = max(mine.tolerance, due.tolerance)
        self.yours, self.right = (dict(zip(GRADIENTS, o.arrays, strict=False)) for o in (mine, due))
        entries = mine.wrong_entries(due) if self.ran else []
        self.wrong = [name for name, wrong in zip(GRADIENTS, entries, strict=False) if wrong.any()]

    def pattern(self, name: str) -> str:
        """Finish a sentence about a wrong gradient, if it can be put in words."""
        mine = self.yours[name]
        for other in (x for x in GRADIENTS if x != name and self.yours[x].shape == mine.shape):
            if mine.any() and close(mine, self.right[other], self.tolerance):
                return f"holds what {other} should"
            if mine.any() and np.array_equal(mine, self.yours[other]) and other in self.wrong:
                return f"equals {other}: are they two names for one array?"
        return relation(mine, self.right[name], self.tolerance)


def _product_facts(yours: Behaviour, expected: Behaviour, p: Probe, name: str) -> Iterator[str]:
    (n, _, d), (matrix, factor, row, column) = p.size, PRODUCTS[name]
    both, without = (
        _Both(yours, expected, p._replace(a_k=0 * p.a_k, **{factor: x * np.eye(n, d)}))
        for x in (1, 0)
    )
    if name in without.wrong and not without.right[name].any():
        zeroed = "key and a_k are" if name == "d_query" else f"{factor} is"
        yield f"{name} is not zero when {zeroed}, so it is built on a wrong array"
    elif name in both.wrong and n <= d:
        mine, due = both.yours[name][:, :n], both.right[name][:, :n]
        how = relation(mine, due, both.tolerance, row, column) or "differs"
        yield f"{name} should be {matrix} @ {factor}, but your matrix there {how}"
        yield from side_by_side(f"how much of each row of {factor} reached each {row}:", mine, due)


def _softmax_facts(yours: Behaviour, expected: Behaviour, p: Probe) -> Iterator[str]:
    n, _, d = p.size
    both = _Both(yours, expected, p._replace(query=np.eye(n, d)))
    if both.ran and n <= d and close(both.right["d_key"].sum(axis=0), 0, both.tolerance):
        sums = d**0.5 * both.yours["d_key"].sum(axis=0)[:n]  # d_key shows d_scores.T / sqrt(d)
        if close(sums, 0, both.tolerance):
            yield "each row of d_scores sums to 0, as it must: look at d_weights, or for a factor"
        else:
            yield (
                f"the rows of d_scores do not sum to 0, but to {listed(sums.round(3))}: "
                "look at the step back through the softmax, and at the axis of its sum"
            )
