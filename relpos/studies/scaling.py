"""Time and memory of the four methods as the sequence grows: one head, forward and backward."""

import statistics
import timeit
import tracemalloc
from collections.abc import Sequence

import numpy as np

from ..attention.api import backward, forward
from .study import Record, Study

D, K = 64, 16
LONGEST = {"loops": 128, "pairwise": 1024, "vectorised": 4096, "blocked": 16384}


def run(seed: int, method: str, lengths: Sequence[int]) -> Record:
    rng = np.random.default_rng(seed)
    times, peaks = zip(*(measure(method, n, rng) for n in lengths), strict=True)
    return {"lengths": list(lengths), "time": [float(f"{t:.3g}") for t in times], "bytes": peaks}


def measure(method: str, n: int, rng: np.random.Generator) -> tuple[float, int]:
    """Return the seconds taken, and the most bytes allocated at once, results included."""
    query, key, value, d_out = rng.standard_normal((4, n, D), dtype=np.float32)
    a_k, a_v = rng.standard_normal((2, 2 * K + 1, D), dtype=np.float32)

    def both_passes() -> object:
        out, cache = forward(query, key, value, a_k, a_v, method=method)
        return out, backward(d_out, cache)

    tracemalloc.start()
    both_passes()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return statistics.median(timeit.repeat(both_passes, number=1, repeat=5 if n < 512 else 1)), peak


STUDY = Study(
    "scaling",
    "How do the four methods scale?",
    run,
    {
        method: {"method": method, "lengths": [2**p for p in range(5, 15) if 2**p <= longest]}
        for method, longest in LONGEST.items()
    },
    tiny={"lengths": [4, 8]},
    timed=True,
)
