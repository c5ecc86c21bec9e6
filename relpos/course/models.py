"""Notebooks 5 to 7: training the tables, a whole layer, and rotary positions."""

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from ..nn import rotate
from .equations import HEADS, SIZES
from .feedback import Case, draw, one_answer
from .findings import Expected

NEEDS_A_SWAP = "A reshape alone mixes up words and heads. Swap those two axes as well."
FORWARD = "A reminder of the calls: out, cache = relpos.forward(query, key, value, a_k, a_v)"
BACKWARD = "and then grads = relpos.backward(d_out, cache), which has grads.a_k and grads.a_v"


@one_answer(*[(*head, rate) for head, rate in zip(HEADS, [0.5, 0.1, 0.3], strict=True)])
def training_step(
    query: Array, key: Array, value: Array, a_k: Array, a_v: Array, target: Array, rate: float
) -> Expected:
    out, cache = forward(query, key, value, a_k, a_v)
    d_out = (out - target) / len(out)

    def step(d_out: Array) -> tuple[Array, Array]:
        grads = backward(d_out, cache)
        return a_k - rate * np.asarray(grads.a_k), a_v - rate * np.asarray(grads.a_v)

    loss_terms = (out - target) ** 2 / (2 * len(out))
    slips = {
        "That climbs the loss. One sign is wrong.": step(-d_out),
        "The loss is a mean over the n positions, so divide by n.": step(out - target),
        "Divide by the number of positions, not of entries.": step(d_out / out.shape[1]),
        "The 2 from the square cancels the 1/2 in the loss.": step(2 * d_out),
        "That is the loss itself. d_out is its gradient, which has no square.": step(loss_terms),
    }
    steps, reminder = {"out": out, "d_out": d_out}, f"{FORWARD}\n{BACKWARD}"
    return Expected(step(d_out), slips, steps, reminder, optional=[*step(d_out), out - target])


@one_answer(*[draw((n, d), (2 * k + 1, d)) for n, k, d, _ in SIZES])
def what_a_k_does(query: Array, a_k: Array) -> Expected:
    terms = query @ a_k.T / np.sqrt(query.shape[1])
    mean = terms.mean(axis=1, keepdims=True)
    slips = {
        "Subtract each query's mean.": terms,
        "That mean is over the queries. Take it over the table rows.": terms - terms.mean(axis=0),
        "Each query has its own mean, so give mean an axis.": terms - terms.mean(),
    }
    return Expected(terms - mean, slips, {"terms": terms}, optional=[query @ a_k.T])


def _split(x: Array, heads: int) -> Array:
    return np.stack(np.split(x, heads, axis=1))


@one_answer((np.arange(24).reshape(3, 8), 2), (*draw((4, 6)), 3), (*draw((2, 15)), 5))
def split_heads(x: Array, heads: int) -> Expected:
    return Expected(_split(x, heads), {NEEDS_A_SWAP: x.reshape(heads, len(x), -1)})


def _layer_case(n: int, width: int, heads: int, d: int, rows: int) -> Case:
    shapes = [(n, width), *[(width, heads * d)] * 3, (heads * d, width), (rows, d), (rows, d)]
    return *(array / 2 for array in draw(*shapes)), heads


@one_answer(_layer_case(4, 7, 2, 5, 3), _layer_case(6, 4, 3, 7, 5), _layer_case(3, 5, 1, 2, 9))
def my_layer(
    x: Array, w_q: Array, w_k: Array, w_v: Array, w_o: Array, a_k: Array, a_v: Array, heads: int
) -> Expected:
    query, key, value = (_split(x @ w, heads) for w in (w_q, w_k, w_v))
    out = forward(query, key, value, a_k, a_v)[0]
    joined = np.hstack(list(out))
    slips = {f"Look at how you join the heads. {NEEDS_A_SWAP}": out.reshape(len(x), -1) @ w_o}
    return Expected(joined @ w_o, slips, {"query": query, "out": out, "joined": joined}, FORWARD)


@one_answer((*draw((3, 4)), 0), (*draw((2, 6)), 5), (*draw((5, 8)), 3))
def my_rope(x: Array, start: int) -> Expected:
    n, d = x.shape
    speeds = 10_000 ** (-np.arange(0, d, 2) / d)
    angles = np.outer(np.arange(start, start + n), speeds)
    mirror = np.resize([1, -1], d)
    overwritten = rotate(x, start=start)
    overwritten[:, 1::2] = overwritten[:, 0::2] * np.sin(angles) + x[:, 1::2] * np.cos(angles)
    slips = {
        "That turns clockwise. Look at the sines' signs.": mirror * rotate(mirror * x, start=start),
        "Here, pair neighbours and not the two halves.": rotate(x, start=start, interleaved=False),
        "The speed of pair m has 2m in its exponent, not m.": rotate(x, start=start, base=100),
        "The first vector stands at start, not one place later.": rotate(x, start=start + 1),
        "It reads entries that it has already turned. Write into a new array.": overwritten,
    }
    turned = rotate(x, start=start)
    halves = [x[:, 0::2], x[:, 1::2], turned[:, 0::2], turned[:, 1::2]]
    optional = [np.cos(angles), np.sin(angles), np.arange(start, start + n), *halves]
    return Expected(turned, slips, {"speeds": speeds, "angles": angles}, optional=optional)


@one_answer(*[draw((1, d), (1, d), (n, d)) for n, d in [(2, 4), (3, 8), (5, 6)]])
def newest_scores(query: Array, key: Array, cached_keys: Array) -> Expected:
    n, d = cached_keys.shape

    def scores(query_at: int, key_at: int, old: Array = cached_keys) -> Array:
        keys = np.vstack([old, rotate(key, start=key_at)])
        return np.asarray(rotate(query, start=query_at) @ keys.T / np.sqrt(d))

    slips = {
        "The new word stands after the cached keys, not at position 0.": scores(0, 0),
        "The last cached key stands at n - 1, so the new word is one later.": scores(n - 1, n - 1),
        "Positions count from 0, so after n keys the new word stands at n.": scores(n + 1, n + 1),
        "Turn the new query as well as the new key.": scores(0, n),
        "The cached keys are already turned. Leave them.": scores(n, n, rotate(cached_keys)),
    }
    steps = {"turned_query": rotate(query, start=n), "turned_key": rotate(key, start=n)}
    keys = np.vstack([cached_keys, steps["turned_key"]])
    return Expected(scores(n, n), slips, steps, optional=[keys])
