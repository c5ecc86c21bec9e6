"""Plumbing: the two public calls check the arguments, and hand over to one of the four methods."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import vectorised
from ..arguments import Array, MaxDistance, per_pair
from ..vectorised import sum_to_shape
from . import blocked, each_head, pairwise
from .checks import check_d_out, check_inputs, check_method
from .positions import relative_index
from .records import BlockedCache, Cache, Gradients, Inputs

METHODS = {"loops": each_head, "pairwise": pairwise, "vectorised": vectorised, "blocked": blocked}


def forward(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    a_k: ArrayLike | None = None,
    a_v: ArrayLike | None = None,
    *,
    max_distance: MaxDistance | None = None,
    relations: ArrayLike | None = None,
    query_start: int | None = None,
    mask: ArrayLike | None = None,
    causal: bool = False,
    bias: ArrayLike | None = None,
    scale: float | None = None,
    method: str = "vectorised",
    max_bytes: float = 8 * 2**30,
) -> tuple[Array, Cache | BlockedCache]:
    """Attention with relative position representations (Shaw et al., 2018, eq. 3 and 4).

    `query`, `key` and `value` are ``(..., n_q, d_k)``, ``(..., n_k, d_k)`` and ``(..., n_k, d_v)``.
    The tables `a_k` and `a_v` are ``(..., rows, d_k)`` and ``(..., rows, d_v)``, with a row for
    each offset j - i, from left to right. `relations`, `mask` (true means "may attend") and `bias`
    are ``(..., n_q, n_k)``. docs/attention.md explains every option.

    Returns the output, ``(..., n_q, d_v)``, and a cache for `backward`. Except under "blocked", the
    cache has ``index``, ``content_scores``, ``position_scores``, ``scores`` and ``weights``.

    With equal scores, and each row of `a_v` holding its offset, the output is the mean offset:

    >>> zeros = np.zeros((4, 1))
    >>> out, cache = forward(zeros, zeros, zeros, a_v=[[-1], [0], [1]])
    >>> out.ravel()
    array([ 0.75,  0.25, -0.25, -0.75])
    """
    method = "vectorised" if method == "vectorized" else method
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    optional = {"a_k": a_k, "a_v": a_v, "bias": bias}
    given = {"query": query, "key": key, "value": value}
    given |= {name: array for name, array in optional.items() if array is not None}
    x = check_inputs(given, max_distance, relations, query_start, mask, causal, scale)
    check_method(x, method, max_bytes)
    if method == "blocked":
        return blocked.forward(x)

    out, saved = _with_every_pair(x, method)
    index = np.broadcast_to(saved.index, x.pairs)
    weights = saved.weights.copy()  # the caller may change these; backward needs its own
    return out, Cache(method, x, index, saved.content, saved.position, saved.scores, weights, saved)


def _with_every_pair(x: Inputs, method: str) -> Any:
    """Run one of the three methods that hold ``(n_q, n_k)`` arrays."""
    n_q, n_k = x.pairs[-2:]
    if x.relations is not None:
        index = per_pair("relations", x.relations.astype(np.intp, copy=False), x.pairs)
    elif x.left == x.right and x.query_start == n_k - n_q:
        index = None  # the paper's case, which each method works out itself
    else:
        index = relative_index(n_q, n_k, (x.left, x.right), query_start=x.query_start)
    arrays = x.query, x.key, x.value, x.a_k, x.a_v
    return METHODS[method].forward(*arrays, index, x.masked_bias(), x.scale)


def backward(d_out: ArrayLike, cache: Cache | BlockedCache) -> Gradients:
    """Take the gradient of a loss with respect to the output back to the inputs.

    `cache` is the second result of `forward`. Each gradient has its input's name and shape, and is
    None if that input was not given.

    >>> zeros = np.zeros((4, 1))
    >>> out, cache = forward(zeros, zeros, zeros, a_v=[[-1], [0], [1]])
    >>> backward(np.ones((4, 1)), cache).a_v.ravel()
    array([1.5, 1. , 1.5])
    """
    if not isinstance(cache, Cache | BlockedCache):
        got, module = type(cache).__name__, type(cache).__module__
        if got == "Cache":  # of `loops` or `vectorised`, or of a copy of either
            got = f"that of {module}.forward, which goes with {module}.backward"
        raise TypeError(f"cache must be the second result of relpos.forward, got {got}")
    d_out = check_d_out(d_out, cache.inputs)
    saved = cache if isinstance(cache, BlockedCache) else cache.saved
    if saved is None:  # a cache that relpos 0.1.0 pickled
        _, saved = _with_every_pair(cache.inputs, cache.method)
    found = Gradients(*METHODS[cache.method].backward(d_out, saved))
    shapes = cache.inputs.given
    return Gradients(**{name: sum_to_shape(getattr(found, name), shapes[name]) for name in shapes})
