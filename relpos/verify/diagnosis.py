"""Name the mistakes in an implementation by finding a faulty one that behaves just like it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations, product
from typing import Any

import numpy as np

from . import faulty
from .catalogue import BACKWARD, FORWARD, MISTAKES, Switches, forms
from .faulty import Probe
from .gradients import numerical_gradient
from .probing import (
    NAMES,
    NOT_WRITTEN,
    Outcome,
    magnified,
    observe,
    ordinary_probes,
    probe,
    small_probes,
)

MOST_AT_ONCE = 3
CORRECT: Switches = frozenset()
Behaviour = Callable[[Probe], Outcome]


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
    found = _explain(yours, probes, _candidates(FORWARD), backward=False)
    findings = _findings("attention", yours, _model(CORRECT), found, CORRECT, probes)
    ok, switches = found == CORRECT, found or CORRECT
    notes = _notes(attention) if ok else []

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
        return False, CORRECT, _findings("gradients", yours, expected, None, CORRECT, probes)

    candidates: Iterable[Switches] = (forward | extra for extra in _candidates(BACKWARD))
    if forward == CORRECT:  # `gradients` repeats the forward pass, and may repeat it wrongly
        candidates = chain(candidates, _candidates(MISTAKES, most=2))
    found = _explain(yours, probes, candidates, backward=True)
    findings = _findings("gradients", yours, _model(forward, True), found, forward, probes)
    if found is None and _explain(yours, probes, [CORRECT], backward=True) is not None:
        findings = ["gradients: right for the correct attention, so they do not match yours"]
    return found == forward, found or CORRECT, findings


def _candidates(names: Iterable[str], most: int = MOST_AT_ONCE) -> Iterator[Switches]:
    """Every form of every set of these mistakes, the smallest sets first."""
    for count in range(most + 1):
        for chosen in combinations(names, count):
            yield from (CORRECT.union(*parts) for parts in product(*map(forms, chosen)))


def _explain(
    yours: Behaviour, probes: list[Probe], candidates: Iterable[Switches], backward: bool
) -> Switches | None:
    """The first candidate that does what your function does on every probe."""
    seen = [(p, yours(p)) for p in probes]
    if all(outcome.problem for _, outcome in seen):
        return None
    for switches in candidates:
        if all(outcome.matches(_model(switches, backward)(p)) for p, outcome in seen):
            return switches
    return None


def _model(on: Switches, backward: bool = False) -> Behaviour:
    function = faulty.gradients if backward else faulty.attention
    return lambda p: observe(lambda *_: function(on, p), p, backward)


def _differentiate(attention: Callable[..., Any], p: Probe) -> Outcome:
    """Central differences, with a step and a tolerance wide enough for float32."""

    def forward(**arrays: Any) -> tuple[Any, None]:
        outcome = observe(attention, p._replace(**arrays))
        return outcome.arrays[0] if outcome.arrays else np.full(p.d_out.shape, np.nan), None

    inputs = dict(zip(NAMES, p, strict=False))
    grads = [numerical_gradient(forward, inputs, name, p.d_out, "central", 3e-3) for name in NAMES]
    return Outcome(tuple(grads), tolerance=3e-3)


def _findings(
    part: str,
    yours: Behaviour,
    expected: Behaviour,
    found: Switches | None,
    given: Switches,
    probes: list[Probe],
) -> list[str]:
    """A paragraph for each mistake in `found` beyond those `given`, with its smallest example."""
    backward = part == "gradients"

    def example(matters: Callable[[Probe], bool] = lambda p: True) -> str:
        for p in chain(small_probes(), probes):
            if matters(p) and not (mine := yours(p)).matches(right := expected(p)) and right.arrays:
                return _show(p, mine, right, backward)
        return ""

    if found == given:
        return [f"{part}: correct" + (" for your attention" if given else "")]
    if found is None:
        outcomes = [yours(p) for p in probes]
        if all(outcome.kind == NOT_WRITTEN for outcome in outcomes):
            return [f"{part}: {outcomes[0].problem}"]
        if all(outcome.problem for outcome in outcomes):
            return [f"{part}: {outcomes[0].problem}\n{example()}"]
        return [f"{part}: wrong, but not by any mistake in the catalogue\n{example()}"]

    findings = []
    for name in (name for name in MISTAKES if name in found - given):
        mended = _model(found.difference(*forms(name)), backward)
        shown = example(lambda p, mended=mended: not yours(p).matches(mended(p))) or example()  # type: ignore[misc]
        what, mend, _ = MISTAKES[name]
        findings.append(f"{part}: {name}\n  what: {what}\n  mend: {mend}\n{shown}")
    return findings


def _show(p: Probe, yours: Outcome, expected: Outcome, backward: bool) -> str:
    (n, d), k = p.query.shape, len(p.a_k) // 2
    lines = [f"the smallest input found that shows it has n = {n}, k = {k}, d = {d}:"]
    given = zip(p._fields if backward else NAMES, p, strict=False)
    lines += [f"  {name:<5} = {array.tolist()}" for name, array in given]
    if yours.problem:
        lines += [f"yours: {yours.problem}"]
        lines += [] if backward else [f"expected: {expected.arrays[0].round(5).tolist()}"]
    for at in [] if yours.problem else yours.differing(expected):
        left, right = (
            [
                " ".join(f"{entry:9.5f}" for entry in row)
                for row in outcome.arrays[at].round(5) + 0.0
            ]
            for outcome in (yours, expected)
        )
        name, width = f"d_{NAMES[at]}" if backward else "out", len(left[0])
        lines += [f"{name:<8}{'yours':>{width}}   {'expected':>{width}}"]
        lines += [f"{'':<8}{a}   {b}" + "  <-" * (a != b) for a, b in zip(left, right, strict=True)]
    return "\n".join(f"  {line}" for line in lines)


def _notes(attention: Callable[..., Any]) -> list[str]:
    """What a correct function does outside ordinary self-attention."""
    notes = []
    for case, p in [("d_k != d_v", probe(5, 1, 4, d_v=2)), ("k = 0", probe(4, 0, 3))]:
        outcome = observe(attention, p)
        verdict = "works" if outcome.matches(_model(CORRECT)(p)) else "gives a wrong output"
        notes.append(
            f"{case} " + (f"is not supported ({outcome.problem})" if outcome.problem else verdict)
        )

    square = probe(6, 2, 4)
    few = square._replace(query=square.query[:2], d_out=square.d_out[:2])
    outcome = observe(attention, few)
    if outcome.problem:
        notes.append(f"n_q != n_k is not supported ({outcome.problem})")
    elif outcome.matches(_model(CORRECT)(few)):
        notes.append(
            "n_q != n_k works; the last query sits at the last key, as cached decoding needs"
        )
    elif outcome.matches(Outcome((_model(CORRECT)(square).arrays[0][:2],))):
        notes.append(
            "n_q != n_k works, but the first query sits at the first key (query_start=0); "
            "cached decoding needs the last query at the last key"
        )
    else:
        notes.append("n_q != n_k gives an output that fits neither end of the keys")
    return notes
