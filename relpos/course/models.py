"""Notebooks 5 to 7: training the tables, a whole layer, and rotary positions."""

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from .equations import SIZES, attention_cases
from .feedback import Answers, Function, compare, draw

NEEDS_A_SWAP = "A reshape alone mixes up words and heads. Swap those two axes as well."


def training_step(yours: Function) -> str:
    def answers(
        query: Array, key: Array, value: Array, a_k: Array, a_v: Array, target: Array, rate: float
    ) -> Answers:
        out, cache = forward(query, key, value, a_k, a_v)
        grads = backward((out - target) / len(out), cache)

        def step(size: float) -> tuple[Array, Array]:
            return a_k - size * np.asarray(grads.a_k), a_v - size * np.asarray(grads.a_v)

        return step(rate), [
            (step(-rate), "That climbs the loss. Step against the gradient."),
            (step(rate * len(out)), "The loss is a mean over the n positions, so divide by n."),
            (step(rate / out.shape[1]), "Divide by the number of positions, not of entries."),
            (step(2 * rate), "The 2 from the square cancels the 1/2 in the loss."),
            (step(1), "Multiply the gradients by the learning rate."),
        ]

    cases = [(*case, rate) for case, rate in zip(attention_cases(), [0.5, 0.1, 0.3], strict=True)]
    return compare(yours, cases, answers)


def what_a_k_does(yours: Function) -> str:
    def answers(query: Array, a_k: Array) -> Answers:
        scale = query.shape[1] ** -0.5
        terms = scale * query @ a_k.T
        right = terms - terms.mean(axis=1, keepdims=True)
        own_mean = "Each query has its own mean, which is taken over the table rows."
        return right, [
            (terms, "Now subtract each query's mean."),
            (right / scale, "The scale, 1 / sqrt(d_k), is missing."),
            (terms - terms.mean(axis=0), own_mean),
            (terms - terms.mean(), own_mean),
        ]

    return compare(yours, [tuple(draw((n, d), (2 * k + 1, d))) for n, k, d, _ in SIZES], answers)


def _split(x: Array, heads: int) -> Array:
    return np.stack(np.split(x, heads, axis=1))


def split_heads(yours: Function) -> str:
    def answers(x: Array, heads: int) -> Answers:
        right, n = _split(x, heads), len(x)
        dealt = x.reshape(n, -1, heads).transpose(2, 0, 1)
        return right, [
            (x.reshape(heads, n, -1), NEEDS_A_SWAP),
            (right.swapaxes(0, 1), "Nearly. Now move the heads to the front."),
            (dealt, "Each head takes columns that stand side by side: head 0 has the first d."),
        ]

    sizes = [(3, 2, 4), (4, 3, 2), (2, 5, 3)]  # (n, heads, d)
    cases = [(np.arange(n * heads * d).reshape(n, -1), heads) for n, heads, d in sizes]
    return compare(yours, cases, answers)


def my_layer(yours: Function) -> str:
    def answers(
        x: Array, w_q: Array, w_k: Array, w_v: Array, w_o: Array, a_k: Array, a_v: Array, heads: int
    ) -> Answers:
        n, projected = len(x), [x @ w_q, x @ w_k, x @ w_v]
        query, key, value = (_split(part, heads) for part in projected)
        mixed_query, mixed_key, mixed_value = (part.reshape(heads, n, -1) for part in projected)
        out = forward(query, key, value, a_k, a_v)[0]
        mixed = forward(mixed_query, mixed_key, mixed_value, a_k, a_v)[0]
        too_flat = forward(query, key, value, a_k, a_v, scale=w_q.shape[1] ** -0.5)[0]

        def finish(by_head: Array) -> Array:
            return np.asarray(np.hstack(list(by_head)) @ w_o)

        return finish(out), [
            (np.hstack(list(out)), "The heads are joined. Now multiply by w_o."),
            (out.reshape(n, -1) @ w_o, f"Look at how you join the heads. {NEEDS_A_SWAP}"),
            (finish(mixed), f"Look at how you split the heads. {NEEDS_A_SWAP}"),
            (mixed.reshape(n, -1) @ w_o, f"Look at the split and the join. {NEEDS_A_SWAP}"),
            (finish(forward(query, key, value)[0]), "The tables are not used."),
            (finish(forward(query, key, value, a_k)[0]), "a_v is not used."),
            (finish(too_flat), "The scale comes from the width of one head, not of them all."),
            (x + finish(out), "Leave out the + x. It belongs to the block around the layer."),
        ]

    cases = []
    for n, width, heads, d, rows in [(4, 7, 2, 5, 3), (6, 4, 3, 7, 5), (3, 5, 4, 2, 7)]:
        into_heads, table = (width, heads * d), (rows, d)
        shapes = [(n, width), *[into_heads] * 3, (heads * d, width), table, table]
        cases.append((*(array / 2 for array in draw(*shapes)), heads))
    return compare(yours, cases, answers)


