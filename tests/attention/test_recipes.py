"""The recipes of the manual, run as they are printed, do what their pages say."""

import itertools
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos

DOCS = Path(__file__).parents[2] / "docs"


def recipes(page, heading):
    """The blocks of code after `heading`. Those fenced as "py" need another framework."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(r"```py(?:thon)?\n(.*?)```", text[text.index(f"# {heading}") :], re.DOTALL)


def run_recipe(page, heading, **names):
    """Run the page's first NumPy example, then the one under `heading`; return their variables."""
    first = next(code for code in recipes(page, "Recipes") if "import numpy" in code)
    exec(first, shared := {})
    exec(recipes(page, heading)[0], names := shared | names)
    return SimpleNamespace(**names)


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)


def bert(query, key, value, table):
    """BERT's attention with a vector for each pair, looked up by i - j."""
    n, d = query.shape[-2:]
    i, j = np.indices((n, n))
    vectors = table[i - j + len(table) // 2]
    both = query[..., :, None, :] + key[..., None, :, :]
    return softmax((query @ key.mT + (both * vectors).sum(axis=-1)) / np.sqrt(d)) @ value


def test_relative_key_query_gives_berts_output_and_gradients(rng):
    recipe = run_recipe("attention.md", "BERT's")
    inputs = [recipe.query, recipe.key, recipe.value, recipe.bert_table]
    assert_allclose(recipe.out, bert(*inputs), rtol=0, atol=1e-12, equal_nan=False)

    gradients = [recipe.gradients.query, recipe.d_key, recipe.gradients.value, recipe.d_bert_table]
    for which, gradient in enumerate(gradients):
        direction, moved = rng.normal(size=gradient.shape), inputs.copy()
        moved[which] = inputs[which] + 1e-20j * direction  # the complex step
        slope = np.sum(recipe.d_out * bert(*moved)).imag / 1e-20
        assert_allclose(np.sum(gradient * direction), slope, rtol=1e-10, equal_nan=False)


def test_each_pair_of_patches_uses_the_grid_cell_of_its_two_offsets():
    recipe = run_recipe("attention.md", "Offsets in two dimensions")
    k = recipe.k
    grid_k, grid_v = (a.reshape(recipe.d_grid.shape) for a in (recipe.a_k, recipe.a_v))
    patches = np.array(list(itertools.product(range(recipe.height), range(recipe.width))))
    for query, here, out in zip(recipe.query, patches, recipe.out, strict=True):
        down, across = (np.clip(patches - here, -k, k) + k).T
        weights = softmax((recipe.key + grid_k[down, across]) @ query / np.sqrt(len(query)))
        expected = weights @ (recipe.value + grid_v[down, across])
        assert_allclose(out, expected, rtol=0, atol=1e-12, equal_nan=False)


def test_grouped_query_heads_equal_repeated_keys_and_values():
    recipe = run_recipe("porting.md", "Grouped-query heads")
    repeated = (x.repeat(3, axis=0) for x in (recipe.key, recipe.value))
    expected, cache = relpos.forward(recipe.query, *repeated, recipe.a_k, recipe.a_v)
    assert_allclose(recipe.out.reshape(expected.shape), expected, rtol=0, atol=1e-12)
    d_repeated = relpos.backward(expected, cache).key.reshape(recipe.out.shape)
    d_key = relpos.backward(recipe.out, recipe.cache).key
    assert_allclose(d_key, d_repeated.sum(axis=1, keepdims=True), rtol=0, atol=1e-12)


def test_dropout_drops_a_value_and_its_table_row_together():
    recipe = run_recipe("porting.md", "Dropout")
    dropped, weights = recipe.dropped, recipe.cache.weights
    assert 0 < np.mean(dropped == 0) < 0.2
    assert_allclose(dropped[dropped > 0], weights[dropped > 0] / 0.9)
    i, j = np.indices(weights.shape)
    vectors = recipe.value[0] + recipe.a_v[np.clip(j - i, -2, 2) + 2]
    assert_allclose(recipe.out, (dropped[..., None] * vectors).sum(axis=1), rtol=0, atol=1e-12)


def masked_v2(query, key, value, a_k, a_v):
    """The rule of tensor2tensor's function: the last row is offset 0, and zeros come before."""
    n, out = query.shape[-2], np.zeros_like(query)
    rows_k, rows_v = (np.pad(table, [(n, 0), (0, 0)]) for table in (a_k, a_v))
    for head, i in np.ndindex(query.shape[:-1]):
        weights = softmax((key[head, : i + 1] + rows_k[-i - 1 :]) @ query[head, i])
        out[head, i] = weights @ (value[head, : i + 1] + rows_v[-i - 1 :])
    return out


@pytest.mark.parametrize("rows", [1, 3, 4, 5, 13])
def test_the_masked_v2_needs_its_max_distance(rng, rows):
    a_k, a_v = rng.normal(size=(2, rows, 8))
    recipe = run_recipe("porting.md", "tensor2tensor's masked", a_k=a_k, a_v=a_v)
    arrays = recipe.query[:2], recipe.key, recipe.value
    assert_allclose(recipe.out, masked_v2(*arrays, a_k, a_v), rtol=0, atol=1e-12)
    if rows % 2:
        without, _ = relpos.forward(*arrays, *recipe.tables, causal=True, scale=1)
        assert np.allclose(without, recipe.out) == (rows < 3)
