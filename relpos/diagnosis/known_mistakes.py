"""The mistakes that have names: what each is, how to fix it, and the forms it takes.

A form is a set of switches for `imitate_mistakes.py`.
"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

Switches = frozenset[str]
Forms = dict[str, list[Switches]]
CORRECT: Switches = frozenset()


class Mistake(NamedTuple):
    what: str
    fix: str
    choices: tuple[tuple[str, ...], ...] = ()  # one switch from each group makes a form


FORWARD = {
    "flipped-sign": Mistake(
        "the offset is i - j, so left and right are swapped",
        "use j - i: the key's position minus the query's",
    ),
    "absolute-distance": Mistake(
        "the offset is |j - i|, so left and right look alike",
        "keep the sign of j - i",
    ),
    "unclipped": Mistake(
        "offsets are not clipped, or too widely, so a long sequence runs off the table",
        "clip j - i to -k..k before adding k",
    ),
    "zero-beyond-window": Mistake(
        "pairs more than k apart get no table row",
        "clip the offset, so that far pairs share the end rows",
    ),
    "wrapped-index": Mistake(
        "the clipped offset is used as the row, so negative offsets count from the table's end",
        "add k: the row is clip(j - i, -k, k) + k",
    ),
    "off-by-one-clip": Mistake(
        "offsets are clipped to -k..k-1, so the last row is never used",
        "clip to -k..k, both ends included: there are 2k + 1 rows",
    ),
    "unscaled-position-term": Mistake(
        "only the content term is divided by sqrt(d_k)",
        "divide the sum of both terms by sqrt(d_k)",
    ),
    "unscaled-scores": Mistake(
        "the scores are not divided by sqrt(d_k)",
        "divide the sum of both terms by sqrt(d_k)",
    ),
    "table-on-query": Mistake(
        "a_k is added to the query, so the position term is a_k[row] . key[j]",
        "add it to the key: query[i] . (key[j] + a_k[row])",
    ),
    "table-on-query-too": Mistake(
        "the scores have a third term, key[j] . a_k[row]",
        "leave it out: query[i] . (key[j] + a_k[row])",
    ),
    "missing-a-k": Mistake(
        "a_k plays no part in the scores",
        "score each pair as query[i] . (key[j] + a_k[row])",
    ),
    "missing-a-v": Mistake(
        "a_v plays no part in the output",
        "sum weights[i, j] * (value[j] + a_v[row])",
    ),
    "tied-tables": Mistake(
        "a_k is added to the values, where a_v belongs",
        "use a_k in the scores and a_v in the output",
    ),
    "softmax-over-queries": Mistake(
        "the softmax runs over the queries, so columns sum to 1",
        "normalise over the keys, the last axis, so that each row sums to 1",
    ),
    "unstable-softmax": Mistake(
        "the softmax overflows on large scores",
        "subtract each row's largest score before exp",
    ),
    "causal": Mistake(
        "each query sees only the keys up to its own position",
        "let j run over all the keys, with no mask",
    ),
    "unmasked-skew": Mistake(
        "the pad-and-reshape skew is used without a causal mask; it is right only for j <= i",
        "mask the keys after each query, or look up each pair's row by its offset",
        (("", "zero after the query"),),
    ),
}

BACKWARD = {
    "overwritten-repeats": Mistake(
        "of the pairs that share a table row, only the last one is counted",
        "in a loop, write += and not =; with an array of rows += overwrites too, so use np.add.at",
        (
            ("", "a_k overwritten", "a_k overwritten by row"),
            ("", "a_v overwritten", "a_v overwritten by row"),
            ("", "d_query uses the sums by row"),
        ),
    ),
    "dropped-clipped-pairs": Mistake(
        "pairs more than k apart add nothing to a table's gradient",
        "they used the end rows in the forward pass, so add their gradients to the end rows",
        (("", "a_k dropped"), ("", "a_v dropped"), ("", "d_query uses the sums by row")),
    ),
    "d-query-lacks-a-k": Mistake(
        "the query's gradient misses the position term",
        "d_query[i] sums scale * d_scores[i, j] * (key[j] + a_k[row])",
    ),
    "d-weights-lack-a-v": Mistake(
        "the weights' gradient misses a_v",
        "d_weights[i, j] is d_out[i] . (value[j] + a_v[row])",
    ),
    "diagonal-softmax-jacobian": Mistake(
        "the softmax is differentiated as weights * (1 - weights), which is only the diagonal",
        "d_scores = weights * (d_weights - sum over j of weights * d_weights)",
    ),
    "unscaled-d-a-k": Mistake(
        "the gradient of a_k misses the scale",
        "divide it by sqrt(d_k), as you do the key's",
    ),
}

_EITHER_MASK = (("", "only the padding", "only the future"),)
LAYER = {
    "heads-split-by-reshape": Mistake(
        "the heads are split by a reshape alone, which mixes tokens with features",
        "reshape to (batch, n, heads, d), then swap axes 1 and 2",
    ),
    "heads-joined-by-reshape": Mistake(
        "the heads are joined by a reshape alone, which mixes tokens with features",
        "swap axes 1 and 2, then reshape to (batch, n, heads * d)",
    ),
    "batch-and-heads-swapped": Mistake(
        "the position term has its batch and head axes the wrong way round",
        "unfold batch * heads in the order in which you folded them, or use einsum",
        (("", "swapped on the way back"), ("", "a_v too")),
    ),
    "scaled-by-model-width": Mistake(
        "the scores are divided by sqrt(heads * d)",
        "divide by sqrt(d), the width of one head",
    ),
    "one-table-for-all-heads": Mistake(
        "every head uses head 0's table",
        "keep the tables' first axis, and line it up with the heads",
        (("", "only a_k", "only a_v"),),
    ),
    "inverted-mask": Mistake(
        "the real tokens are hidden, and the padding is seen",
        "mask is true for real tokens, so hide the keys where it is false",
    ),
    "mask-on-queries": Mistake(
        "real queries still see padded keys: the mask is put on the queries, or has no effect",
        "put it on the last axis, mask[:, None, None, :], and assign the masked scores",
    ),
    "mask-after-softmax": Mistake(
        "weights are set to zero after the softmax, so the rest no longer sum to 1",
        "set the hidden scores to -inf before the softmax",
        _EITHER_MASK,
    ),
    "a-v-unmasked": Mistake(
        "the term in a_v uses weights from before the mask",
        "use the same masked weights for value and for a_v",
        _EITHER_MASK,
    ),
    "causal-off-by-one": Mistake(
        "the causal mask lets each query see the next key",
        "hide every key with j > i",
    ),
    "queries-at-start": Mistake(
        "with fewer queries than keys, the offsets put the first query at key 0",
        "in a cached call, query i sits at key n_k - n_q + i",
    ),
    "causal-top-left": Mistake(
        "with fewer queries than keys, the causal mask puts the first query at key 0",
        "in a cached call, query i may see the keys up to n_k - n_q + i",
    ),
}
MISTAKES = FORWARD | BACKWARD | LAYER

CONVENTIONS = {  # mistakes by the paper's equations that others make on purpose, and who does
    "flipped-sign": "BERT's relative_key, in transformers 4",
    "zero-beyond-window": "VITS, Glow-TTS and Piper",
    "unscaled-scores": "T5, and tensor2tensor, whose caller scales the query",
    "table-on-query-too": "BERT's relative_key_query",
    "missing-a-v": "Wav2Vec2-BERT, BERT's relative_key and Music Transformer",
    "tied-tables": "OpenNMT-py and eole",
    "causal": "decoders, such as Music Transformer",
}


def forms(mistakes: dict[str, Mistake]) -> Forms:
    """Each way of making each of these mistakes."""
    return {
        name: [frozenset({name, *chosen} - {""}) for chosen in product(*mistake.choices)]
        for name, mistake in mistakes.items()
    }


def names(on: Iterable[str]) -> list[str]:
    """The mistakes among these switches, in the catalogue's order."""
    return [name for name in MISTAKES if name in on]


def read_intended(given: Iterable[str], known: Iterable[str]) -> Switches:
    """Check the argument `intended`, which may also be a single name."""
    if not isinstance(given, Iterable):
        raise TypeError(f'intended must be a list of names, such as ["causal"], got {given!r}')
    meant = frozenset([given] if isinstance(given, str) else given)
    if unknown := meant.difference(known):
        raise ValueError(
            f"intended cannot be {', '.join(sorted(map(repr, unknown)))} in this check; "
            f"the names are {', '.join(known)}"
        )
    return meant


FORMS = {"forward": forms(FORWARD), "backward": forms(BACKWARD), "layer": forms(LAYER)}
FORMS["forward"] |= {
    # Summing the weights by row invites this one in the forward pass too.
    "overwritten-repeats": [frozenset({"overwritten-repeats", "output overwritten by row"})],
    # A head that is always causal can make this one.
    "causal-off-by-one": [frozenset({"causal", "causal-off-by-one"})],
}
