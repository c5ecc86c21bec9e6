"""A training step, Adam included: against eager PyTorch, and beside a busy process."""

import argparse
import importlib
import importlib.util
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from string import ascii_lowercase, printable
from typing import Any

import numpy as np
import torch
from timing import assert_equal, machine, medians, use_threads
from torch_models import Twin

from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.parameter import parameters
from relpos.nn.training import BETA_1, BETA_2, EPSILON, fit
from relpos.studies.translation.translator import Translator, padded

RATE = 1e-5  # so small that the model stays as it began, however long it is timed
ROUNDS = 9
Batch = tuple[np.ndarray, ...]


def our_steps(model: Any, batch: Batch, steps: int) -> Callable[[], object]:
    """The loop that `nn.train` runs, with its own choice of threads. It also sets Adam up."""
    return partial(fit, model, repeat(batch), steps, RATE, np.random.default_rng(0))


def assert_same_gradients(
    model: Any,
    config: Config,
    twin_loss: Callable[..., torch.Tensor],
    batch: Batch,
) -> None:
    """In float64, because float32's rounding can put a ReLU's input on the other side of zero."""
    for parameter in parameters(model).values():
        parameter.value = parameter.value.astype(float)
        parameter.grad = parameter.grad.astype(float)
    twin = Twin(model, config)
    model.loss(*batch)[1]()
    torch.autograd.backward(twin_loss(twin, *map(torch.tensor, batch)))
    for name, parameter in parameters(model).items():
        assert_equal(parameter.grad, twin.p[name].grad)


def compare(
    make: Callable[[Config], Any],
    config: Config,
    twin_loss: Callable[..., torch.Tensor],
    batch: Batch,
    steps: int,
) -> str:
    model, tensors = make(config), [torch.tensor(array) for array in batch]
    twin = Twin(model, config)
    assert_same_gradients(make(config), config, twin_loss, batch)
    adam = torch.optim.Adam(twin.p.values(), RATE, (BETA_1, BETA_2), EPSILON, fused=True)

    def their_steps() -> None:
        for _ in range(steps):
            adam.zero_grad()
            torch.autograd.backward(twin_loss(twin, *tensors))
            adam.step()

    plain = make(replace(config, positions="none"))
    rivals = {
        "ours": our_steps(model, batch, steps),
        "torch": their_steps,
        "plain": our_steps(plain, batch, steps),
    }
    ours, theirs, without = medians(rivals, ROUNDS).values()
    return f"{ours / steps:.1f} | {ours / theirs:.2f} | {ours / without:.2f}"


def print_against_pytorch() -> None:
    rng = np.random.default_rng(0)
    make = partial(CharacterModel, printable[:60], rng=rng)
    characters = next(make(Config()).batches(random_text(rng), rng))
    sentences = tuple(padded(rng.integers(3, 4000, (64, 15)).tolist()) for _ in range(2))
    print("| model | PyTorch's threads | our step, ms | ÷ PyTorch | ÷ ours without positions |")
    print("|---" * 5 + "|")
    for threads in (1, 2):
        use_threads(threads)
        cells = compare(make, Config(), Twin.character_loss, characters, steps=100)
        print(f"| `relpos train` | {threads} | {cells} |", flush=True)

    use_threads(1)
    make, config = partial(Translator, 4000, rng=rng), Config(max_distance=16, width=128)
    cells = compare(make, config, Twin.translation_loss, sentences, steps=15)
    print(f"| translation | 1 | {cells} |")


def random_text(rng: np.random.Generator) -> str:
    return "".join(rng.choice(list(ascii_lowercase), 10_000))


@contextmanager
def a_busy_process() -> Iterator[None]:
    spin = "print(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield
        finally:
            process.kill()


def print_with_default_settings(other: Path | None) -> None:
    """`nn.train` as a user calls it, from this checkout and perhaps from another."""
    packages = {"this": "relpos"}
    if other:
        spec = importlib.util.spec_from_file_location("other", other / "relpos/__init__.py")
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
        packages["the other"] = spec.name
    text, steps = random_text(np.random.default_rng(0)), 30
    rivals = {
        name: partial(
            importlib.import_module(f"{package}.nn").train, text, steps=steps, progress=False
        )
        for name, package in packages.items()
    }
    idle, busy = [], []
    for _ in range(ROUNDS):
        idle.append(medians(rivals, 1))
        with a_busy_process():
            busy.append(medians(rivals, 1))

    print("| checkout | idle step, ms | beside a busy process ÷ idle |\n|---|---|---|")
    for name in rivals:
        alone, beside = (statistics.median(ms[name] for ms in rounds) for rounds in (idle, busy))
        print(f"| {name} | {alone / steps:.1f} | {beside / alone:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="time this relpos too")
    other = parser.parse_args().against
    if other and not (other / "relpos/__init__.py").is_file():
        parser.error(f"{other} is not a checkout of relpos")
    print(f"{machine()}\n")
    print_with_default_settings(other)  # first, while no number of threads has been chosen
    print()
    print_against_pytorch()


if __name__ == "__main__":
    main()
