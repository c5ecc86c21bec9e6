"""`diagnose`: is this function one head of Shaw's attention, and are these its gradients?"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature
from itertools import chain

from ..arguments import Array
from ..gradient_check import numerical_gradient
from . import write_report as report
from .choose_inputs import LONG, NAMES, Probe, long_probe, magnified, ordinary_probes, probe
from .imitate_mistakes import imitate_head
from .known_mistakes import BACKWARD, CORRECT, FORMS, FORWARD, Switches, names, read_intended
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
        ``attention(query, key, value, a_k, a_v)`` returns the output, or ``out, cache``. The arrays
        are 2-D, and the tables have 2k + 1 rows.
    gradients
        ``gradients(query, key, value, a_k, a_v, d_out)`` returns the five gradients in that order.
        They are judged against `attention`, even if that is wrong. If `attention` returns a cache,
        this may be ``backward(d_out, cache)``.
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
        raise TypeError(f"diagnose takes functions, got {attention!r} and {gradients!r}")
    meant = read_intended(intended, FORWARD | (BACKWARD if gradients else {}))
    forward = match_attention(partial(observe, attention), meant.difference(BACKWARD))
    stage, found = describe_attention("attention", forward)
    notes = report.remarks("attention", forward)

    backward = Diagnosis(ok=True, mistakes=[], notes=[], findings=[])
    if gradients is not None:
        whole = gradients
        if _takes_a_cache(gradients):
            whole = partial(_both_passes, attention, gradients)
        backward = judge_gradients(whole, forward, meant.intersection(BACKWARD))
    found, notes = found + backward.findings, notes + backward.notes
    if backward.ok:
        found += report.conventions(forward, "diagnose", attention, gradients)
    if ok := forward.ok and backward.ok:
        notes += _beyond_self_attention(forward)
        notes.append(
            f"not tested: {'' if gradients else 'gradients; '}more than {LONG} tokens; "
            "batches, heads and masks, which diagnose_layer checks"
        )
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
    probes = [*ordinary_probes(), magnified(probe(3, 2, 4))]
    tried = candidates(FORMS["forward"], intended)
    return match(yours, imitate_head, tried, intended, probes, [long_probe()])


def describe_attention(part: str, result: Match) -> tuple[str | None, list[str]]:
    """Return the first stage that fails, and the findings."""
    if result.ok:
        return None, [report.correct(part, result)]
    stage, _ = first_failure(result.yours, partial(imitate_head, result.intended), result.judged)
    found = report.named(part, result)
    if result.unsteady or not result.unexplained:
        return stage, found

    # What is left once the named mistakes are allowed for may start at a later stage.
    expected = partial(imitate_head, result.closest)
    failures = report.did_not_run(part, result, expected)
    ran = [(p, outcome) for p, outcome in result.unexplained if outcome.arrays]
    if failures:  # with one token the weight is always 1, and every score would seem right
        ran = [(p, outcome) for p, outcome in ran if len(p.key) > 1]
    rest, p = first_failure(result.yours, expected, ran)
    if rest:
        facts = report.changed_inputs(result) + size_facts(result, expected, p)
        facts += forward_facts(result.yours, expected, p, rest)
        found.append(report.measured(part, facts, p, rest))
    return stage, found + failures


def _beyond_self_attention(result: Match) -> Iterator[str]:
    """Notes on the inputs that the verdict leaves out."""
    on = result.closest
    cases = {"d_k != d_v": probe(5, 1, 4, d_v=2), "k = 0": probe(4, 0, 4)}
    for case, p in cases.items():
        outcome, expected = result.yours(p), imitate_head(on, p)
        if outcome.problem:
            yield f"{case} is not supported, and need not be"
        elif not expected.problem:
            yield f"{case} {'works' if outcome.matches(expected) else 'gives a wrong output'}"

    outcome = result.yours(p := probe(6, 5 if "unclipped" in on else 2, 4, n_q=2))
    at_start = [{"queries-at-start"}, {"causal-top-left"}, {"queries-at-start", "causal-top-left"}]
    if outcome.matches(imitate_head(on, p)):
        yield "n_q != n_k works; the last query sits at the last key, as cached decoding needs"
    elif any(outcome.matches(imitate_head(on | moved, p)) for moved in at_start):
        yield "n_q != n_k works; the first query sits at the first key, so not for cached decoding"
    else:
        fault = "is not supported" if outcome.problem else "fits neither end of the keys"
        yield f"n_q != n_k {fault}; only cached decoding needs it"


def judge_gradients(gradients: Function, forward: Match, intended: Switches) -> Diagnosis:
    on = forward.closest
    unused = [table for mistake, table in LEAVES_UNUSED.items() if mistake in on]
    yours = partial(observe, gradients, backward=True, unused=unused)
    probes = [p for p, outcome in forward.seen if not outcome.problem and not p.is_magnified]
    if not probes:
        return Diagnosis(False, [], [], ["gradients: not judged until attention runs"])

    if forward.explained and "unmasked-skew" not in on:
        model = modelled
        tried = candidates(FORMS["backward"], on | intended)
        if not on:  # `gradients` repeats the forward pass, and may repeat it wrongly
            tried = chain(tried, candidates(FORMS["forward"] | FORMS["backward"], on, most=2))
        takes_long = forward.ok and all(len(p.key) < LONG for p, _ in forward.refused)
        long = [long_probe()] if takes_long else []
        result = match(yours, model, tried, on | intended, probes[:5], long)
    elif forward.unsteady or forward.tolerance > TOLERANCE:  # too noisy to differentiate
        return Diagnosis(False, [], [], ["gradients: not judged until attention is right"])
    else:
        model = partial(_numerical, forward.yours)
        result = match(yours, model, [CORRECT], CORRECT, probes[:2])

    found = report.named("gradients", result)
    if result.ok:
        found = ["gradients: correct" + ("" if forward.ok else " for your attention")]
    elif (on or not forward.ok) and all(o.matches(modelled(CORRECT, p)) for p, o in result.seen):
        found = ["gradients: wrong; they fit the paper's attention, and do not match yours"]
    elif result.unexplained and not result.unsteady:
        found += _describe_gradients(result, model)
    return Diagnosis(result.ok, result.mistakes, report.remarks("gradients", result), found)


def _describe_gradients(result: Match, model: Model) -> list[str]:
    expected = partial(model, result.closest)
    failures = report.did_not_run("gradients", result, expected)
    ran = [p for p, outcome in result.unexplained if outcome.arrays]
    if not ran:
        return failures
    p = min(ran, key=lambda p: not 1 < p.size[0] <= p.size[2])  # best if the identity fits
    facts = [*gradient_facts(result.yours, expected, p), *report.changed_inputs(result)]
    if model is modelled:  # numerical gradients would make this search too slow
        facts += size_facts(result, expected, p)
    sizes = f"{p}, so sqrt(d) = {p.size[2] ** 0.5:.4g}"
    return [report.measured("gradients", facts, sizes), *failures]


def _numerical(attention: Behaviour, _: Switches, p: Probe) -> Outcome:
    """Central differences, with a step and a tolerance wide enough for float32."""

    def forward(**arrays: Array) -> tuple[Array, None]:
        return output_or_nan(attention, p._replace(**arrays)), None

    inputs = dict(zip(NAMES, p, strict=False))
    grads = {x: numerical_gradient(forward, inputs, x, p.d_out, "central", 3e-3) for x in NAMES}
    return replace(returned(grads), tolerance=3e-3)
