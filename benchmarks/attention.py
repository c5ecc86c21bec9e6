"""`blocked` against PyTorch: forward plus backward, float32, d = 64, k = 16, two threads."""

import argparse
import importlib.util
import runpy
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
import torch_attention
from floor import floor
from timing import assert_equal, kernel_classes, machine, medians, use_threads

import relpos

D, K = 64, 16

# For each n: batch × heads, the rounds, and the calls of each rival in a round.
SIZES = {32: (256, 9, 8), 128: (64, 9, 4), 512: (16, 9, 2), 2048: (8, 5, 1)}

RIVALS = ["floor", "A", "B", "B compiled", "example", "C", "our plain"]
EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "shaw_attention.py"))


def inputs(heads: int, n: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Query, key, value and the two tables; and d_out."""
    rng = np.random.default_rng(0)
    *arrays, d_out = rng.standard_normal((4, heads, n, D), dtype=np.float32)
    return [*arrays, *rng.standard_normal((2, 2 * K + 1, D), dtype=np.float32)], d_out


def both_passes(
    arrays: list[np.ndarray], d_out: np.ndarray, causal: bool = False, package: ModuleType = relpos
) -> list[np.ndarray]:
    out, cache = package.forward(*arrays, causal=causal, method="blocked")
    return [out, *package.backward(d_out, cache)[: len(arrays)]]


def against_pytorch(n: int) -> str:
    """Return one row of the table."""
    heads, rounds, calls = SIZES[n]
    arrays, d_out = inputs(heads, n)
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    ours = partial(both_passes, arrays, d_out)

    def theirs(attend: Callable[..., torch.Tensor], count: int = 5) -> list[torch.Tensor]:
        out = attend(*tensors[:count])
        return [out, *torch.autograd.grad(out, tensors[:count], torch.from_numpy(d_out))]

    rivals: dict[str, Callable[[], Any]] = {
        "blocked": ours,
        "floor": floor(arrays, d_out),
        "A": partial(theirs, torch_attention.paper_form),
        "B": partial(theirs, torch_attention.gather_form),
        "B compiled": partial(theirs, torch.compile(torch_attention.gather_form, dynamic=False)),
        "example": partial(theirs, EXAMPLE["attend"]),
        "C": partial(theirs, torch_attention.fused, 3),
        "our plain": partial(both_passes, arrays[:3], d_out),
        "causal": partial(ours, causal=True),
    }
    try:
        rivals["B compiled"]()
    except torch._dynamo.exc.TorchDynamoException as error:  # as when there is no C++ compiler
        print(f"torch.compile failed: {str(error).splitlines()[0]}", file=sys.stderr)
        del rivals["B compiled"]

    future = torch.full((n, n), -torch.inf).triu(1)
    assert_same(rivals["causal"](), theirs(partial(EXAMPLE["attend"], bias=future)))
    assert_same(rivals["our plain"](), rivals["C"]())
    for name in ("A", "B", "B compiled", "example"):
        if name in rivals:
            assert_same(ours(), rivals[name]())

    # A takes seconds and churns gigabytes, so it gets a shorter contest of its own.
    first = medians({"blocked": ours, "A": rivals.pop("A")}, 3, calls)
    ms = medians(rivals, rounds, calls)
    ratios = {name: ms["blocked"] / ms[name] for name in ms} | {"A": first["blocked"] / first["A"]}
    cells = [f"{ratios[name]:.2f}" if name in ratios else "not run" for name in RIVALS]
    causal = ms["causal"] / ms["blocked"]
    times = f"{ms['blocked']:.1f} | {ms['floor']:.1f}"
    return f"| {heads}, {n} | {times} | {' | '.join(cells)} | {causal:.2f} |"


def assert_same(ours: list[np.ndarray], theirs: list[Any]) -> None:
    for array, tensor in zip(ours, theirs, strict=True):
        assert_equal(array, torch.as_tensor(tensor))


def print_times(lengths: list[int]) -> None:
    use_threads(2)
    against = " | ".join(f"÷ {name}" for name in RIVALS)
    print(f"{machine()}\n")
    print(f"| batch × heads, n | blocked, ms | floor, ms | {against} | causal ÷ blocked |")
    print("|---" * (len(RIVALS) + 4) + "|")
    for n in lengths:
        print(against_pytorch(n), flush=True)


def print_against_checkout(source: Path, lengths: list[int]) -> None:
    """Load another version of relpos beside this one, so that the two can take turns."""
    spec = importlib.util.spec_from_file_location("other_relpos", source)
    other = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(other)
    use_threads(2)
    print(f"{machine()}\n\n| batch × heads, n | this, ms | the other, ms | this ÷ the other |")
    print("|---" * 4 + "|")
    for n in lengths:
        heads, rounds, calls = SIZES[n]
        ours = partial(both_passes, *inputs(heads, n))
        rivals = {"ours": ours, "theirs": partial(ours, package=other)}
        assert_same(ours(), rivals["theirs"]())
        this, that = medians(rivals, 3 * rounds, calls).values()
        print(f"| {heads}, {n} | {this:.1f} | {that:.1f} | {this / that:.2f} |", flush=True)


def print_memory() -> None:
    print("| one head, n | peak allocation, MB |\n|---|---|")
    for n in (4096, 8192, 16384):
        arrays, d_out = inputs(1, n)
        tracemalloc.start()
        both_passes(arrays, d_out)
        print(f"| {n:,} | {tracemalloc.get_traced_memory()[1] / 1e6:.1f} |", flush=True)
        tracemalloc.stop()


def main() -> None:
    classes = kernel_classes()
    parser = argparse.ArgumentParser(description=__doc__)
    tables = [*classes, "memory"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--lengths", nargs="+", type=int, choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--against",
        type=Path,
        metavar="CHECKOUT",
        help="only compare with `blocked` in another checkout of relpos",
    )
    parser.add_argument("--in-this-process", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.against:
        source = arguments.against / "relpos" / "__init__.py"
        if not source.is_file():
            parser.error(f"{arguments.against} is not a checkout of relpos: there is no {source}")
        print_against_checkout(source, arguments.lengths)
        return
    if arguments.in_this_process:
        print_times(arguments.lengths)
        return
    for table in arguments.tables:
        print(f"\n{table}\n", flush=True)
        if table == "memory":
            print_memory()
        else:  # a library chooses its kernels as it loads, so each class needs a new process
            lengths = map(str, arguments.lengths)
            command = [sys.executable, __file__, "--in-this-process", "--lengths", *lengths]
            subprocess.run(command, env=classes[table], check=True)


if __name__ == "__main__":
    main()
