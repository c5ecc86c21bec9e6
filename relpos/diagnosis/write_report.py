"""Put what was found into words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from textwrap import indent

from .choose_inputs import NAMES, Probe, small_probes
from .compare_arrays import side_by_side
from .known_mistakes import CONVENTIONS, MISTAKES, forms, names
from .locate_fault import STAGES, size_facts
from .name_mistakes import Match, Model
from .run_function import NOT_WRITTEN, TOLERANCE, Behaviour, Function, Kind, Outcome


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


def verdicts(part: str, result: Match, show: Callable[[str], str]) -> list[str]:
    """A paragraph for each thing that has a name. `show` gives an example of a mistake."""
    if result.random:
        return [
            paragraph(
                f"{part}: two calls on the same input differ, so the maths cannot be judged",
                "look for dropout left on, np.empty, or something that is kept between calls",
            )
        ]
    findings = []
    for name in result.mistakes:
        what, fix, _ = MISTAKES[name]
        findings.append(paragraph(f"{part}: {name}", f"what: {what}", f"fix: {fix}", show(name)))
    for name in names(result.intended - result.closest):
        findings.append(f"{part}: {name} is intended, but it is not so that {MISTAKES[name].what}")
    return findings


def correct(part: str, result: Match) -> str:
    intended = ", ".join(names(result.intended))
    return f"{part}: correct" + (f", with {intended} as intended" if intended else "")


def located(part: str, stage: str) -> list[str]:
    _, symptom, look_at = STAGES[stage]
    return [f'{part}: wrong at the stage "{stage}"', f"what: {symptom}", f"look at: {look_at}"]


def measured(p: object, facts: Iterable[str]) -> str:
    lines = [paragraph(f"- {fact}") for fact in facts]
    return "\n".join([f"measured with {p}:", *lines]) if lines else ""


def did_not_run(part: str, result: Match, expected: Behaviour) -> list[str]:
    """A paragraph on the first time that the function raised, or returned the wrong thing."""
    for p, outcome in result.unexplained:
        if outcome.kind == Kind.NO_ARRAY or outcome.problem == NOT_WRITTEN:
            return [f"{part}: {outcome.problem}"]
        if not outcome.arrays:
            sizes = size_facts(result.yours, expected, p)
            return [paragraph(f"{part}: {outcome.problem}", f"that was with {p}", *sizes)]
    return []


def conventions(
    result: Match, call: str, *functions: Function | None, options: str = ""
) -> list[str]:
    """If all that was found is in real use, say by whom, and give the call that accepts it."""
    if not (result.acceptable and result.mistakes):
        return []
    given = [getattr(function, "__name__", "") for function in functions if function]
    arguments = ", ".join(name if name.isidentifier() else "..." for name in given)
    meant = names(result.closest)
    quoted = ", ".join(f'"{name}"' for name in meant)
    return [
        paragraph(
            "This differs from the paper only in ways that others choose on purpose:",
            *(f"{name}: {CONVENTIONS[name]}" for name in result.mistakes),
            f"If you mean it, call relpos.{call}({arguments}, intended=[{quoted}]{options})",
            f"or give relpos check the flag --intended {' '.join(meant)}",
        )
    ]


def remarks(part: str, result: Match) -> list[str]:
    """What is worth knowing about a function, but is no mistake."""
    notes = []
    if result.refused:
        sizes = dict.fromkeys("n = {}, k = {}, d = {}".format(*p.size) for p, _ in result.refused)
        problem = result.refused[0][1].problem
        notes.append(
            f"{part} refused these sizes, which are not tested: {'; '.join(sizes)}\n{problem}"
        )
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
    if not changed:
        return []
    return [
        f"it changes its input {', '.join(changed)} in place; look for += or a write to a slice"
    ]


def example(result: Match, model: Model, mistake: str | None = None) -> str:
    """The smallest probe on which the function is wrong, and that fixing `mistake` would change."""
    fixed = result.intended if mistake is None else result.closest.difference(*forms(mistake))
    for p in chain(small_probes(), (p for p, _ in result.seen if len(p.key) < 8)):
        yours, right = result.yours(p), model(result.intended, p)
        if right.problem or yours.matches(right) or yours.matches(model(fixed, p)):
            continue
        if yours.matches(model(result.closest, p)) if mistake else not yours.problem:
            return _show(p, yours, right)
    return ""


def _show(p: Probe, yours: Outcome, right: Outcome) -> str:
    backward = len(right.arrays) > 1
    lines = [f"the smallest input found that shows it has {p}:"]
    given = zip(p._fields if backward else NAMES, p, strict=False)
    lines += [f"  {name:<5} = {array.tolist()}" for name, array in given]
    if yours.problem:
        lines += [paragraph(f"yours: {yours.problem}")]
        lines += [] if backward else [f"expected: {right.arrays[0].round(5).tolist()}"]
        return "\n".join(lines)
    for at, wrong in enumerate(yours.wrong_entries(right)):
        if wrong.any():
            title = f"d_{NAMES[at]}:" if backward else "the output:"
            lines += side_by_side(title, yours.arrays[at], right.arrays[at], "{:9.5f}".format)
    return "\n".join(lines)
