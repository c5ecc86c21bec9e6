"""Read a function's weights, scores and table rows from its outputs, and say what is wrong.

The output is linear in `value` and in `a_v`. So with the identity in their place it shows the
weights, whose logarithms are the scores. Each reading is made of the right function too.
"""

from collections.abc import Iterator

import numpy as np

from ..arguments import Array
from .choose_inputs import Probe
from .compare_arrays import close, listed, multiple, relation, side_by_side
from .locate_fault import at_stage
from .run_function import Behaviour

NONE, SEVERAL = -1, -2  # in an index matrix, for a pair that does not use exactly one row


def forward_facts(yours: Behaviour, expected: Behaviour, p: Probe, stage: str) -> list[str]:
    """What can be measured at the first stage that fails."""
    facts = []
    if p.is_magnified or len(p.key) > 64:  # the weights are too small, or too many, to read
        return [problem] if (problem := yours(p).problem) else []
    if (out := output_or_nan(yours, p)).any() and np.array_equal(out, out.round()):
        return ["the output holds only whole numbers: does an array have an integer dtype?"]
    if stage == "mixing" and not np.nan_to_num(output_or_nan(yours, at_stage(p, stage))).any():
        facts.append("with equal scores the output is zero or NaN, so query and key were put back")
        stage = "content"
    p = at_stage(p, stage)
    if problem := yours(p).problem:
        return [*facts, problem]
    if expected(p).problem:
        return facts
    with np.errstate(all="ignore"):
        reading = _Reading(yours, expected, p)
        return [*facts, *(reading.value_table() if stage == "value-table" else reading.weights())]


class _Reading:
    def __init__(self, yours: Behaviour, expected: Behaviour, p: Probe) -> None:
        self.yours, self.expected, self.p = yours, expected, p
        self.tolerance = yours(p).tolerance
        self.visible = _matrix(expected, p, "value") > 0

    def close(self, yours: Array, right: Array | float) -> bool:
        return close(yours, right, self.tolerance)

    def weights(self) -> Iterator[str]:
        p = self.p
        empty = p._replace(value=0 * p.value)
        if (
            np.abs(output_or_nan(self.yours, empty) - output_or_nan(self.expected, empty))
            > self.tolerance
        ).any():
            yield "with value and a_v zero the output is not zero, so something else is added to it"
        weights, right = _matrix(self.yours, p, "value"), _matrix(self.expected, p, "value")
        if not self.close(
            output_or_nan(self.yours, empty) + weights @ p.value, output_or_nan(self.yours, p)
        ):
            yield "the output is not a weighted sum of the values: see where else value is used"
            return
        if self.close(weights, right):
            return
        if not weights.any():
            yield "value plays no part in the output"
            return

        if weights.min() < -self.tolerance:
            yield "some weights are negative, which they cannot be after exp"
        if not self.close(weights.sum(axis=1), 1):
            yield f"the rows of the weights do not sum to 1, but to {_sums(weights)}"
        if not np.triu(weights, 1).any() and weights[-1].all() and self.visible.all():
            yield 'no query sees a later key; if you mean that, pass intended=["causal"]'
        elif how := relation(weights, right, self.tolerance, "query", "key"):
            yield f"the matrix of weights {how}"
        if (weights[self.visible] > 0).all() and p.a_k.any():
            yield from self._position_term()
        elif (weights[self.visible] > 0).all() and p.query.any():
            yield from self._content_term()
        if not p.a_k.any():
            yield from side_by_side("the weights, a row for each query:", weights, right)

    def _content_term(self) -> Iterator[str]:
        query, key = self.p.query, self.p.key
        scores, right = self._scores(self.yours, self.p), self._scores(self.expected, self.p)
        if self.close(scores, right):
            yield "the scores are right, so look at what follows exp"
            return
        if self.close(scores, 0):
            yield "query and key make no difference between one key's weight and another's"
            return
        if self.close(scores, self._centred(scores[-1])):
            yield "all queries give the keys the same weights, so query[i] is not in the product"
            return
        if self.close(right + self._centred(scores[-1] - right[-1]), scores):
            yield (
                "each column of the weights has a factor of its own: is a row's sum or maximum "
                "applied down a column, for want of keepdims=True or with the wrong axis?"
            )
            return
        due = multiple(right, self._centred(query @ key.T), self.tolerance) or 1
        products = {
            "query[i] . key[j]": query @ key.T,
            "key[i] . query[j], which is transposed,": key @ query.T,
            "query[i] . query[j], with no key in them,": query @ query.T,
            "key[i] . key[j], with no query in them,": key @ key.T,
        }
        for name, product in products.items():
            if scale := multiple(scores, self._centred(product), self.tolerance):
                fault = f", where {_fraction(due)} is due" if abs(scale / due - 1) > 1e-3 else ""
                yield f"the scores are {name} with a scale of {_fraction(scale)}{fault}"
                return
        terms = [self._centred(np.outer(q, k)).ravel() for q, k in zip(query.T, key.T, strict=True)]
        shares = np.linalg.lstsq(np.transpose(terms), scores.ravel())[0]
        if len(terms) < len(key) ** 2 / 4 and self.close(shares @ terms, scores.ravel()):
            yield f"the d terms of query . key count {listed(shares.round(4))}, not {due:.4g} each"
        elif np.array_equal(scores.argsort(), right.argsort()):
            yield "each query ranks the keys rightly, so look at what is done to query . key"

    def _position_term(self) -> Iterator[str]:
        p, plain = self.p, at_stage(self.p, "content")
        term, right = (
            self._scores(f, p) - self._scores(f, plain) for f in (self.yours, self.expected)
        )
        if self.close(term, 0):
            yield "a_k makes no difference between one key's weight and another's"
            return
        if multiple(term, right, self.tolerance):
            if how := relation(term, right, self.tolerance):
                yield f"the position term {how}"
            return
        index, right_index = self._rows_of_a_k(self.yours), self._rows_of_a_k(self.expected)
        yield from _index_facts("a_k", index, right_index)
        partners = {
            "query[j]": p.query[None],
            "key[i]": p.key[:, None],
            "key[j]": p.key[None],
            "a vector of ones": np.ones(1),
        }
        for name, partner in partners.items():
            product = self._centred((partner * p.a_k[index.clip(0)]).sum(axis=-1))
            if multiple(term, product, self.tolerance):
                yield f"a_k is multiplied by {name}, where query[i] is due"

    def value_table(self) -> Iterator[str]:
        p = self.p
        shares, right = _matrix(self.yours, p, "a_v"), _matrix(self.expected, p, "a_v")
        without = output_or_nan(self.yours, at_stage(p, "position"))
        if not self.close(without + shares @ p.a_v, output_or_nan(self.yours, p)):
            yield "a_v does not just add a weighted sum of its rows to the output"
            return
        if not self.close(shares.sum(axis=1), right.sum(axis=1)):
            yield f"each query's weights on a_v sum to {_sums(shares)}, where {_sums(right)} is due"
        if how := relation(shares, right, self.tolerance, "query", "table row"):
            yield f"the weight on a_v {how}"
        index = self._rows_of_a_v(self.yours)
        if (index[self.visible] >= 0).all():
            yield from _index_facts("a_v", index, self._rows_of_a_v(self.expected))
        yield from side_by_side("each query's weight on each row of a_v:", shares, right)

    def _scores(self, function: Behaviour, p: Probe) -> Array:
        return self._centred(np.log(_matrix(function, p, "value")))

    def _centred(self, scores: Array) -> Array:
        """The softmax hides a number that is added to a whole row, so take each row's mean off."""
        scores = np.where(self.visible, scores, 0)
        mean = scores.sum(axis=1, keepdims=True) / self.visible.sum(axis=1, keepdims=True)
        return np.where(self.visible, scores - mean, 0)

    def _rows_of_a_k(self, function: Behaviour) -> Array:
        """Raise one row of a_k at a time, and see which pairs gain weight."""
        ones = np.ones_like(self.p.query)
        used = []
        for row in np.eye(len(self.p.a_k)):
            a_k = np.outer(row, ones[0]) / ones.shape[1] ** 0.5
            scores = self._scores(function, self.p._replace(query=ones, key=ones, a_k=a_k))
            lowest = scores.min(axis=1, keepdims=True, where=self.visible, initial=np.inf)
            used.append(self.visible & (scores > lowest + 0.05))
        count = np.sum(used, axis=0)
        return np.select([count == 0, count > 1], [NONE, SEVERAL], np.argmax(used, axis=0))

    def _rows_of_a_v(self, function: Behaviour) -> Array:
        """Turn all attention to one key at a time, and see which row of a_v comes out."""
        p, columns = self.p, []
        for chosen in np.eye(len(p.key)):
            key = np.outer(chosen, np.full(p.key.shape[1], 20 / p.key.shape[1] ** 0.5))
            focused = p._replace(query=np.ones_like(p.query), key=key, a_k=0 * p.a_k)
            shares = _matrix(function, focused, "a_v")
            single = (np.abs(shares) > 0.05).sum(axis=1) == 1
            columns.append(np.where(single, np.abs(shares).argmax(axis=1), SEVERAL))
        return np.where(self.visible, np.transpose(columns), NONE)


