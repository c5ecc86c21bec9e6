"""Judge the gradients of one head against its own forward pass, even if that is wrong."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

from ..arguments import Array
from ..gradient_check import numerical_gradient
from . import faulty, findings
from .catalogue import BACKWARD_FORMS, CORRECT, FORWARD_FORMS, Switches
from .findings import Diagnosis
from .forward_facts import output_or_nan
from .gradient_facts import gradient_facts
from .matching import Match, Model, candidates, match
from .probing import NAMES, Probe, long_probe
from .running import TOLERANCE, Behaviour, Function, Outcome, observe, returned
from .sizes import size_facts

LEAVES_UNUSED = {"missing-a-k": "a_k", "missing-a-v": "a_v", "tied-tables": "a_v"}
modelled: Model = partial(faulty.model, backward=True)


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

    found = findings.verdicts("gradients", result, partial(findings.example, result, model))
    if result.ok:
        found = ["gradients: correct" + ("" if forward.ok else " for your attention")]
    elif (on or not forward.ok) and all(o.matches(modelled(CORRECT, p)) for p, o in result.seen):
        found = ["gradients: wrong; they fit the paper's attention, and do not match yours"]
    elif result.unexplained:
        found += _describe(result, model)
    return Diagnosis(result.ok, result.mistakes, findings.remarks("gradients", result), found)


def _not_judged(until: str) -> Diagnosis:
    return Diagnosis(False, [], [], [f"gradients: not judged until attention {until}"])


def _describe(result: Match, model: Model) -> list[str]:
    expected = partial(model, result.closest)
    failures = findings.did_not_run("gradients", result, expected)
    p, outcome = result.unexplained[0]
    if not outcome.arrays:
        return failures
    facts = findings.changed_inputs(result)
    facts += [outcome.problem] if outcome.problem else gradient_facts(result.yours, expected, p)
    shown = ""
    if model is modelled:  # numerical gradients would make these searches too slow
        facts += size_facts(result.yours, expected, p)
        shown = "" if result.mistakes else findings.example(result, model)
    return [findings.paragraph("gradients: wrong", findings.measured(p, facts), shown), *failures]


def _numerical(attention: Behaviour, _: Switches, p: Probe) -> Outcome:
    """Central differences, with a step and a tolerance wide enough for float32."""

    def forward(**arrays: Array) -> tuple[Array, None]:
        return output_or_nan(attention, p._replace(**arrays)), None

    inputs = dict(zip(NAMES, p, strict=False))
    grads = {x: numerical_gradient(forward, inputs, x, p.d_out, "central", 3e-3) for x in NAMES}
    return replace(returned(grads), tolerance=3e-3)
