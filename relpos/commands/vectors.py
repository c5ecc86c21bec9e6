"""`relpos vectors`: test vectors for ports to other languages, computed by `loops`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import __version__
from ..arguments import Array
from ..attention.api import backward, forward
from ..attention.positions import pad_table
from ..attention.records import PER_PAIR
from ..files import check_output, write_json, writing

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


def run(out: Path) -> None:
    check_output(out, suffix=".json")
    rng = np.random.default_rng(1)
    cases = [_case(example, rng) for example in examples()]
    about = {"format": "relpos-vectors", "version": 1, "relpos": __version__}
    with writing(out) as drafts:
        write_json(drafts[out.name], about | {"conventions": CONVENTIONS, "cases": cases})


class Example(NamedTuple):
    name: str
    description: str
    inputs: dict[str, Any]  # the differentiable arguments
    options: dict[str, Any]


def examples() -> list[Example]:
    """A small call for each option. Sizes differ and tables clip, so no common bug can hide."""
    rng = np.random.default_rng(0)

    def draw(**changes: tuple[int, ...] | None) -> dict[str, Array]:
        usual = {"query": (4, 2), "key": (4, 2), "value": (4, 5), "a_k": (3, 2), "a_v": (3, 5)}
        shapes = usual | changes
        return {name: rng.normal(size=shape).round(2) for name, shape in shapes.items() if shape}

    def with_rows(rows: int) -> dict[str, Array]:
        return draw(a_k=(rows, 2), a_v=(rows, 5))

    heads = {"query": (6, 4, 2), "key": (6, 4, 2), "value": (6, 4, 5)}
    per_head = heads | {"a_k": (6, 3, 2), "a_v": (6, 3, 5)}
    padded = draw()
    padded |= {name: pad_table(padded[name]) for name in ("a_k", "a_v")}
    biased = draw(bias=(4, 4))
    biased["bias"][0, 2] = -np.inf
    mask = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 0, 1]], dtype=bool)
    cached = {"key": (6, 2), "value": (6, 5)}
    return [
        Example("both-tables", "the paper's method, k = 1", draw(), {}),
        Example("key-only", "no a_v", draw(a_v=None), {}),
        Example("value-only", "no a_k", draw(a_k=None), {}),
        Example("no-tables", "plain attention", draw(a_k=None, a_v=None), {}),
        Example("k-zero", "one row: the gradient of a_k is zero", with_rows(1), {}),
        Example("k-beyond-n", "nothing is clipped; the end rows are unused", with_rows(9), {}),
        Example("asymmetric", "2 to the left, 0 to the right", draw(), {"max_distance": (2, 0)}),
        Example("zero-beyond-window", "a zero row at each end of the tables", padded, {}),
        Example("causal", "no key after its query", draw(), {"causal": True}),
        Example("cached", "the last query sits at the last key", draw(**cached), {"causal": True}),
        Example("query-start", "the first query sits at key 1", draw(**cached), {"query_start": 1}),
        Example("mask", "query 1 has nothing to attend to", draw(), {"mask": mask}),
        Example("bias", "added after scaling; one entry is -inf", biased, {}),
        Example("scale", "multiplies both terms", draw(), {"scale": 1.5}),
        Example("relations", "a graph", with_rows(6), {"relations": rng.integers(6, size=(4, 4))}),
        Example("shared-tables", "six heads, one pair of tables", draw(**heads), {}),
        Example("per-head-tables", "tables for each head", draw(**per_head), {}),
        Example("broadcast", "six heads share the keys and values", draw(query=(6, 4, 2)), {}),
    ]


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
