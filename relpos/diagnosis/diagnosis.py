"""`diagnose`: is this function one head of Shaw's attention, and are these its gradients?"""

from collections.abc import Iterable
from functools import partial

from . import findings
from .catalogue import BACKWARD, FORWARD, names, read_intended
from .faulty import model
from .findings import Diagnosis
from .judge_forward import beyond_self_attention, describe_attention, match_attention
from .judge_gradients import judge_gradients
from .probing import LONG
from .running import Function, observe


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
    notes = findings.remarks("attention", forward)
    notes += beyond_self_attention(forward) if forward.acceptable else []

    backward = Diagnosis(ok=True, mistakes=[], notes=[], findings=[])
    if gradients is not None:
        backward = judge_gradients(gradients, forward, meant.intersection(BACKWARD))
    found, notes = found + backward.findings, notes + backward.notes
    if backward.ok:
        found += findings.conventions(forward, "diagnose", attention, gradients)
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
    return judge_gradients(gradients, match_attention(partial(model, on), on), meant - on)
