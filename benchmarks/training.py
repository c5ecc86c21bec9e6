"""One training step, Adam included, against the same model in eager PyTorch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from string import printable
from typing import Any

import numpy as np
import torch
from timing import assert_equal, medians, use_threads
from torch_models import Twin

from relpos.nn import tasks
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.parameter import parameters
from relpos.nn.training import BETA_1, BETA_2, EPSILON, Adam
from relpos.studies.translation.translator import Translator, padded

RATE = 1e-5  # so small that the model stays as it began, however long it is timed


def our_step(model: Any, batch: tuple[np.ndarray, ...]) -> Callable[[], None]:
    adam = Adam(parameters(model).values(), RATE, 1000)

    def step() -> None:
        model.loss(*batch)[1]()
        adam.step()

    return step


def assert_same_gradients(
    model: Any,
    config: Config,
    twin_loss: Callable[..., torch.Tensor],
    batch: tuple[np.ndarray, ...],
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
    batch: tuple[np.ndarray, ...],
    calls: int,
) -> dict[str, float]:
    model, tensors = make(config), [torch.tensor(array) for array in batch]
    twin = Twin(model, config)
    assert_same_gradients(make(config), config, twin_loss, batch)
    adam = torch.optim.Adam(twin.p.values(), RATE, (BETA_1, BETA_2), EPSILON, fused=True)

    def their_step() -> None:
        adam.zero_grad()
        torch.autograd.backward(twin_loss(twin, *tensors))
        adam.step()

    plain = make(replace(config, positions="none"))
    rivals = {"ours": our_step(model, batch), "torch": their_step, "plain": our_step(plain, batch)}
    return medians(rivals, 9, calls)


def cells(ms: dict[str, float]) -> str:
    return f"{ms['ours']:.1f} | {ms['ours'] / ms['torch']:.2f} | {ms['ours'] / ms['plain']:.2f}"


def main() -> None:
    rng = np.random.default_rng(0)
    characters = next(tasks.batches(rng.integers(60, size=10_000), rng))
    sentences = tuple(padded(rng.integers(3, 4000, (64, 15)).tolist()) for _ in range(2))
    print("| model | threads | our step, ms | ÷ PyTorch | ÷ ours without positions |")
    print("|---" * 5 + "|")

    use_threads(2)
    make = partial(CharacterModel, printable[:60], rng=rng)
    ms = compare(make, Config(), Twin.character_loss, characters, calls=15)
    print(f"| `relpos train` | 2 | {cells(ms)} |", flush=True)

    use_threads(1)
    make, config = partial(Translator, 4000, rng=rng), Config(max_distance=16, width=128)
    ms = compare(make, config, Twin.translation_loss, sentences, calls=3)
    print(f"| translation | 1 | {cells(ms)} |")


if __name__ == "__main__":
    main()
