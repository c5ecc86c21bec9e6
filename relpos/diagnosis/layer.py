"""`diagnose_layer`: check one head as `diagnose` does, then batches, heads, masks and caches."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature

import numpy as np

from . import write_report as report
from .choose_inputs import CAUSAL, LONG, NAMES, Probe, layer_probes
from .head import describe_attention, match_attention
from .imitate_mistakes import imitate_layer
from .known_mistakes import FORMS, FORWARD, LAYER, names, read_intended
from .locate_fault import first_failure
from .measure_forward import forward_facts
from .name_mistakes import Match, Seen, candidates, match
from .run_function import Behaviour, Function, Kind, Outcome, observe, returned
from .write_report import Diagnosis


def diagnose_layer(
    layer: Function, *, intended: Iterable[str] = (), per_head: bool = False
) -> Diagnosis:
    """Say whether a multi-head layer is right and, if not, which feature breaks it.

    ``layer(query, key, value, a_k, a_v, heads, mask=None, causal=False)`` takes and returns arrays
    of shape ``(batch, n, heads * d)``. With `per_head`, the tables are ``(heads, 2k + 1, d)``.
    `intended` is as for `diagnose`. See docs/checking.md.
    """
    meant = read_intended(intended, FORWARD | LAYER)
    # A PyTorch module takes anything, and passes it on to its `forward`.
    takes = signature(getattr(layer, "forward", layer)).parameters
    yours = partial(_observe, layer, takes)

    head = match_attention(partial(_one_head, yours, per_head), meant.difference(LAYER))
    stage, found = describe_attention("one head", head)
    notes = report.remarks("one head", head)
    if not head.explained or "unclipped" in head.mistakes:
        tables = "(heads, 2k + 1, d)" if per_head else "(2k + 1, d), as per_head is false"
        notes.append(f"only one head of one sequence was tried so far, with tables of {tables}")
        return Diagnosis(False, head.mistakes, notes, found, stage)

    k = LONG if "unclipped" in meant else 2  # such a table needs a row for every offset
    short, long = layer_probes(per_head, "mask" in takes, "causal" in takes, k)
    on = head.closest | meant.intersection(LAYER)
    result = match(yours, imitate_layer, candidates(FORMS["layer"], on), on, short, long)
    if head.ok and result.ok:
        notes += _notes(result, takes, per_head)
        return Diagnosis(True, [], notes, [report.correct("layer", result)])

    found = [] if head.ok else found
    found += report.named("layer", result, partial(_where_it_shows, result))
    if result.unexplained:
        found.append(_describe(result))
    if result.ok:
        found += report.conventions(head, "diagnose_layer")
    stage = first_failure(result, meant, result.seen + result.unexplained)[0] or stage
    return Diagnosis(False, names(head.mistakes + result.mistakes), notes, found, stage)


def _observe(layer: Function, takes: Mapping[str, Parameter], p: Probe) -> Outcome:
    offered = {"mask": None if p.mask is None else p.mask.copy(), "causal": CAUSAL in p.features}
    options: dict[str, object] = {name: offered[name] for name in offered if name in takes}
    if "heads" in takes and takes["heads"].kind == Parameter.KEYWORD_ONLY:
        return observe(partial(layer, heads=p.heads, **options), p)
    return observe(lambda *arrays: layer(*arrays, p.heads, **options), p)


def _one_head(yours: Behaviour, per_head: bool, p: Probe) -> Outcome:
    """The layer as a function of 2-D arrays."""
    widened = NAMES if per_head else ("query", "key", "value")
    outcome = yours(p.changed(lambda array: array[None], *widened))
    return replace(outcome, arrays=tuple(out[0] for out in outcome.arrays))


def _simplest(seen: Seen) -> list[str]:
    """These probes' sets of features, leaving out each set that holds another."""
    sets = dict.fromkeys(p.features for p, _ in seen)
    least = [a for a in sets if not any(set(b) < set(a) for b in sets)]
    return [" + ".join(features) or "one head of one sequence" for features in least]


