"""Read a function's weights, scores and table rows from its outputs, and say what is wrong.

The output is linear in `value` and in `a_v`. So with the identity in their place it shows how much
of each reached each output. Those shares are the weights, if the sum is right, and their logarithms
are the scores. Each reading is made of the right function too.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..arguments import Array
from .choose_inputs import Probe
from .compare_arrays import close, fraction, listed, multiple, relation, side_by_side
from .locate_fault import STAGES
from .run_function import Behaviour, ignored_inputs

UNCLEAR = -1  # in an index matrix, for a pair that uses no row, or several


@np.errstate(all="ignore")
def forward_facts(yours: Behaviour, expected: Behaviour, p: Probe, stage: str) -> list[str]:
    """What can be measured at the first stage that fails, the most telling first."""
    if p.is_magnified or len(p.key) > 64:  # the weights are too small, or too many, to read
        return [yours(p).problem]
    out, due = output_or_nan(yours, p), output_or_nan(expected, p)
    if not out.any():
        return ["the output is all zeros: is the line that fills it run, and inside its loop?"]
    if seen := _keys_seen(yours, expected, p):
        return seen
    # Under "mixing" the weights are all alike, so those of the next stage tell more.
    zeroed = STAGES["content" if stage == "mixing" else stage]
    reading = _Reading(yours, expected, p.zeroed(*zeroed))
    if problem := yours(reading.p).problem or expected(reading.p).problem:
        return [problem]
    facts = reading.value_table() if stage == "value-table" else reading.values()
    if not facts:
        how = relation(out, due, reading.tolerance) or "differs"
        facts = [f"the output {how}", *side_by_side("the output:", out, due)]
    return [ignored_inputs(yours, expected, p), *facts]


def _keys_seen(yours: Behaviour, expected: Behaviour, p: Probe) -> list[str]:
    """Where a mask is due, and a query saw the wrong keys: which it saw."""
    mine, due = (_shares(f, p.zeroed(*STAGES["mixing"]), "value") for f in (yours, expected))
    seen, visible = np.abs(mine) > 1e-6, due > 0
    if visible.all() or np.array_equal(seen, visible) or not yours(p).arrays:
        return []
    i = np.flatnonzero((seen != visible).any(axis=1))[-1]
    saw, should = (np.flatnonzero(keys[i]).tolist() for keys in (seen, visible))
    title = "the keys (across) that each query (down) saw, marked with x:"
    picture = side_by_side(title, seen, visible, lambda is_seen: "x" if is_seen else ".")
    return [f"query {i} saw the keys {saw}, and should see {should}", yours(p).problem, *picture]


class _Reading:
    def __init__(self, yours: Behaviour, expected: Behaviour, p: Probe) -> None:
        self.yours, self.expected, self.p = yours, expected, p
        self.tolerance = yours(p).tolerance
        self.visible = _shares(expected, p, "value") > 0

    def close(self, yours: Array, right: Array | float) -> bool:
        return close(yours, right, self.tolerance)

    def shares(self, name: str) -> tuple[Array, Array]:
        return _shares(self.yours, self.p, name), _shares(self.expected, self.p, name)

    def values(self) -> list[str]:
        shares, right = self.shares("value")
        on_a_v, right_a_v = self.shares("a_v")
        rest = output_or_nan(self.yours, self.p.zeroed("value"))
        if not self.close(rest + shares @ self.p.value, output_or_nan(self.yours, self.p)):
            return ["the output is not a weighted sum of the values: see where else value is used"]
        if self.close(shares, right):
            return []
        if right_a_v.any() and self.close(on_a_v, right_a_v):
            where = "the weights are right where they multiply a_v, so look at the term in value"
            return [where, *self._share_facts("value", "key")]
        facts = []
        if (shares[self.visible] > 0).all():
            facts = self._position_term() if self.p.a_k.any() else self._content_term()
        return facts or list(self._share_facts("value", "key"))

    def value_table(self) -> list[str]:
        shares, right = self.shares("a_v")
        index = self._rows_of_a_v(self.yours)
        if UNCLEAR in index[self.visible] or not self.close(shares.sum(1), right.sum(1)):
            return list(self._share_facts("a_v", "table row"))
        return _index_facts("a_v", index, self._rows_of_a_v(self.expected))

    def _share_facts(self, name: str, row: str) -> Iterator[str]:
        shares, right = self.shares(name)
        how = relation(shares, right, self.tolerance, "query", row) or "is wrong"
        yield f"the share of {name} in the output {how}"
        if shares.min() < -self.tolerance:
            yield f"some shares of {name} are negative, so they are not the softmax's weights"
        if not self.close(shares.sum(axis=1), right.sum(axis=1)):
            yield f"each output's shares of {name} add up to {_sums(shares)}, not to {_sums(right)}"
        title = f"how much of each row of {name} (across) reached each output (down):"
        yield from side_by_side(title, shares, right)

    def _content_term(self) -> list[str]:
        scores, right = self._scores(self.yours, self.p), self._scores(self.expected, self.p)
        weights, right_weights = self.shares("value")
        sums = f"each row's weights add up to {_sums(weights)}"
        if self.close(scores, right):
            return [f"the scores are right, so look after exp: {sums}"]
        if self.close(scores, 0):
            return [f"with a_k zero, all the keys get the same weight, and {sums}"]
        if self.close(scores, self._centred(right_weights)):
            return ["the scores are the right weights, so they go through the softmax twice"]
        if factor := multiple(scores, right, self.tolerance):
            due = multiple(right, self._centred(self.p.query @ self.p.key.T), self.tolerance) or 1
            scale = f"a scale of {fraction(factor * due)}, where {fraction(due)} is due"
            return [f"the scores are query[i] . key[j] with {scale}"]
        if product := self._as_product(scores):
            return [f"the scores are {product}, where query[i] . key[j] is due"]
        if self.close(scores - right, (scores - right)[-1]):
            return [
                "each column of the weights has a factor of its own: is a row's sum or maximum "
                "applied down a column, for want of keepdims=True or with the wrong axis?"
            ]
        return []

    def _position_term(self) -> list[str]:
        p, plain = self.p, self.p.zeroed("a_k")
        term = self._scores(self.yours, p) - self._scores(self.yours, plain)
        right = self._scores(self.expected, p) - self._scores(self.expected, plain)
        if self.close(term, 0):
            return ["a_k changes no weight: does every pair get the same row?"]
        if multiple(term, right, self.tolerance):
            return [f"the position term {relation(term, right, self.tolerance) or 'is right'}"]
        index = self._rows_of_a_k(self.yours)
        product = self._as_product(term, {"a_k[row]": p.a_k[index]})
        facts = _index_facts("a_k", index, self._rows_of_a_k(self.expected))
        if product not in ("", "query[i] . a_k[row]"):
            facts.insert(0, f"the position term is {product}, where query[i] . a_k[row] is due")
        return facts

    def _as_product(self, term: Array, more: dict[str, Array] | None = None) -> str:
        """The two vectors of each pair (i, j) whose dot product is this term, up to a scale."""
        query, key = self.p.query, self.p.key
        vectors = {"query[i]": query[:, None], "key[j]": key[None]}
        if len(query) == len(key):
            vectors |= {"query[j]": query[None], "key[i]": key[:, None]}
        vectors |= more or {}
        for left, right in combinations(vectors, 2):
            product = np.vecdot(vectors[left], vectors[right])
            if multiple(term, self._centred(product), self.tolerance):
                return f"{left} . {right}"
        return ""

    def _scores(self, function: Behaviour, p: Probe) -> Array:
        return self._centred(np.log(_shares(function, p, "value")))

    def _centred(self, scores: Array) -> Array:
        """The softmax hides a number that is added to a whole row, so take each row's mean off."""
        scores = np.where(self.visible, scores, 0)
        mean = scores.sum(axis=1, keepdims=True) / self.visible.sum(axis=1, keepdims=True)
        return np.where(self.visible, scores - mean, 0)

    def _rows_of_a_k(self, function: Behaviour) -> Array:
        """Raise one row of a_k at a time, and see which pairs gain weight."""
        p, used = self.p.changed(np.ones_like, "query", "key"), []
        for row in np.eye(len(p.a_k)):
            a_k = np.outer(row, p.key[0]) / p.key.shape[1] ** 0.5
            scores = self._scores(function, p._replace(a_k=a_k))
            lowest = scores.min(axis=1, keepdims=True, where=self.visible, initial=np.inf)
            used.append(scores > lowest + 0.05)
        return self._index(np.stack(used, axis=-1))

    def _rows_of_a_v(self, function: Behaviour) -> Array:
        """Turn all attention to one key at a time, and see which row of a_v comes out."""
        p, used = self.p.zeroed("a_k").changed(np.ones_like, "query"), []
        for chosen in np.eye(len(p.key)):
            key = np.outer(chosen, p.query[0]) * 20 / p.key.shape[1] ** 0.5
            used.append(np.abs(_shares(function, p._replace(key=key), "a_v")) > 0.05)
        return self._index(np.stack(used, axis=1))

    def _index(self, used: Array) -> Array:
        """Each pair's row, from ``(n_q, n_k, rows)`` booleans."""
        return np.where(self.visible & (used.sum(axis=-1) == 1), used.argmax(axis=-1), UNCLEAR)


