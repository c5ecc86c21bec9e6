"""`blocked` against PyTorch: forward plus backward, float32, d = 64, k = 16, two threads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch_attention
from timing import assert_equal, machine, medians, use_threads

import relpos
from relpos.studies.scaling import D, K, measure

SIZES = [(256, 32, 10), (64, 128, 6), (16, 512, 4), (8, 2048, 1)]  # heads, n, calls in a turn


def compare(heads: int, n: int, calls: int) -> list[float]:
    """Return one row of the table."""
    rng = np.random.default_rng(0)
    *arrays, d_out = rng.standard_normal((4, heads, n, D), dtype=np.float32)
    arrays += list(rng.standard_normal((2, 2 * K + 1, D), dtype=np.float32))
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]

    def ours(count: int = 5, causal: bool = False) -> list[Any]:
        out, cache = relpos.forward(*arrays[:count], causal=causal, method="blocked")
        return [out, *relpos.backward(d_out, cache)[:count]]

    def theirs(attend: Callable[..., torch.Tensor], count: int = 5) -> list[torch.Tensor]:
        out = attend(*tensors[:count])
        return [out, *torch.autograd.grad(out, tensors[:count], torch.from_numpy(d_out))]

    rivals: dict[str, Callable[[], list[Any]]] = {
        "blocked": ours,
        "A": partial(theirs, torch_attention.paper_form),
        "B": partial(theirs, torch_attention.gather_form),
        "C": partial(theirs, torch_attention.fused, 3),
        "plain": partial(ours, 3),
        "causal": partial(ours, causal=True),
    }
    causal = partial(torch_attention.gather_form, bias=torch.full((n, n), -torch.inf).triu(1))
    rivals_that_agree = [
        (ours, rivals["A"]),
        (ours, rivals["B"]),
        (rivals["plain"], rivals["C"]),
        (rivals["causal"], partial(theirs, causal)),
    ]
    for mine, peer in rivals_that_agree:
        for array, tensor in zip(mine(), peer(), strict=True):
            assert_equal(array, tensor)

    # A takes seconds and churns gigabytes, so it gets a shorter contest of its own.
    first = medians({"blocked": ours, "A": rivals.pop("A")}, 3, calls)
    ms = medians(rivals, 15, calls)
    against = [ms["blocked"] / ms[peer] for peer in ("B", "C", "plain")]
    return [ms["blocked"], first["blocked"] / first["A"], *against, ms["causal"] / ms["blocked"]]


def main() -> None:
    use_threads(2)
    print(machine(), end="\n\n")
    print("| batch × heads, n | blocked, ms | ÷ A | ÷ B | ÷ C | ÷ our plain | causal ÷ blocked |")
    print("|---" * 7 + "|")
    for heads, n, calls in SIZES:
        ms, *ratios = compare(heads, n, calls)
        cells = " | ".join(f"{ratio:.{2 + (ratio < 0.1)}f}" for ratio in ratios)
        print(f"| {heads}, {n} | {ms:.1f} | {cells} |", flush=True)

    print("\n| one head, n | peak allocation, MB |\n|---|---|")
    for n in (4096, 8192, 16384):
        print(f"| {n:,} | {measure('blocked', n, np.random.default_rng(0))[1] / 1e6:.1f} |")


if __name__ == "__main__":
    main()
