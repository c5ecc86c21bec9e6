"""Name the mistakes in an implementation by finding a faulty one that behaves just like it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations, product
from typing import Any

import numpy as np

from .catalogue import BACKWARD_FORMS, CORRECT, FORWARD_FORMS, MISTAKES, Switches
from .faulty import Probe
from .findings import describe, notes_on
from .gradients import numerical_gradient
from .probing import (
    NAMES,
    Behaviour,
    Outcome,
    magnified,
    model,
    observe,
    ordinary_probes,
    probe,
)

MOST_AT_ONCE = 3


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """True if the implementation is right. Print it for what is wrong and how to mend it."""

    ok: bool
    mistakes: list[str]
    notes: list[str]
    findings: list[str]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        notes = "\n".join(f"note: {note}" for note in self.notes)
        return "\n\n".join(filter(None, [*self.findings, notes]))


def diagnose(
    attention: Callable[..., Any], gradients: Callable[..., Any] | None = None
) -> Diagnosis:
    """Say whether an implementation of one head is right and, if not, what its mistake is.

    Parameters
    ----------
    attention
        ``attention(query, key, value, a_k, a_v)`` returns the output. The arrays are 2-D, and the
        tables have 2k + 1 rows.
    gradients
        ``gradients(query, key, value, a_k, a_v, d_out)`` returns the five gradients in that order.
        They are judged against `attention`, even if that is wrong.

    Examples
    --------
    >>> import relpos
    >>> def mine(query, key, value, a_k, a_v):
    ...     return relpos.forward(query, key, value, a_k[::-1], a_v[::-1])[0]
    >>> diagnose(mine).mistakes
    ['flipped-sign']
    """
    if not callable(attention) or not (gradients is None or callable(gradients)):
        raise TypeError(
            f"attention and gradients must be functions, got {attention!r}, {gradients!r}"
        )
    yours = partial(observe, attention)
    probes = [*ordinary_probes(), magnified(probe(3, 2, 4))]
    found = _explain(yours, probes, _candidates(FORWARD_FORMS), backward=False)
    findings = describe("attention", yours, model(CORRECT), found, CORRECT, probes)
    ok, switches = found == CORRECT, found or CORRECT
    notes = notes_on(attention) if ok else []

    if gradients is not None:
        usable = [p for p in ordinary_probes() if not yours(p).problem]
        right, extra, more = _judge_gradients(attention, gradients, found, usable)
        ok, switches, findings = ok and right, switches | extra, findings + more
    return Diagnosis(ok, [name for name in MISTAKES if name in switches], notes, findings)


def _judge_gradients(
    attention: Callable[..., Any],
    gradients: Callable[..., Any],
    forward: Switches | None,
    probes: list[Probe],
) -> tuple[bool, Switches, list[str]]:
    """Return whether the gradients belong to `attention`, the switches they add, and findings."""
    yours = partial(observe, gradients, backward=True)
    if not probes:
        return False, CORRECT, ["gradients: not judged until attention runs"]
    if forward is None:  # we have no model of this forward pass, so differentiate it numerically
        expected, probes = partial(_differentiate, attention), probes[:2]
        if all(yours(p).matches(expected(p)) for p in probes):
            return True, CORRECT, ["gradients: correct for your attention"]
        return False, CORRECT, describe("gradients", yours, expected, None, CORRECT, probes)

    candidates: Iterable[Switches] = (forward | extra for extra in _candidates(BACKWARD_FORMS))
    if forward == CORRECT:  # `gradients` repeats the forward pass, and may repeat it wrongly
        candidates = chain(candidates, _candidates(FORWARD_FORMS | BACKWARD_FORMS, most=2))
    found = _explain(yours, probes, candidates, backward=True)
    findings = describe("gradients", yours, model(forward, True), found, forward, probes)
    if found is None and _explain(yours, probes, [CORRECT], backward=True) is not None:
        findings = ["gradients: right for the correct attention, so they do not match yours"]
    return found == forward, found or CORRECT, findings


def _candidates(known: dict[str, list[Switches]], most: int = MOST_AT_ONCE) -> Iterator[Switches]:
    """Every form of every set of these mistakes, the smallest sets first."""
    for count in range(most + 1):
        for chosen in combinations(known.values(), count):
            yield from (CORRECT.union(*parts) for parts in product(*chosen))


def _explain(
    yours: Behaviour, probes: list[Probe], candidates: Iterable[Switches], backward: bool
) -> Switches | None:
    """The first candidate that does what your function does on every probe."""
    seen = [(p, yours(p)) for p in probes]
    if all(outcome.problem for _, outcome in seen):
        return None
    for switches in candidates:
        if all(outcome.matches(model(switches, backward)(p)) for p, outcome in seen):
            return switches
    return None


def _differentiate(attention: Callable[..., Any], p: Probe) -> Outcome:
    """Central differences, with a step and a tolerance wide enough for float32."""

    def forward(**arrays: Any) -> tuple[Any, None]:
        outcome = observe(attention, p._replace(**arrays))
        return outcome.arrays[0] if outcome.arrays else np.full(p.d_out.shape, np.nan), None

    inputs = dict(zip(NAMES, p, strict=False))
    grads = [numerical_gradient(forward, inputs, name, p.d_out, "central", 3e-3) for name in NAMES]
    return Outcome(tuple(grads), tolerance=3e-3)