def output_or_nan(function: Behaviour, p: Probe) -> Array:
    outcome = function(p)
    return outcome.arrays[0] if outcome.arrays else np.full(p.d_out.shape, np.nan)


def _shares(function: Behaviour, p: Probe, name: str) -> Array:
    """The M for which the output is M @ value (or M @ a_v) plus a rest, read d columns a call."""
    rows, d = getattr(p, name).shape
    rest = output_or_nan(function, p.zeroed(name))
    identity: list[Any] = [np.eye(rows, d, -start) for start in range(0, rows, d)]
    blocks = [p._replace(**{name: columns}) for columns in identity]
    return np.hstack([output_or_nan(function, block) - rest for block in blocks])[:, :rows]


def _index_facts(table: str, index: Array, right: Array) -> list[str]:
    if np.array_equal(index, right):
        return [f"every pair uses the right row of {table}, so look at what multiplies that row"]
    i, j = np.nonzero(index != right)
    offsets = listed(np.unique(j - i - (index.shape[1] - len(index))))
    how = "" if UNCLEAR in index else relation(index, right, 1e-9, "query", "key")
    title = f"the row of {table} that query i (down) uses for key j (across); . is none or several:"
    return [
        f"the wrong row of {table} is used at the offsets j - i = {offsets}",
        f"the matrix of rows {how}" if how else "",
        *side_by_side(title, index, right, lambda row: " ." if row == UNCLEAR else f"{row:2.0f}"),
    ]


def _sums(matrix: Array) -> str:
    sums = matrix.sum(axis=1).round(4)
    return listed(sums[:1] if np.ptp(sums) == 0 else sums)
