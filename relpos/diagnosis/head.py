"""`diagnose`: is this function one head of Shaw's attention, and are these its gradients?"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature
from itertools import chain
from typing import Any

from ..arguments import Array
from ..gradient_check import numerical_gradient
from . import write_report as report
from .choose_inputs import LONG, NAMES, SIZES, Probe, magnified, probe
from .imitate_mistakes import imitate_head
from .known_mistakes import BACKWARD, CORRECT, FORMS, FORWARD, Switches, names, read_intended
from .locate_fault import first_failure, size_facts
from .measure_forward import forward_facts, output_or_nan
from .measure_gradients import gradient_facts
from .name_mistakes import Match, Model, candidates, match
from .run_function import TOLERANCE, Behaviour, Function, Outcome, observe, returned
from .write_report import Diagnosis

modelled: Model = partial(imitate_head, backward=True)


def diagnose(
    attention: Function, gradients: Function | None = None, *, intended: Iterable[str] = ()
) -> Diagnosis:
    """Say whether an implementation of one head is right and, if not, where it goes wrong.

    ``attention(query, key, value, a_k, a_v)`` takes 2-D arrays and returns the output, and
    ``gradients(query, key, value, a_k, a_v, d_out)`` the five gradients. `intended` names what you
    do differently from the paper on purpose, such as "causal". See docs/checking.md.

    >>> import relpos
    >>> def mine(query, key, value, a_k, a_v):
    ...     return relpos.forward(query, key, value, a_k[::-1], a_v[::-1])[0]
    >>> diagnose(mine).mistakes
    ['flipped-sign']
    """
    if not callable(attention) or not (gradients is None or callable(gradients)):
        raise TypeError(f"diagnose takes functions, got {attention!r} and {gradients!r}")
    meant = read_intended(intended, FORWARD | (BACKWARD if gradients else {}))
    forward = match_attention(partial(observe, attention), meant.difference(BACKWARD))
    stage, found = describe_attention("attention", forward)

    backward = Diagnosis(ok=True, mistakes=[], notes=[], findings=[])
    if gradients is not None:
        whole = gradients
        if _takes_a_cache(gradients):
            whole = partial(_both_passes, attention, gradients)
        backward = judge_gradients(whole, forward, meant.intersection(BACKWARD))
    found += backward.findings
    notes = report.remarks("attention", forward) + backward.notes
    if backward.ok:
        found += report.conventions(forward, "diagnose")
    if ok := forward.ok and backward.ok:
        notes += _beyond_self_attention(forward)
        untested = f"more than {LONG} tokens; batches, heads and masks, which diagnose_layer checks"
        notes.append(f"not tested: {'' if gradients else 'gradients; '}{untested}")
    return Diagnosis(ok, names(forward.mistakes + backward.mistakes), notes, found, stage)


def _takes_a_cache(gradients: Function) -> bool:
    try:
        kinds = [parameter.kind for parameter in signature(gradients).parameters.values()]
    except ValueError:  # compiled code may have no signature
        return False
    return kinds == [Parameter.POSITIONAL_OR_KEYWORD] * 2


def _both_passes(forward: Function, backward: Function, *arrays: Array) -> object:
    *inputs, d_out = arrays
    if not isinstance(result := forward(*inputs), tuple):
        raise ValueError("backward(d_out, cache) needs a forward pass that returns out, cache")
    return backward(d_out, result[1])


def diagnose_gradients(gradients: Function, *, intended: Iterable[str] = ()) -> Diagnosis:
    """Judge gradients alone, against the attention that is intended."""
    meant = read_intended(intended, FORWARD | BACKWARD)
    on = meant.difference(BACKWARD)
    return judge_gradients(gradients, match_attention(partial(imitate_head, on), on), meant - on)


def match_attention(yours: Behaviour, intended: Switches) -> Match:
    probes = [probe(*size) for size in SIZES] + [magnified(probe(3, 2, 4))]
    tried = candidates(FORMS["forward"], intended)
    return match(yours, imitate_head, tried, intended, probes, [probe(LONG, 16, 4)])


def describe_attention(part: str, result: Match) -> tuple[str | None, list[str]]:
    """Return the first stage that fails, and the findings."""
    if result.ok:
        return None, [report.correct(part, result)]
    stage, _ = first_failure(result, result.intended, result.seen + result.unexplained)
    found, failures = report.named(part, result), report.did_not_run(part, result)
    # With one token the weight is always 1, and every score would seem right.
    shortest = 2 if failures else 1
    if wrong := [(p, o) for p, o in result.unexplained if o.arrays and len(p.key) >= shortest]:
        rest, p = first_failure(result, result.closest, wrong)
        facts = report.changed_inputs(result) + size_facts(result, p)
        facts += forward_facts(result.yours, result.expected, p, rest or "value-table")
        found.append(report.measured(part, facts, p, rest))
    return stage, found + failures


def _beyond_self_attention(result: Match) -> Iterator[str]:
    """Notes on the inputs that the verdict leaves out."""
    k = 5 if "unclipped" in result.closest else 2
    cases = {
        "d_k != d_v": probe(5, k, 4, d_v=2),
        "k = 0": probe(4, 0, 4),
        "cached decoding, where fewer queries sit at the last keys,": probe(6, k, 4, n_q=2),
    }
    for case, p in cases.items():
        outcome, expected = result.yours(p), result.expected(p)
        if outcome.problem:
            yield f"{case} is not supported, and need not be"
        elif not expected.problem:
            yield f"{case} {'works' if outcome.matches(expected) else 'gives a wrong output'}"


def judge_gradients(gradients: Function, forward: Match, intended: Switches) -> Diagnosis:
    on, yours = forward.closest, partial(observe, gradients, backward=True)
    ran = {p.size for p, outcome in forward.seen if not outcome.problem}
    probes = [probe(*size) for size in SIZES if size in ran]
    if not probes:
        return Diagnosis(False, [], [], ["gradients: not judged until attention runs"])

    if forward.explained and "unmasked-skew" not in on:
        tried = candidates(FORMS["backward"], on | intended)
        if not on:  # `gradients` repeats the forward pass, and may repeat it wrongly
            tried = chain(tried, candidates(FORMS["forward"] | FORMS["backward"], on, most=2))
        takes_long = forward.ok and all(len(p.key) < LONG for p, _ in forward.refused)
        long = [probe(LONG, 16, 4)] if takes_long else []
        result = match(yours, modelled, tried, on | intended, probes[:5], long)
    elif forward.is_random or forward.tolerance > TOLERANCE:  # too noisy to differentiate
        return Diagnosis(False, [], [], ["gradients: not judged until attention is right"])
    else:
        result = match(yours, partial(_numerical, forward.yours), [], CORRECT, probes[:2])

    found = report.named("gradients", result)
    if result.ok:
        found = ["gradients: correct" + ("" if forward.ok else " for your attention")]
    elif (on or not forward.ok) and all(o.matches(modelled(CORRECT, p)) for p, o in result.seen):
        found = ["gradients: wrong; they fit the paper's attention, and do not match yours"]
    elif result.unexplained:
        found += report.did_not_run("gradients", result) or [_describe_gradients(result)]
    return Diagnosis(result.ok, result.mistakes, report.remarks("gradients", result), found)


def _describe_gradients(result: Match) -> str:
    wrong = [p for p, _ in result.unexplained]
    p = next((p for p in wrong if 1 < len(p.key) <= p.size[2]), wrong[0])  # the identity fits
    facts = [*gradient_facts(result.yours, result.expected, p), *report.changed_inputs(result)]
    if result.model is modelled:  # numerical gradients would make this search too slow
        facts += size_facts(result, p)
    return report.measured("gradients", facts, f"{p}, so sqrt(d) = {p.size[2] ** 0.5:.4g}")


def _numerical(attention: Behaviour, _: Switches, p: Probe) -> Outcome:
    """Central differences, with a step and a tolerance wide enough for float32."""

    def forward(**arrays: Any) -> tuple[Array, None]:
        return output_or_nan(attention, p._replace(**arrays)), None

    inputs = {name: getattr(p, name) for name in NAMES}
    grads = {x: numerical_gradient(forward, inputs, x, p.d_out, "central", 3e-3) for x in NAMES}
    return replace(returned(grads), tolerance=3e-3)