def _where_it_shows(result: Match, mistake: str) -> str:
    fixed = partial(imitate_layer, result.closest - {mistake})
    shown = [(p, outcome) for p, outcome in result.seen if not outcome.matches(fixed(p))]
    return f"it shows with: {'; or '.join(_simplest(shown))}"


def _describe(result: Match) -> str:
    """The paragraph for a fault that has no name: which features break the layer, and how."""
    p, outcome = result.unexplained[0]
    facts, stage, place = [outcome.problem], None, str(p)
    if outcome.arrays:
        head = _WrongHead(result, p, outcome)
        stage, _ = first_failure(result, result.closest, [(p, outcome)])
        readings = forward_facts(head.yours, head.expected, head.probe, stage or "value-table")
        facts = head.leaks() or readings
        place += f", in {head.name}"
    if p.mask is not None and len(p.mask[0]) < LONG:
        place += f"\nthe mask was {p.mask.astype(int).tolist()}; padded queries are not judged"
    found = f"wrong with {'; or with '.join(_simplest(result.unexplained))}"
    return report.measured("layer", [found, *report.changed_inputs(result), *facts], place, stage)


class _WrongHead:
    """The first head of a layer that is wrong, as a function of 2-D arrays that can be measured."""

    def __init__(self, result: Match, p: Probe, got: Outcome) -> None:
        self.layer, self.p = result.yours, p
        due, d = result.expected(p), p.size[2]
        sequence, _, column = np.argwhere(got.wrong_entries(due)[0])[0]
        head = column // d
        self.name = f"sequence {sequence}, head {head}"
        self.out = np.s_[sequence, :, head * d : (head + 1) * d]
        table = head if p.a_k.ndim == 3 else ...
        self.at = dict(zip(NAMES, [self.out] * 3 + [table] * 2, strict=True))
        self.ignored = np.broadcast_to(due.ignored, p.query.shape)[self.out]
        arrays = {name: getattr(p, name)[at] for name, at in self.at.items()}
        self.probe = Probe(**arrays, d_out=p.d_out[self.out])
        self.yours = partial(self._run, result.yours, p)
        self.expected = partial(self._run, result.expected, p)

    def _run(self, layer: Behaviour, others: Probe, head: Probe) -> Outcome:
        whole = others.changed(np.copy, *NAMES)
        for name, at in self.at.items():
            getattr(whole, name)[at] = getattr(head, name)
        if not (outcome := layer(whole)).arrays:
            return outcome
        out = np.where(self.ignored, 0, outcome.arrays[0][self.out])
        return replace(returned({"the output": out}), tolerance=outcome.tolerance)

    def leaks(self) -> list[str]:
        """Set one input of all the other heads and sequences to zero, which should not matter."""
        usual = self.yours(self.probe)
        without = {name: self._run(self.layer, self.p.zeroed(name), self.probe) for name in NAMES}
        used = [name for name in NAMES if not without[name].matches(usual)]
        return [f"{self.name} draws on the {name} of other heads or sequences" for name in used]


def _notes(result: Match, takes: Mapping[str, Parameter], per_head: bool) -> list[str]:
    notes = []
    if result.refused:
        refused = "; ".join(_simplest(result.refused))
        notes.append(f"refused, and so not tested: {refused}\n{result.refused[0][1].problem}")
    if any(outcome.kind == Kind.NOT_FINITE for _, outcome in result.seen):
        notes.append("outputs at padded queries hold NaN, which the next layer would spread")
    untested = ["gradients", "projections", f"more than {LONG} tokens"]
    untested.append("outputs at padded queries" if "mask" in takes else "padding (no `mask`)")
    if "causal" not in takes:
        untested.append("cached calls and the switch for a causal mask (no `causal`)")
    if not per_head:
        untested.append("tables for each head (per_head=True)")
    return [*notes, f"not tested: {'; '.join(untested)}"]
