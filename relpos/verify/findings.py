"""Put a diagnosis into words, with a small input that shows each mistake."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from .catalogue import CORRECT, MISTAKES, Switches, forms
from .faulty import Probe
from .probing import NAMES, NOT_WRITTEN, Behaviour, Outcome, model, observe, probe, small_probes


def describe(
    part: str,
    yours: Behaviour,
    expected: Behaviour,
    found: Switches | None,
    given: Switches,
    probes: list[Probe],
) -> list[str]:
    """A paragraph for each mistake in `found` beyond those `given`, with its smallest example."""
    backward = part == "gradients"

    def example(mended: Behaviour = expected) -> str:
        """The first probe on which yours is wrong, and on which mending would make a difference."""
        for p in chain(small_probes(), probes):
            mine, right = yours(p), expected(p)
            if right.arrays and not mine.matches(right) and not mine.matches(mended(p)):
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
        mended = model(found.difference(*forms(name)), backward)
        shown = example(mended) or example()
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


def notes_on(attention: Callable[..., Any]) -> list[str]:
    """What a correct function does outside ordinary self-attention."""
    notes = []
    for case, p in [("d_k != d_v", probe(5, 1, 4, d_v=2)), ("k = 0", probe(4, 0, 3))]:
        outcome = observe(attention, p)
        verdict = "works" if outcome.matches(model(CORRECT)(p)) else "gives a wrong output"
        notes.append(
            f"{case} " + (f"is not supported ({outcome.problem})" if outcome.problem else verdict)
        )

    square = probe(6, 2, 4)
    few = square._replace(query=square.query[:2], d_out=square.d_out[:2])
    outcome = observe(attention, few)
    if outcome.problem:
        notes.append(f"n_q != n_k is not supported ({outcome.problem})")
    elif outcome.matches(model(CORRECT)(few)):
        notes.append(
            "n_q != n_k works; the last query sits at the last key, as cached decoding needs"
        )
    elif outcome.matches(Outcome((model(CORRECT)(square).arrays[0][:2],))):
        notes.append(
            "n_q != n_k works, but the first query sits at the first key (query_start=0); "
            "cached decoding needs the last query at the last key"
        )
    else:
        notes.append("n_q != n_k gives an output that fits neither end of the keys")
    return notes
