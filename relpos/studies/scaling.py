"""Time and memory of the four methods as the sequence grows: one head, forward and backward."""

import statistics
import timeit
import tracemalloc
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..attention.api import backward, forward
from ..plot import style
from .drawing import band, panels
from .study import Record, Study, measured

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
    timed=True,
)


def figure(results: Record) -> Figure:
    lengths = {method: measured(results, method, "lengths")[0] for method in LONGEST}
    megabytes = {method: np.divide(measured(results, method, "bytes"), 1e6) for method in LONGEST}
    n = lengths["vectorised"][-1]
    small, large = (
        np.median(megabytes[method][:, lengths[method].index(n)])
        for method in ("blocked", "vectorised")
    )
    title = f"At n = {n:,}, blocked needs {small:,.0f} MB and vectorised {large:,.0f} MB"
    note = f"Forward and backward, with one head, d = {D} and k = {K}. Lines are medians."
    figure, (memory, time) = panels(title, 1, 2, 3.6, note)
    for method, ink, marker in zip(LONGEST, [*style.OTHERS, style.BOTH], "os^D", strict=True):
        look = {"color": ink, "marker": marker, "label": method}
        band(memory, lengths[method], megabytes[method], np.median, **look)
        band(time, lengths[method], measured(results, method, "time"), np.median, **look)
    for ax, unit in [(memory, "peak memory (MB)"), (time, "seconds, on one thread")]:
        ax.set_xscale("log", base=4)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.set(yscale="log", xlabel="sequence length n", ylabel=unit)
    time.legend(frameon=False, loc="lower right", handletextpad=0.3, borderaxespad=0)
    return figure
