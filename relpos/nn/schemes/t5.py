"""T5: a learned number for each head and bucket of offsets, added to the score.

::

    e[i, j] = query[i] . key[j] / sqrt(d) + table[head, bucket(j - i)]

Near offsets have a bucket each, and far ones share. The number is the same whatever the query.
T5 itself does not scale the content term, and its layers share one table; here the term is scaled
and each layer has a table, so that only the positions differ from the other schemes.

Adam moves each stored number by about the same amount. A step in a row of a^K moves a score by
about sqrt(d) times that, so this table is used times sqrt(d), as in x-transformers.
"""

from typing import ClassVar

import numpy as np
from numpy.random import Generator

from ...arguments import Array, integer
from ...attention.positions import offsets, sum_by_row
from ...attention.records import Gradients
from ..config import Config
from ..parameter import Parameter
from .interface import Arguments, Backward

T5_BUCKETS, T5_REACH = 32, 128


class T5:
    scale = 1.0  # for schemes that were pickled before relpos 0.4.0
    terms: ClassVar = {
        "bias": "this head’s learned number for the offset’s bucket",
        "note": "Near offsets have a bucket each, and far ones share a bucket.",
    }

    def __init__(self, config: Config, rng: Generator) -> None:
        self.table = Parameter(np.zeros((config.heads, config.buckets)))
        self.reach, self.scale = config.reach, config.table_scale or config.d**0.5

    @property
    def by_bucket(self) -> Array:
        """What is added to the scores: ``(heads, buckets)``."""
        return self.scale * self.table.value

    def buckets(self, n_q: int, n_k: int, causal: bool) -> Array:
        """Each pair's bucket: ``(n_q, n_k)``."""
        count = self.table.value.shape[1]
        return t5_buckets(
            n_q, n_k, bidirectional=not causal, buckets=count, max_distance=self.reach
        )

    def __call__(self, query: Array, key: Array, causal: bool) -> tuple[Arguments, Backward]:
        buckets = self.buckets(query.shape[-2], key.shape[-2], causal)
        bias = self.by_bucket[:, buckets]  # (heads, n_q, n_k)

        def backward(grads: Gradients) -> tuple[Array, Array]:
            assert grads.bias is not None
            d_by_query = sum_by_row(grads.bias, buckets, self.table.value.shape[1])
            self.table.grad += self.scale * d_by_query.sum(axis=1)
            return grads.query, grads.key

        return {"query": query, "key": key, "bias": bias}, backward


def fitted_buckets(reach: int | None, length: int, causal: bool) -> dict[str, int]:
    """The reach and the number of buckets, for a model that is trained at this length.

    Training must meet the last bucket, which is the one that a longer text needs. T5's own reach
    of 128 suits its length of 512; ours is Shaw's k. There are no more buckets than distances.
    """
    if reach is None:
        reach = max(min(Config.max_distance, length // 2), 2)
    distances = integer("reach", reach, least=2) * (1 if causal else 2)
    return {"reach": reach, "buckets": min(distances, T5_BUCKETS)}


def t5_buckets(
    n_q: int,
    n_k: int,
    *,
    bidirectional: bool = True,
    buckets: int = T5_BUCKETS,
    max_distance: int = T5_REACH,
    query_start: int | None = None,
) -> Array:
    """Give each pair the row of T5's bias table that it uses: ``(n_q, n_k)``.

    Half of one direction's buckets hold one distance each. The other half widen geometrically up
    to `max_distance`, and the last takes all that is further. A decoder is not `bidirectional`:
    all its buckets look back.

    >>> t5_buckets(1, 5, query_start=2)
    array([[ 2,  1,  0, 17, 18]])
    """
    offset = offsets(n_q, n_k, query_start)
    each_way = buckets // 2 if bidirectional else buckets
    distance = np.abs(offset) if bidirectional else np.maximum(-offset, 0)
    exact = each_way // 2
    if not 0 < exact < max_distance:
        raise ValueError(
            f"{buckets} buckets cannot reach to max_distance={max_distance}: "
            f"there must be at least 2 each way, and the reach must be over {exact}"
        )
    progress = np.log2(np.maximum(distance, exact) / exact) / np.log2(max_distance / exact)
    far = np.minimum(exact + (progress * (each_way - exact)).astype(int), each_way - 1)
    bucket = np.where(distance < exact, distance, far)
    return np.where(bidirectional & (offset > 0), each_way + bucket, bucket)


def bias_by_offset(by_bucket: Array, reach: tuple[int, int]) -> Array:
    """T5's bias for each offset. Past its reach the bucket is constant, which is clipping."""
    left, right = reach
    buckets = t5_buckets(
        1,
        left + right + 1,
        bidirectional=right > 0,
        buckets=by_bucket.shape[1],
        max_distance=left,
        query_start=left,
    )
    return by_bucket[:, buckets[0]]