def output_or_nan(function: Behaviour, p: Probe) -> Array:
    outcome = function(p)
    return outcome.arrays[0] if outcome.arrays else np.full(p.d_out.shape, np.nan)


def _matrix(function: Behaviour, p: Probe, name: str) -> Array:
    """The M for which the output is M @ value (or M @ a_v) plus a rest, read d columns a call."""
    rows, d = getattr(p, name).shape
    rest = output_or_nan(function, p._replace(**{name: np.zeros((rows, d))}))
    blocks = [p._replace(**{name: np.eye(rows, d, -start)}) for start in range(0, rows, d)]
    return np.hstack([output_or_nan(function, block) - rest for block in blocks])[:, :rows]


def _index_facts(table: str, index: Array, right: Array) -> list[str]:
    if np.array_equal(index, right):
        return [f"every pair uses the right row of {table}, so look at what multiplies that row"]
    signs = {NONE: " .", SEVERAL: " *"}
    key = " (. is none that shows, * is several)" if index.min() < 0 else ""
    title = f"the row of {table} that query i (down) uses for key j (across){key}:"
    return [
        f"{(index != right).sum()} of the {index.size} pairs use the wrong row of {table}",
        *side_by_side(title, index, right, lambda row: signs.get(int(row), f"{row:2.0f}")),
    ]


def _sums(matrix: Array) -> str:
    sums = matrix.sum(axis=1).round(4)
    return listed(sums[:1] if np.ptp(sums) == 0 else sums)


def _fraction(scale: float) -> str:
    if abs(scale) >= 1 - 1e-4:
        return f"{scale:.4g}"
    return f"{np.sign(scale):.0f}/{1 / abs(scale):.4g}"