def _turn(x: Array, angles: Array) -> Array:
    """Rotate each two neighbouring columns, by treating them as one complex number."""
    turned = (x[:, 0::2] + 1j * x[:, 1::2]) * np.exp(1j * angles)
    return np.stack([turned.real, turned.imag], axis=-1).reshape(x.shape)


def _angles(n: int, d: int, start: int) -> Array:
    return np.outer(np.arange(start, start + n), 10_000.0 ** (-np.arange(0, d, 2) / d))


def my_rope(yours: Function) -> str:
    def answers(x: Array, start: int) -> Answers:
        n, d = x.shape
        angles, positions = _angles(n, d, start), np.arange(start, start + n)[:, None]
        halves = np.arange(d).reshape(2, -1).T.ravel()  # column m beside column m + d / 2
        by_halves = _turn(x[:, halves], angles)[:, np.argsort(halves)]
        too_fast = _angles(n, 2 * d, start)[:, : d // 2]
        return _turn(x, angles), [
            (_turn(x, -angles), "That turns clockwise. Look at the signs of the two sines."),
            (_turn(x, _angles(n, d, 0)), "The first vector stands at position start, not at 0."),
            (_turn(x, positions), "Each pair of columns has its own speed."),
            (_turn(x, too_fast), "The speed of pair m has 2m in its exponent, not m."),
            (by_halves, "That pairs the two halves, as Llama does. Here, pair neighbours."),
        ]

    sizes = [(3, 4, 0), (2, 6, 5), (5, 8, 3)]
    return compare(yours, [(*draw((n, d)), start) for n, d, start in sizes], answers)


def newest_scores(yours: Function) -> str:
    def answers(query: Array, key: Array, cached_keys: Array) -> Answers:
        n, d = cached_keys.shape

        def scores(query_at: int, key_at: int, old: Array = cached_keys) -> Array:
            keys = np.vstack([old, _turn(key, _angles(1, d, key_at))])
            return np.asarray(_turn(query, _angles(1, d, query_at)) @ keys.T / np.sqrt(d))

        place = "Positions count from 0, so after n cached keys the new word stands at n."
        twice = _turn(cached_keys, _angles(n, d, 0))
        return scores(n, n), [
            (scores(0, 0), "The new word stands after the cached keys, not at position 0."),
            (scores(n - 1, n - 1), place),
            (scores(n + 1, n + 1), place),
            (scores(n, 0), "Rotate the new key as well as the new query."),
            (scores(n, n, twice), "The cached keys are already rotated. Leave them as they are."),
            (scores(n, n) * np.sqrt(d), "The scale, 1 / sqrt(d_k), is missing."),
            (scores(n, n)[:, :-1], "The new word attends to itself too."),
        ]

    cases = [tuple(draw((1, d), (1, d), (n, d))) for n, d in [(2, 4), (3, 6), (5, 8)]]
    return compare(yours, cases, answers)


EXERCISES = [training_step, what_a_k_does, split_heads, my_layer, my_rope, newest_scores]
