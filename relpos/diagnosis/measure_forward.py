"""Read a function's weights, scores and table rows from its outputs, and say what is wrong.

The output is linear in `value` and in `a_v`. So with the identity in their place it shows how much
of each reached each output. Those shares are the weights, if the sum is right, and their logarithms
are the scores. Each reading is made of the right function too.
"""

from collections.abc import Iterator

import numpy as np

from ..arguments import Array
from .choose_inputs import Probe
from .compare_arrays import close, listed, multiple, relation, side_by_side
from .locate_fault import at_stage
from .run_function import Behaviour

NONE, SEVERAL = -1, -2  # in an index matrix, for a pair that does not use exactly one row


@np.errstate(all="ignore")
def forward_facts(yours: Behaviour, expected: Behaviour, p: Probe, stage: str) -> list[str]:
    """What can be measured at the first stage that fails, the most telling first."""
    if p.is_magnified or len(p.key) > 64:  # the weights are too small, or too many, to read
        return [problem] if (problem := yours(p).problem) else []
    out, due = output_or_nan(yours, p), output_or_nan(expected, p)
    if not out.any():
        return ["the output is all zeros: is the line that fills it run, and inside its loop?"]
    if np.array_equal(out, out.round()):
        return ["the output holds only whole numbers: does an array have an integer dtype?"]
    if close(np.sort(out, axis=None), np.sort(due, axis=None), yours(p).tolerance):
        return ["the output has the right numbers in the wrong places: see how it is put together"]
    if seen := keys_seen(yours, expected, p):
        return seen
    facts = []
    if stage == "mixing":  # if all the shares are alike, real scores will tell more
        shares = np.unique(_matrix(yours, at_stage(p, stage), "value").round(4)) + 0
        if len(shares) == 1 and shares[0] != round(1 / len(p.key), 4):
            facts = [f"with query and key zero, each share is {shares[0]:g}, not 1/{len(p.key)}"]
            stage = "content"
    reading = _Reading(yours, expected, p, stage)
    if problem := yours(reading.p).problem or expected(reading.p).problem:
        return [problem, *facts]
    found = [*(reading.value_table() if stage == "value-table" else reading.values()), *facts]
    how = relation(out, due, yours(p).tolerance) or "differs"
    return found or [f"the output {how}", *side_by_side("the output:", out, due)]


@np.errstate(all="ignore")
def keys_seen(yours: Behaviour, expected: Behaviour, p: Probe) -> list[str]:
    """Where a mask is due, and a query saw the wrong keys: which it saw."""
    mine, due = (_matrix(f, at_stage(p, "mixing"), "value") for f in (yours, expected))
    seen = np.where(np.isnan(mine), 2, np.abs(mine) > 1e-6)  # 0 is unseen, 1 is seen, 2 is NaN
    visible = due > 0
    if visible.all() or np.array_equal(seen, visible) or not yours(p).arrays:
        return []
    i = np.flatnonzero((seen != visible).any(axis=1))[-1]
    saw, should = (np.flatnonzero(keys[i] == 1).tolist() for keys in (seen, visible))
    title = "the keys (across) that each query (down) saw; x is seen, ? is NaN:"
    picture = side_by_side(title, seen, visible, lambda x: ".x?"[int(x)])
    return [f"query {i} saw the keys {saw}, and should see {should}", *picture]


