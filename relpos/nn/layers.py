"""The layers around attention, each with its backward pass under its forward pass.

Calling a layer returns ``out, backward``. Calling ``backward(d_out)`` adds to the gradients of the
layer's parameters and returns the gradient of its input. Every layer keeps its input's dtype.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from .parameter import Parameter

Backward = Callable[[Array], Array]


class Linear:
    def __init__(self, d_in: int, d_out: int, rng: Generator) -> None:
        self.weight = Parameter(rng.uniform(-1, 1, (d_in, d_out)) / np.sqrt(d_in))
        self.bias = Parameter(np.zeros(d_out))

    def __call__(self, x: Array) -> tuple[Array, Backward]:
        # One product over all the tokens: a product for each sentence makes a step far slower.
        tokens = flat(x)  # (tokens, d_in)
        out = tokens @ self.weight.value  # (tokens, d_out)
        out += self.bias.value

        def backward(d_out: Array) -> Array:
            d_out = flat(d_out)
            self.weight.grad += tokens.T @ d_out
            self.bias.grad += sum_over_tokens(d_out)
            d_x: Array = d_out @ self.weight.value.T  # (tokens, d_in)
            return d_x.reshape(x.shape)

        return out.reshape(*x.shape[:-1], out.shape[-1]), backward


class Embedding:
    """A vector for each token. The vectors start with length 1 and are used times sqrt(width)."""

    def __init__(self, vocabulary: int, width: int, rng: Generator) -> None:
        self.weight = Parameter(rng.normal(0, width**-0.5, (vocabulary, width)))
        self.scale = width**0.5

    def __call__(self, tokens: Array) -> tuple[Array, Callable[[Array], None]]:
        out = self.scale * self.weight.value[tokens]  # (batch, n, width)

        def backward(d_out: Array) -> None:
            # A token may occur many times, and its row gets the sum over those places.
            rows = np.unique(tokens)
            occurs = (rows[:, None] == tokens.ravel()).astype(d_out.dtype)  # (rows, places)
            self.weight.grad[rows] += self.scale * (occurs @ flat(d_out))

        return out, backward

    def logits(self, x: Array) -> tuple[Array, Backward]:
        """Use the same vectors as the output layer."""
        out = x @ self.weight.value.T  # (tokens, vocabulary)

        def backward(d_out: Array) -> Array:
            self.weight.grad += d_out.T @ x
            d_x: Array = d_out @ self.weight.value
            return d_x

        return out, backward


class LayerNorm:
    def __init__(self, width: int) -> None:
        self.gain, self.bias = Parameter(np.ones(width)), Parameter(np.zeros(width))

    def __call__(self, x: Array) -> tuple[Array, Backward]:
        width, gain = x.shape[-1], self.gain.value
        # `y @ average` is each token's mean, and several times faster than `y.mean(axis=1)`.
        average = np.full((width, 1), 1 / width, x.dtype)
        centred = flat(x) - flat(x) @ average  # (tokens, width)
        deviation = np.sqrt((centred * centred) @ average + 1e-5)  # (tokens, 1)
        normal = np.divide(centred, deviation, out=centred)  # in place
        out = gain * normal
        out += self.bias.value

        def backward(d_out: Array) -> Array:
            d_out = flat(d_out)
            self.gain.grad += sum_over_tokens(d_out * normal)
            self.bias.grad += sum_over_tokens(d_out)
            d_x: Array = d_out * gain
            # Shifting x changes nothing, and nor does stretching it: take those two parts away.
            shift, stretch = d_x @ average, (d_x * normal) @ average  # (tokens, 1)
            d_x -= shift
            d_x -= stretch * normal
            d_x /= deviation
            return d_x.reshape(x.shape)

        return out.reshape(x.shape), backward


class FeedForward:
    def __init__(self, width: int, inner_width: int, rng: Generator) -> None:
        self.up, self.down = Linear(width, inner_width, rng), Linear(inner_width, width, rng)

    def __call__(self, x: Array) -> tuple[Array, Backward]:
        inner, up_backward = self.up(x)
        active = inner.real > 0  # ReLU; `real` lets the complex step check it
        inner *= active
        out, down_backward = self.down(inner)

        def backward(d_out: Array) -> Array:
            d_inner = down_backward(d_out)
            d_inner *= active
            return up_backward(d_inner)

        return out, backward


def dropout(x: Array, rate: float, rng: Generator | None) -> tuple[Array, Backward]:
    """Zero each entry with probability `rate` and scale up the rest; without `rng`, do nothing."""
    if rng is None or rate == 0:
        return x, lambda d_out: d_out
    keep = (rng.random(x.shape, np.float32) >= rate).astype(x.dtype) / (1 - rate)
    return x * keep, lambda d_out: d_out * keep


def cross_entropy(logits: Array, targets: Array, smoothing: float = 0.0) -> tuple[Array, Array]:
    """Return the mean loss over ``(tokens, vocabulary)`` logits, and its gradient.

    The loss is against a target that has 1 - `smoothing` on the right word and the rest spread
    evenly. Its gradient is the predicted probabilities minus that target.
    """
    count, vocabulary = logits.shape
    right = np.arange(count), targets
    shifted = logits - logits.real.max(axis=1, keepdims=True)
    exps = np.exp(shifted)
    total = exps.sum(axis=1)
    losses = np.log(total) - (1 - smoothing) * shifted[right] - smoothing * shifted.mean(axis=1)

    d_logits = exps / (count * total[:, None])  # the probabilities; `count` is from the mean
    d_logits -= smoothing / (count * vocabulary)
    d_logits[right] -= (1 - smoothing) / count
    return losses.mean(), d_logits


def flat(x: Array) -> Array:
    """``(..., d)`` as ``(tokens, d)``."""
    return x.reshape(-1, x.shape[-1])


def sum_over_tokens(x: Array) -> Array:
    """``(tokens, d)`` to ``(d,)``. NumPy's own sum along an axis is several times slower."""
    sums: Array = np.ones(len(x), x.dtype) @ x
    return sums
