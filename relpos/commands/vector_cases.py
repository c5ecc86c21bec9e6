"""Test vectors for ports to other languages, computed by `loops`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import __version__
from ..attention.api import backward, forward
from ..attention.records import PER_PAIR
from .examples import Example, examples

FORMAT, VERSION = "relpos-vectors", 1
CONVENTIONS = {
    "arrays": 'shape, dtype and row-major data; minus infinity is the string "-inf"',
    "index": "index[i][j] = clip(j - (query_start + i), -left, right) + left, or relations[i][j]",
    "scores": "content_scores + position_scores + bias, and -inf where masked",
    "content_scores": "scale * query[i] . key[j]",
    "position_scores": "scale * query[i] . a_k[index[i][j]]",
    "mask": "true means may attend; causal hides keys with j > query_start + i",
    "weights": "softmax of scores over j; all zero where every key is masked",
    "out": "sum over j of weights[i][j] * (value[j] + a_v[index[i][j]])",
    "gradients": "of sum(d_out * out), each in its input's shape",
    "inputs": "leading axes broadcast from the right; a missing table or bias is zero",
    "max_distance": "[left, right]; null with relations",
    "tolerance": "expect agreement to 1e-12 in float64 and 1e-5 in float32",
}


def vectors() -> dict[str, Any]:
    """Everything that `relpos vectors` writes."""
    rng = np.random.default_rng(1)
    return {
        "format": FORMAT,
        "version": VERSION,
        "relpos": __version__,
        "conventions": CONVENTIONS,
        "cases": [_case(example, rng) for example in examples()],
    }


def _case(example: Example, rng: np.random.Generator) -> dict[str, Any]:
    out, cache = forward(**example.inputs, **example.options, method="loops")
    d_out = rng.normal(size=out.shape).round(2)
    grads, x = backward(d_out, cache), cache.inputs
    return {
        "name": example.name,
        "description": example.description,
        "options": {  # all spelt out, so that a port need not know the defaults
            "max_distance": [x.left, x.right] if x.relations is None else None,
            "query_start": x.query_start,
            "causal": x.causal,
            "scale": x.scale,
            "mask": None if x.mask is None else _encode(x.mask),
            "relations": None if x.relations is None else _encode(x.relations),
        },
        "inputs": {name: _encode(array) for name, array in example.inputs.items()},
        "intermediates": {name: _encode(getattr(cache, name)) for name in PER_PAIR},
        "out": _encode(out),
        "d_out": _encode(d_out),
        "gradients": {name: _encode(getattr(grads, name)) for name in example.inputs},
    }


def _encode(given: ArrayLike) -> dict[str, Any]:
    array = np.asarray(given)
    data = ["-inf" if entry == -np.inf else entry for entry in array.ravel().tolist()]
    return {"shape": list(array.shape), "dtype": array.dtype.name, "data": data}
