"""Say which gradients are wrong, and how."""

from collections.abc import Iterator

import numpy as np

from .choose_inputs import GRADIENTS, Probe
from .compare_arrays import close, relation, side_by_side
from .run_function import Behaviour, Outcome, ignored_inputs

# Each gradient is a matrix times an input. With the identity as that input, the matrix shows.
PRODUCTS = {  # the matrix, the input, and what the matrix's rows and columns stand for
    "d_value": ("weights.T", "d_out", "key", "query"),
    "d_a_v": ("sum_by_row(weights).T", "d_out", "table row", "query"),
    "d_query": ("d_scores / sqrt(d)", "key", "query", "key"),
    "d_key": ("d_scores.T / sqrt(d)", "query", "key", "query"),
    "d_a_k": ("sum_by_row(d_scores).T / sqrt(d)", "query", "table row", "query"),
}


def gradient_facts(yours: Behaviour, expected: Behaviour, p: Probe) -> Iterator[str]:
    """What can be measured on a probe where some gradient is wrong."""
    mine, due = yours(p), expected(p)
    wrong = _wrong(mine, due)
    right = [name for name in GRADIENTS if name not in wrong]
    patterns = {name: _pattern(name, mine, due) for name in wrong}
    yield mine.problem or ignored_inputs(yours, expected, p)
    if not right and len(set(patterns.values())) == 1 and (how := patterns["d_value"]):
        yield f"each of the five {how}, so look at d_out, or at the loss that is made from it"
        return
    yield f"wrong: {', '.join(wrong)}. right: {', '.join(right) or 'none'}"
    yield from (f"{name} {how}" for name, how in patterns.items() if how)

    unexplained = [name for name in PRODUCTS if name in wrong and not patterns[name]]
    if wrong == ["d_query", "d_key", "d_a_k"]:
        yield "these three come from d_scores, so look at that and at d_weights"
        totals = [outcome.arrays[1].sum(axis=0) for outcome in (mine, due)]  # of d_key
        if close(totals[1], 0, due.tolerance) and not close(totals[0], 0, due.tolerance):
            yield "the rows of d_scores do not sum to 0: look at the step back through the softmax"
    elif unexplained:
        yield from _product_facts(yours, expected, p, unexplained[0])
    for term in ("key", "value", "a_k", "a_v"):
        still_wrong = _wrong(yours(p.zeroed(term)), expected(p.zeroed(term)))
        if cured := [name for name in unexplained if name not in still_wrong]:
            yield f"with {term} zero, these are right: {', '.join(cured)}. See where {term} is used"


def _wrong(mine: Outcome, due: Outcome) -> list[str]:
    if not (mine.arrays and due.arrays):
        return list(GRADIENTS)
    return [name for name, at in zip(GRADIENTS, mine.wrong_entries(due), strict=True) if at.any()]


def _pattern(name: str, mine: Outcome, due: Outcome) -> str:
    """Finish a sentence about a wrong gradient, if it can be put in words."""
    gradient, tolerance = mine.arrays[GRADIENTS.index(name)], max(mine.tolerance, due.tolerance)
    if not gradient.any():
        return "is all zeros or None: is it never added to, or out of autograd's reach?"
    for other, yours, right in zip(GRADIENTS, mine.arrays, due.arrays, strict=True):
        if other != name and gradient.shape == right.shape:
            if close(gradient, right, tolerance):
                return f"holds what {other} should"
            if np.array_equal(gradient, yours) and not close(yours, right, tolerance):
                return f"equals {other}: are they two names for one array?"
    return relation(gradient, due.arrays[GRADIENTS.index(name)], tolerance)


def _product_facts(yours: Behaviour, expected: Behaviour, p: Probe, name: str) -> Iterator[str]:
    (n, _, d), (matrix, factor, row, column) = p.size, PRODUCTS[name]
    p = p.zeroed("a_k").changed(lambda _: np.eye(n, d), factor)
    mine, due = yours(p), expected(p)
    if n <= d and mine.arrays and name in _wrong(mine, due):
        found, right = (outcome.arrays[GRADIENTS.index(name)][:, :n] for outcome in (mine, due))
        how = relation(found, right, due.tolerance, row, column) or "differs"
        yield f"{name} should be {matrix} @ {factor}, but your matrix there {how}"
        yield from side_by_side(f"each {row} (down) against each {column} (across):", found, right)
