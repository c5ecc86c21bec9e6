"""`diagnose`: is this function one head of Shaw's attention, and are these its gradients?"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

from ..arguments import Array
from ..gradient_check import numerical_gradient
from . import write_report as report
from .choose_inputs import LONG, NAMES, Probe, long_probe, magnified, ordinary_probes, probe
from .imitate_mistakes import imitate_head
from .known_mistakes import (
    BACKWARD,
    BACKWARD_FORMS,
    CORRECT,
    FORWARD,
    FORWARD_FORMS,
    Switches,
    names,
    read_intended,
)
from .locate_fault import first_failure, size_facts
from .measure_forward import forward_facts, output_or_nan
from .measure_gradients import gradient_facts
from .name_mistakes import Match, Model, candidates, match
from .run_function import TOLERANCE, Behaviour, Function, Outcome, observe, returned
from .write_report import Diagnosis

LEAVES_UNUSED = {"missing-a-k": "a_k", "missing-a-v": "a_v", "tied-tables": "a_v"}
modelled: Model = partial(imitate_head, backward=True)


def diagnose(
    attention: Function, gradients: Function | None = None, *, intended: Iterable[str] = ()
) -> Diagnosis:
    """Say whether an implementation of one head is right and, if not, where it goes wrong.

    Parameters
    ----------
    attention
        ``attention(query, key, value, a_k, a_v)`` returns the output. The arrays are 2-D, and the
        tables have 2k + 1 rows.
    gradients
        ``gradients(query, key, value, a_k, a_v, d_out)`` returns the five gradients in that order.
        They are judged against `attention`, even if that is wrong.
    intended
        The names of what you do differently from the paper on purpose, such as "causal".

    Examples
    --------
    >>> import relpos
    >>> def mine(query, key, value, a_k, a_v):
    ...     return relpos.forward(query, key, value, a_k[::-1], a_v[::-1])[0]
    >>> diagnose(mine).mistakes
    ['flipped-sign']
    >>> diagnose(mine, intended=["flipped-sign"]).ok
    True
    """
    if not callable(attention) or not (gradients is None or callable(gradients)):
        raise TypeError(
            f"attention and gradients must be functions, got {attention!r}, {gradients!r}"
        )
    meant = read_intended(intended, FORWARD | (BACKWARD if gradients else {}))
    forward = match_attention(partial(observe, attention), meant.difference(BACKWARD))
    stage, found = describe_attention("attention", forward)
    notes = report.remarks("attention", forward)
    notes += beyond_self_attention(forward) if forward.acceptable else []

    backward = Diagnosis(ok=True, mistakes=[], notes=[], findings=[])
    if gradients is not None:
        backward = judge_gradients(gradients, forward, meant.intersection(BACKWARD))
    found, notes = found + backward.findings, notes + backward.notes
    if backward.ok:
        found += report.conventions(forward, "diagnose", attention, gradients)
    if ok := forward.ok and backward.ok:
        notes.append(
            f"not tested: {'' if gradients else 'gradients; '}more than {LONG} tokens; "
            "batches, heads and masks, which diagnose_layer checks"
        )
    return Diagnosis(ok, names(forward.mistakes + backward.mistakes), notes, found, stage)


def diagnose_gradients(gradients: Function, *, intended: Iterable[str] = ()) -> Diagnosis:
    """Judge gradients alone, against the attention that is intended."""
    meant = read_intended(intended, FORWARD | BACKWARD)
    on = meant.difference(BACKWARD)
    return judge_gradients(gradients, match_attention(partial(imitate_head, on), on), meant - on)


def match_attention(yours: Behaviour, intended: Switches) -> Match:
    probes = [*ordinary_probes(), magnified(probe(3, 2, 4))]
    tried = candidates(FORWARD_FORMS, intended)
    return match(yours, imitate_head, tried, intended, probes, [long_probe()])


def describe_attention(part: str, result: Match) -> tuple[str | None, list[str]]:
    """Return the first stage that fails, and the findings."""
    if result.ok:
        return None, [report.correct(part, result)]
    stage, _ = first_failure(result.yours, partial(imitate_head, result.intended), result.judged)
    found = report.verdicts(part, result, partial(report.example, result, imitate_head))
    if not result.unexplained:
        return stage, found

    # What is left once the named mistakes are allowed for may start at a later stage.
    expected = partial(imitate_head, result.closest)
    failures = report.did_not_run(part, result, expected)
    ran = [(p, outcome) for p, outcome in result.unexplained if outcome.arrays]
    if failures:  # with one token the weight is always 1, and every score would seem right
        ran = [(p, outcome) for p, outcome in ran if len(p.key) > 1]
    rest, p = first_failure(result.yours, expected, ran)
    if rest:
        facts = report.changed_inputs(result) + size_facts(result.yours, expected, p)
        facts += forward_facts(result.yours, expected, p, rest)
        shown = "" if found else report.example(result, imitate_head)
        where = report.located(part, rest)
        found.append(report.paragraph(*where, report.measured(p, facts), shown))
    return stage, found + failures


def beyond_self_attention(result: Match) -> list[str]:
    """Notes on the inputs that the verdict leaves out."""
    notes = []
    cases = {"d_k != d_v": probe(5, 1, 4, d_v=2), "k = 0": probe(4, 0, 4)}
    for case, p in cases.items():
        outcome, expected = result.yours(p), imitate_head(result.closest, p)
        if outcome.problem:
            notes.append(f"{case} is not supported, and need not be")
        elif not expected.problem:
            verdict = "works" if outcome.matches(expected) else "gives a wrong output"
            notes.append(f"{case} {verdict}")
    return [*notes, f"n_q != n_k {_fewer_queries(result)}"]


def _fewer_queries(result: Match) -> str:
    p = probe(6, 5 if "unclipped" in result.closest else 2, 4, n_q=2)
    outcome = result.yours(p)
    if outcome.problem:
        return "is not supported; only cached decoding needs it"
    if outcome.matches(imitate_head(result.closest, p)):
        return "works; the last query sits at the last key, as cached decoding needs"
    offsets, mask = {"queries-at-start"}, {"causal-top-left"}
    for moved in (offsets, mask, offsets | mask):
        if outcome.matches(imitate_head(result.closest | moved, p)):
            return (
                "works, and the first query sits at the first key (query_start=0); "
                "only cached decoding would need the last query at the last key"
            )
    return "gives an output that fits neither end of the keys; only cached decoding needs it"


def judge_gradients(gradients: Function, forward: Match, intended: Switches) -> Diagnosis:
    on = forward.closest
    unused = [table for mistake, table in LEAVES_UNUSED.items() if mistake in on]
    yours = partial(observe, gradients, backward=True, unused=unused)
    probes = [p for p, outcome in forward.seen if not outcome.problem and not p.is_magnified]
    if not probes:
        return _not_judged("runs")

    if forward.explained and "unmasked-skew" not in on:
        model = modelled
        tried: Iterable[Switches] = (on | extra for extra in candidates(BACKWARD_FORMS, intended))
        if not on:  # `gradients` repeats the forward pass, and may repeat it wrongly
            tried = chain(tried, candidates(FORWARD_FORMS | BACKWARD_FORMS, most=2))
        long = [long_probe()] if forward.ok and not forward.refused else []
        result = match(yours, model, tried, on | intended, probes, long)
    elif forward.random or forward.tolerance > TOLERANCE:
        return _not_judged("is right")  # too noisy to differentiate
    else:
        model = partial(_numerical, forward.yours)
        result = match(yours, model, [CORRECT], CORRECT, probes[:2])

    found = report.verdicts("gradients", result, partial(report.example, result, model))
    if result.ok:
        found = ["gradients: correct" + ("" if forward.ok else " for your attention")]
    elif (on or not forward.ok) and all(o.matches(modelled(CORRECT, p)) for p, o in result.seen):
        found = ["gradients: wrong; they fit the paper's attention, and do not match yours"]
    elif result.unexplained:
        found += _describe_gradients(result, model)
    return Diagnosis(result.ok, result.mistakes, report.remarks("gradients", result), found)


def _not_judged(until: str) -> Diagnosis:
    return Diagnosis(False, [], [], [f"gradients: not judged until attention {until}"])


def _describe_gradients(result: Match, model: Model) -> list[str]:
    expected = partial(model, result.closest)
    failures = report.did_not_run("gradients", result, expected)
    p, outcome = result.unexplained[0]
    if not outcome.arrays:
        return failures
    facts = report.changed_inputs(result)
    facts += [outcome.problem] if outcome.problem else gradient_facts(result.yours, expected, p)
    shown = ""
    if model is modelled:  # numerical gradients would make these searches too slow
        facts += size_facts(result.yours, expected, p)
        shown = "" if result.mistakes else report.example(result, model)
    return [report.paragraph("gradients: wrong", report.measured(p, facts), shown), *failures]


def _numerical(attention: Behaviour, _: Switches, p: Probe) -> Outcome:
    """Central differences, with a step and a tolerance wide enough for float32."""

    def forward(**arrays: Array) -> tuple[Array, None]:
        return output_or_nan(attention, p._replace(**arrays)), None

    inputs = dict(zip(NAMES, p, strict=False))
    grads = {x: numerical_gradient(forward, inputs, x, p.d_out, "central", 3e-3) for x in NAMES}
    return replace(returned(grads), tolerance=3e-3)
