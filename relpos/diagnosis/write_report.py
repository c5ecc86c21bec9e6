"""Put what was found into words."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent

from .known_mistakes import CONVENTIONS, MISTAKES, names
from .locate_fault import STAGES, size_facts
from .name_mistakes import Match
from .run_function import TOLERANCE

RANDOM = """two calls on the same input differ, so the maths cannot be judged
look for dropout left on, np.empty, or something that is kept between calls"""


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """True if the implementation is right. Print it for what is wrong and how to fix it."""

    ok: bool
    mistakes: list[str]
    notes: list[str]
    findings: list[str]
    stage: str | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        notes = "\n".join(paragraph(f"note: {note}") for note in self.notes)
        return "\n\n".join(filter(None, [*self.findings, notes]))


def paragraph(*lines: str) -> str:
    """Everything after the first line is indented."""
    return indent("\n".join(filter(None, lines)), "  ").lstrip()


def named(part: str, result: Match, show: Callable[[str], str] = lambda _: "") -> list[str]:
    """A paragraph for each thing that has a name. `show` adds what was measured of a mistake."""
    if result.is_random:
        return [paragraph(f"{part}: {RANDOM}")]
    findings = []
    for name in result.mistakes:
        lines = [f"{part}: {name}", MISTAKES[name], show(name)]
        if name == "unclipped":  # any failure at those sizes fits this one, so show it
            lines += [f"with {p}: {o.problem}" for p, o in result.seen if o.problem][:1]
        findings.append(paragraph(*lines))
    for name in names(result.intended - result.closest):
        findings.append(f"{part}: {name} is intended, but the function does not behave so")
    return findings


def correct(part: str, result: Match) -> str:
    intended = ", ".join(names(result.intended))
    return f"{part}: correct" + (f", with {intended} as intended" if intended else "")


def measured(part: str, facts: list[str], p: object, stage: str | None = None) -> str:
    """The paragraph on a fault that has no name: the nearest fact first, then how it was found."""
    if stage:
        zeroed = ", ".join(STAGES[stage]) or "none"
        facts = [*facts, f'the first stage that fails is "{stage}" (inputs set to zero: {zeroed})']
    first, *rest = filter(None, facts)
    return paragraph(f"{part}: {first}", *rest, f"measured with {p}")


def did_not_run(part: str, result: Match) -> list[str]:
    """A paragraph on the first time that the function raised, or returned the wrong thing."""
    for p, outcome in result.unexplained:
        if not outcome.arrays:
            return [measured(part, [outcome.problem, *size_facts(result, p)], p)]
    return []


def conventions(result: Match, call: str) -> list[str]:
    """If all that was found is in real use, say by whom, and give the call that accepts it."""
    if not (result.acceptable and result.mistakes):
        return []
    meant = names(result.closest)
    lines = [f"{name}: {CONVENTIONS[name]}" for name in result.mistakes]
    lines.append(f"If you mean it, call relpos.{call}(..., intended={json.dumps(meant)})")
    lines.append(f"or give relpos check the flag --intended {' '.join(meant)}")
    title = "This differs from the paper only in ways that others choose on purpose:"
    return [paragraph(title, *lines)]


def remarks(part: str, result: Match) -> list[str]:
    """What is worth knowing about a function, but is no mistake."""
    notes = []
    if result.refused:
        sizes = "; ".join(dict.fromkeys(str(p) for p, _ in result.refused))
        problem = result.refused[0][1].problem
        notes.append(f"{part} refused these sizes, which are not tested: {sizes}\n{problem}")
    if result.explained and result.tolerance > TOLERANCE:
        notes.append(
            f"{part}: computed in low precision, such as float16 or bfloat16, so errors below "
            f"{result.tolerance:.1%} are not seen; check it in float32 too"
        )
    if result.explained:
        notes += [f"{part}: {fact}" for fact in changed_inputs(result)]
    return notes


def changed_inputs(result: Match) -> list[str]:
    changed = dict.fromkeys(name for _, outcome in result.seen for name in outcome.changed)
    return [
        f"it changes its input {name} in place, by += or a write to a slice; "
        "that matters if the old numbers are needed again"
        for name in changed
    ]