class _Reading:
    def __init__(self, yours: Behaviour, expected: Behaviour, p: Probe, stage: str) -> None:
        self.yours, self.expected, self.p = yours, expected, at_stage(p, stage)
        self.tolerance = yours(p).tolerance
        self.visible = _matrix(expected, self.p, "value") > 0

    def close(self, yours: Array, right: Array | float) -> bool:
        return close(yours, right, self.tolerance)

    def shares(self, name: str) -> tuple[Array, Array]:
        return _matrix(self.yours, self.p, name), _matrix(self.expected, self.p, name)

    def values(self) -> Iterator[str]:
        p = self.p
        shares, right = self.shares("value")
        rest = output_or_nan(self.yours, p._replace(value=0 * p.value))
        if not self.close(rest + shares @ p.value, output_or_nan(self.yours, p)):
            yield "the output is not a weighted sum of the values: see where else value is used"
        elif not self.close(shares, right):
            on_a_v, facts = self.shares("a_v"), []
            if on_a_v[1].any() and self.close(*on_a_v):
                yield "the weights are right where they multiply a_v, so look at the term in value"
            elif (shares[self.visible] > 0).all() and p.query.any():
                facts = self._position_term() if p.a_k.any() else [self._content_term()]
            yield from facts if any(facts) else self._share_facts("value", "key")

    def value_table(self) -> list[str]:
        shares, right = self.shares("a_v")
        index, right_index = self._rows_of_a_v(self.yours), self._rows_of_a_v(self.expected)
        one_row_each = (index[self.visible] >= 0).all() and self.close(shares.sum(1), right.sum(1))
        if not one_row_each:
            return list(self._share_facts("a_v", "table row"))
        return _index_facts("a_v", index, right_index)

    def _share_facts(self, name: str, row: str) -> Iterator[str]:
        shares, right = self.shares(name)
        if how := relation(shares, right, self.tolerance, "query", row):
            yield f"the share of {name} in the output {how}"
        if shares.min() < -self.tolerance:
            yield f"some shares of {name} are negative, so they are not the softmax's weights"
        if not self.close(shares.sum(axis=1), right.sum(axis=1)):
            yield f"each output's shares of {name} add up to {_sums(shares)}, not to {_sums(right)}"
        if not multiple(shares, right, self.tolerance):
            title = f"how much of each row of {name} (across) reached each output (down):"
            yield from side_by_side(title, shares, right)

    def _content_term(self) -> str:
        query, key = self.p.query, self.p.key
        scores, right = self._scores(self.yours, self.p), self._scores(self.expected, self.p)
        weights, right_weights = self.shares("value")
        sums = f"each row's shares add up to {_sums(weights)}"
        if self.close(scores, right):
            return f"the scores are right, so look after exp: {sums}"
        if self.close(scores, 0) and not self.close(weights.sum(axis=1), 1):
            return f"the weights are all alike, and {sums}: does the softmax run over the keys?"
        if self.close(scores, 0):
            if self.close(self._scores(self.yours, self.p._replace(a_k=self.p.a_k + 1)), 0):
                return "query and key make no difference between one key's weight and another's"
            return "query . key counts only when a_k is not zero: look for * where + is due"
        if self.close(scores, self._centred(right_weights)):
            return "the scores are the right weights, so they go through the softmax twice"
        if self.close(scores, self._centred(scores[-1])):
            return "all queries give the keys the same weights, so query[i] is not in the product"
        if self.close(right + self._centred(scores[-1] - right[-1]), scores):
            return (
                "each column of the weights has a factor of its own: is a row's sum or maximum "
                "applied down a column, for want of keepdims=True or with the wrong axis?"
            )
        due = multiple(right, self._centred(query @ key.T), self.tolerance) or 1
        products = {
            "query[i] . key[j]": query @ key.T,
            "key[i] . query[j], which is transposed,": key @ query.T,
            "query[i] . query[j], with no key in them,": query @ query.T,
            "key[i] . key[j], with no query in them,": key @ key.T,
        }
        for name, product in products.items() if len(query) == len(key) else ():
            if scale := multiple(scores, self._centred(product), self.tolerance):
                fault = f", where {_fraction(due)} is due" if abs(scale / due - 1) > 1e-3 else ""
                return f"the scores are {name} with a scale of {_fraction(scale)}{fault}"
        terms = [self._centred(np.outer(q, k)).ravel() for q, k in zip(query.T, key.T, strict=True)]
        shares = np.linalg.lstsq(np.transpose(terms), scores.ravel())[0]
        if len(terms) < scores.size / 4 and self.close(shares @ terms, scores.ravel()):
            return f"the d terms of query . key count {listed(shares.round(4))}, not {due:.4g} each"
        steps = (scores - scores[:, :1])[self.visible]
        if self.close(steps, steps.round()):
            return "the scores are whole numbers: look for //, or for an array of integers"
        return ""

    def _position_term(self) -> list[str]:
        p, plain = self.p, at_stage(self.p, "content")
        term = self._scores(self.yours, p) - self._scores(self.yours, plain)
        right = self._scores(self.expected, p) - self._scores(self.expected, plain)
        if self.close(term, 0):
            return ["a_k makes no difference: is it unused, or does every pair get the same row?"]
        if multiple(term, right, self.tolerance):
            return [f"the position term {relation(term, right, self.tolerance) or 'is right'}"]
        index = self._rows_of_a_k(self.yours)
        facts = _index_facts("a_k", index, self._rows_of_a_k(self.expected))
        partners = {"query[j]": p.query[None], "key[i]": p.key[:, None], "key[j]": p.key[None]}
        for name, partner in partners.items() if len(p.query) == len(p.key) else ():
            product = self._centred((partner * p.a_k[index.clip(0)]).sum(axis=-1))
            if multiple(term, product, self.tolerance):
                return [f"a_k is multiplied by {name}, where query[i] is due", *facts]
        return facts

    def _scores(self, function: Behaviour, p: Probe) -> Array:
        return self._centred(np.log(_matrix(function, p, "value")))

    def _centred(self, scores: Array) -> Array:
        """The softmax hides a number that is added to a whole row, so take each row's mean off."""
        scores = np.where(self.visible, scores, 0)
        mean = scores.sum(axis=1, keepdims=True) / self.visible.sum(axis=1, keepdims=True)
        return np.where(self.visible, scores - mean, 0)

    def _rows_of_a_k(self, function: Behaviour) -> Array:
        """Raise one row of a_k at a time, and see which pairs gain weight."""
        p = self.p._replace(query=np.ones_like(self.p.query), key=np.ones_like(self.p.key))
        used = []
        for row in np.eye(len(p.a_k)):
            a_k = np.outer(row, p.key[0]) / p.key.shape[1] ** 0.5
            scores = self._scores(function, p._replace(a_k=a_k))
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
    i, j = np.nonzero(index != right)
    offsets = listed(np.unique(j - i - (index.shape[1] - len(index))))
    how = relation(index, right, 1e-9, "query", "key") if index.min() >= 0 else ""
    return [
        f"the wrong row of {table} is used at the offsets j - i = {offsets}",
        f"the matrix of rows {how}" if how else "",
        *side_by_side(title, index, right, lambda row: signs.get(int(row), f"{row:2.0f}")),
    ]


def _sums(matrix: Array) -> str:
    sums = matrix.sum(axis=1).round(4)
    return listed(sums[:1] if np.ptp(sums) == 0 else sums)


def _fraction(scale: float) -> str:
    if abs(scale) >= 1 - 1e-4:
        return f"{scale:.4g}"
    return f"{np.sign(scale):.0f}/{1 / abs(scale):.4g}"
