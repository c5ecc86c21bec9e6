"""Plumbing: the two public calls check the arguments, and hand over to one of the four methods."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import vectorised
from ..arguments import Array, MaxDistance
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

    Parameters
    ----------
    query, key, value
        ``(..., n_q, d_k)``, ``(..., n_k, d_k)`` and ``(..., n_k, d_v)``. Their leading axes
        broadcast, and they settle the precision.
    a_k, a_v
        The tables, ``(..., rows, d_k)`` and ``(..., rows, d_v)``. Row 0 is the furthest offset
        j - i to the left. Either may be None.
    max_distance
        The paper's k, or ``(left, right)``. By default it is read from an odd number of rows.
    relations
        A table row for each pair, ``(..., n_q, n_k)``, in place of offsets.
    query_start
        The position of the first query among the keys; by default ``n_k - n_q``.
    mask
        ``(..., n_q, n_k)``; true means "may attend". A query with nothing to attend to gets zeros.
    causal
        Hide the keys that come after each query.
    bias
        ``(..., n_q, n_k)``, added to the scaled scores. It may hold -inf.
    scale
        Multiplies the content term and the position term; by default ``1 / sqrt(d_k)``.
    method
        "loops", "pairwise", "vectorised" (or "vectorized"), or "blocked". They agree to rounding.
    max_bytes
        Refuse a call that would need more memory than this, forward and backward together.
        It does not apply to "blocked".

    Returns
    -------
    out
        ``(..., n_q, d_v)``.
    cache
        For `backward`. It holds copies of the inputs. Except under "blocked" it has ``index``,
        ``content_scores``, ``position_scores``, ``scores`` and ``weights``, each
        ``(..., n_q, n_k)``.

    Examples
    --------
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

    x = x.stretched()
    out, saved = _with_every_pair(x, method)
    index = np.broadcast_to(saved.index, x.pairs)
    weights = saved.weights.copy()  # the caller may change these; backward needs its own
    return out, Cache(method, x, index, saved.content, saved.position, saved.scores, weights, saved)


def _with_every_pair(x: Inputs, method: str) -> Any:
    """Run one of the three methods that hold ``(n_q, n_k)`` arrays."""
    n_q, n_k = x.pairs[-2:]
    if x.relations is not None:
        index = x.relations.astype(np.intp, copy=False)
    elif x.left == x.right and x.query_start == n_k - n_q:
        index = None  # the paper's case, which each method works out itself
    else:
        index = relative_index(n_q, n_k, (x.left, x.right), query_start=x.query_start)
    arrays = x.query, x.key, x.value, x.a_k, x.a_v
    return METHODS[method].forward(*arrays, index, x.masked_bias(), x.scale)


def backward(d_out: ArrayLike, cache: Cache | BlockedCache) -> Gradients:
    """Take the gradient of a loss with respect to the output back to the inputs.

    Parameters
    ----------
    d_out
        The gradient of the loss with respect to ``out``, in its shape.
    cache
        The second result of `forward`.

    Returns
    -------
    Gradients
        ``query``, ``key``, ``value``, ``a_k``, ``a_v`` and ``bias``, each in its input's shape,
        and None where that input was not given.

    Examples
    --------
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
