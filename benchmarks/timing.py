"""Time rivals side by side, and say on what."""

import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_info, threadpool_limits


def use_threads(count: int) -> None:
    threadpool_limits(count)
    torch.set_num_threads(count)


def medians(
    rivals: Mapping[str, Callable[[], object]], rounds: int, calls: int = 1
) -> dict[str, float]:
    """Milliseconds for one call of each. They take turns, so that all meet the same noise."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            time.sleep(0.1)  # the last rival's threads spin for a while before they sleep
            for _ in range(calls):
                start = time.perf_counter()
                rival()
                times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def assert_equal(ours: np.ndarray, theirs: torch.Tensor | None) -> None:
    assert theirs is not None
    tolerance = 1e-4 * np.abs(ours).max() + 1e-7
    np.testing.assert_allclose(ours, theirs.detach(), rtol=0, atol=tolerance, equal_nan=False)


def machine() -> str:
    lines = info.read_text().splitlines() if (info := Path("/proc/cpuinfo")).exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    blas = [
        f"{library['internal_api']} {library['version']}, {library.get('architecture')} kernel"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    ]
    return (
        f"{names[0] if names else platform.processor()}; Python {platform.python_version()}; "
        f"NumPy {np.__version__} ({'; '.join(blas)}); PyTorch {torch.__version__}"
    )
