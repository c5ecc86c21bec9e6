"""The mistakes that have names, each with what is wrong and what is due.

A form of a mistake is a set of switches for `imitate_mistakes.py`.
"""

from collections.abc import Iterable
from itertools import product

Switches = frozenset[str]
Forms = dict[str, list[Switches]]
CORRECT: Switches = frozenset()

FORWARD = {
    "flipped-sign": "the offset is i - j, which swaps left and right; use j - i",
    "absolute-distance": "the offset is |j - i|, so left and right look alike; keep its sign",
    "unclipped": "a long sequence runs off the table; clip j - i to -k..k before adding k",
    "zero-beyond-window": "pairs more than k apart get no row; they should share the end rows",
    "wrapped-index": "negative offsets count from the table's end; add k to the clipped offset",
    "off-by-one-clip": "the last row is never used; clip to -k..k, with both ends included",
    "unscaled-position-term": "only the content term is divided by sqrt(d_k); divide both terms",
    "unscaled-scores": "the scores are not divided by sqrt(d_k)",
    "table-on-query": "a_k is added to the query; the score is query[i] . (key[j] + a_k[row])",
    "table-on-query-too": "the scores have a third term, key[j] . a_k[row]; leave it out",
    "missing-a-k": "a_k plays no part; the score is query[i] . (key[j] + a_k[row])",
    "missing-a-v": "a_v plays no part; the output sums weights[i, j] * (value[j] + a_v[row])",
    "tied-tables": "a_k is added to the values, where a_v belongs",
    "softmax-over-queries": "columns of the weights sum to 1; take the softmax along each row",
    "unstable-softmax": "large scores overflow; subtract each row's largest score before exp",
    "causal": "each query sees only the keys up to its own position; it should see them all",
    "unmasked-skew": (
        "the pad-and-reshape skew is right only for j <= i; mask the keys after each query, "
        "or look up each pair's row by its offset"
    ),
}

BACKWARD = {
    "overwritten-repeats": (
        "of the pairs that share a table row, only the last is counted; in a loop, write += and "
        "not =. With an array of rows, += overwrites too, so use np.add.at"
    ),
    "dropped-clipped-pairs": (
        "pairs more than k apart add nothing to a table's gradient; they used the end rows in the "
        "forward pass, so add their gradients to the end rows"
    ),
    "d-query-lacks-a-k": "d_query misses a_k; it sums scale * d_scores[i, j] * (key[j] + a_k[row])",
    "d-weights-lack-a-v": "d_weights misses a_v; each entry is d_out[i] . (value[j] + a_v[row])",
    "diagonal-softmax-jacobian": (
        "weights * (1 - weights) is only the diagonal of the softmax's derivative; "
        "d_scores = weights * (d_weights - sum over j of weights * d_weights)"
    ),
    "unscaled-d-a-k": "the gradient of a_k is not divided by sqrt(d_k), as the key's is",
}

LAYER = {
    "heads-split-by-reshape": (
        "the heads are split by a reshape alone, which mixes tokens with features; "
        "reshape to (batch, n, heads, d), then swap axes 1 and 2"
    ),
    "heads-joined-by-reshape": (
        "the heads are joined by a reshape alone, which mixes tokens with features; "
        "swap axes 1 and 2, then reshape to (batch, n, heads * d)"
    ),
    "batch-and-heads-swapped": (
        "the position term has its batch and head axes the wrong way round; "
        "unfold batch * heads in the order in which you folded them, or use einsum"
    ),
    "scaled-by-model-width": "the scores are divided by sqrt(heads * d), where sqrt(d) is due",
    "one-table-for-all-heads": "every head uses head 0's table; keep the tables' first axis",
    "inverted-mask": "the real tokens are hidden; hide the keys where the mask is false",
    "mask-on-queries": (
        "real queries still see padded keys: the mask is put on the queries, or has no effect; "
        "put it on the last axis, mask[:, None, None, :], and assign the masked scores"
    ),
    "mask-after-softmax": (
        "weights are set to zero after the softmax, so the rest no longer sum to 1; "
        "set the hidden scores to -inf before the softmax"
    ),
    "a-v-unmasked": "the term in a_v uses the weights from before the mask, unlike that in value",
    "causal-off-by-one": "the causal mask lets each query see the next key; hide every j > i",
    "queries-at-start": "in a cached call, query i's offsets count from key i, not n_k - n_q + i",
    "causal-top-left": "in a cached call, query i sees the keys up to i, not up to n_k - n_q + i",
}
MISTAKES = FORWARD | BACKWARD | LAYER

CHOICES = {  # a form of these mistakes takes one more switch, or none, from each group
    "unmasked-skew": [["zero after the query"]],
    "overwritten-repeats": [
        ["a_k overwritten", "a_k overwritten by row"],
        ["a_v overwritten", "a_v overwritten by row"],
        ["d_query uses the sums by row"],
    ],
    "dropped-clipped-pairs": [["a_k dropped"], ["a_v dropped"], ["d_query uses the sums by row"]],
    "batch-and-heads-swapped": [["swapped on the way back"], ["a_v too"]],
    "one-table-for-all-heads": [["only a_k", "only a_v"]],
    "mask-after-softmax": [["only the padding", "only the future"]],
    "a-v-unmasked": [["only the padding", "only the future"]],
}

CONVENTIONS = {  # mistakes by the paper's equations that others make on purpose, and who does
    "flipped-sign": "BERT's relative_key, in transformers 4",
    "zero-beyond-window": "VITS, Glow-TTS and Piper",
    "unscaled-scores": "T5, and tensor2tensor, whose caller scales the query",
    "table-on-query-too": "BERT's relative_key_query",
    "missing-a-v": "Wav2Vec2-BERT, BERT's relative_key and Music Transformer",
    "tied-tables": "OpenNMT-py and eole",
    "causal": "decoders, such as Music Transformer",
}


def forms(mistakes: Iterable[str]) -> Forms:
    """Each way of making each of these mistakes."""
    found = {}
    for name in mistakes:
        groups = [[name, *group] for group in CHOICES.get(name, [])]
        found[name] = [frozenset({name, *chosen}) for chosen in product(*groups)]
    return found


def names(on: Iterable[str]) -> list[str]:
    """The mistakes among these switches, in the catalogue's order."""
    return [name for name in MISTAKES if name in on]


def read_intended(given: Iterable[str], known: Iterable[str]) -> Switches:
    """Check the argument `intended`, which may also be a single name."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    meant = frozenset(given if is_list else [str(given)])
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
