"""Check the library's own methods, on every option."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..attention.api import METHODS, backward, forward
from ..gradient_check import gradcheck
from .vectors import examples


def check_library() -> Iterator[tuple[bool, str]]:
    """Yield a table a line at a time, each with whether it passed."""
    yield True, "Worst gradient error, relative to the largest entry (complex step; central"
    yield True, "differences for blocked), and the largest gap between the methods' outputs.\n"
    yield True, f"{'':20}" + "".join(f"{heading:>12}" for heading in [*METHODS, "outputs"])
    for name, _, inputs, options in examples():
        cells, outputs, failures = "", [], []
        for method in METHODS:
            call = partial(forward, method=method, **options)
            kind = "central" if method == "blocked" else "complex"
            report = gradcheck(call, backward, inputs, method=kind)
            cells += f"{max(report.errors.values()):12.0e}"
            outputs.append(call(**inputs)[0])
            failures += [] if report else [f"\n{method}:\n{report}"]
        gap = np.ptp(outputs, axis=0).max()
        ok = bool(gap <= 1e-12) and not failures
        yield ok, f"{name:20}{cells}{gap:12.0e}  {'ok' if ok else 'FAILED'}{''.join(failures)}"
