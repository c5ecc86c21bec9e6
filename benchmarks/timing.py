"""Time rivals side by side, and say on what."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from relpos.studies.step_cost import processor

# With these, an AVX-512 processor stands in for an AVX2 one. Each library reads them as it loads.
HOLD_TO_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512_SKX AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "TORCHINDUCTOR_CPP_MARCH": "x86-64-v3",
}


def kernel_classes() -> dict[str, dict[str, str]]:
    """The environment for each class of kernel that this processor can run."""
    own = {name: text for name, text in os.environ.items() if name not in HOLD_TO_AVX2}
    own.pop("OPENBLAS_L2_SIZE", None)
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return {"native": own}
    return {"native": own, "avx2": own | HOLD_TO_AVX2}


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
            time.sleep(0.05)  # the last rival's threads spin for a while before they sleep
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
    """The processor, and the kernels that each library has really chosen."""
    kernels = [
        f"{library['internal_api']} {library['version']}, {library.get('architecture')} kernel"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    ]
    for by_type in np.lib.introspect.opt_func_info("^exp$", "float32").values():
        kernels += [f"exp for {kernel['current']}" for kernel in by_type.values()]
    return (
        f"{processor()}; Python {platform.python_version()}; "
        f"NumPy {np.__version__} ({'; '.join(kernels)}); "
        f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()})"
    )
