"""Judge the forward pass of one head: name its mistakes, or else say where it goes wrong."""

from functools import partial

from . import findings
from .catalogue import FORWARD_FORMS, Switches
from .faulty import model
from .forward_facts import forward_facts
from .matching import Match, candidates, match
from .probing import long_probe, magnified, ordinary_probes, probe
from .running import Behaviour
from .sizes import size_facts
from .stages import first_failure


def match_attention(yours: Behaviour, intended: Switches) -> Match:
    probes = [*ordinary_probes(), magnified(probe(3, 2, 4))]
    tried = candidates(FORWARD_FORMS, intended)
    return match(yours, model, tried, intended, probes, [long_probe()])


def describe_attention(part: str, result: Match) -> tuple[str | None, list[str]]:
    """Return the first stage that fails, and the findings."""
    if result.ok:
        return None, [findings.correct(part, result)]
    stage, _ = first_failure(result.yours, partial(model, result.intended), result.judged)
    found = findings.verdicts(part, result, partial(findings.example, result, model))
    if not result.unexplained:
        return stage, found

    # What is left once the named mistakes are allowed for may start at a later stage.
    expected = partial(model, result.closest)
    failures = findings.did_not_run(part, result, expected)
    ran = [(p, outcome) for p, outcome in result.unexplained if outcome.arrays]
    if failures:  # with one token the weight is always 1, and every score would seem right
        ran = [(p, outcome) for p, outcome in ran if len(p.key) > 1]
    rest, p = first_failure(result.yours, expected, ran)
    if rest:
        facts = findings.changed_inputs(result) + size_facts(result.yours, expected, p)
        facts += forward_facts(result.yours, expected, p, rest)
        shown = "" if found else findings.example(result, model)
        where = findings.located(part, rest)
        found.append(findings.paragraph(*where, findings.measured(p, facts), shown))
    return stage, found + failures


def beyond_self_attention(result: Match) -> list[str]:
    """Notes on the inputs that the verdict leaves out."""
    notes = []
    cases = {"d_k != d_v": probe(5, 1, 4, d_v=2), "k = 0": probe(4, 0, 4)}
    for case, p in cases.items():
        outcome, expected = result.yours(p), model(result.closest, p)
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
    if outcome.matches(model(result.closest, p)):
        return "works; the last query sits at the last key, as cached decoding needs"
    offsets, mask = {"queries-at-start"}, {"causal-top-left"}
    for moved in (offsets, mask, offsets | mask):
        if outcome.matches(model(result.closest | moved, p)):
            return (
                "works, and the first query sits at the first key (query_start=0); "
                "only cached decoding would need the last query at the last key"
            )
    return "gives an output that fits neither end of the keys; only cached decoding needs it"
