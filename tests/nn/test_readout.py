"""Each measure of what positions do finds an offset that was planted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos import nn
from relpos.nn import readout
from relpos.nn.schemes import SCHEMES

TEXT = "the quick brown fox jumps over the lazy dog. " * 20


def test_a_head_that_looks_one_to_the_right():
    a_k, query = np.zeros((5, 4)), np.ones((1, 1, 10, 4))
    a_k[3] = 25  # offset +1, for a term of 4 * 25 / sqrt(4) = 50
    _, cache = relpos.forward(query, 0 * query, query, a_k, a_k)
    assert_allclose(readout.position_term(cache), [[-10, -10, -10, 40, -10]])
    # The last query has no key to its right, and spreads its weight over offsets -9 to 0.
    assert_allclose(readout.row_weights(cache), [[0.08, 0.01, 0.01, 0.9, 0]], atol=1e-12)


def test_t5s_score_by_offset_is_its_bias():
    model = nn.train(TEXT, "t5", steps=1, progress=False)
    table = model.encoder.blocks[0].attention.positions.table.value
    table[:] = 0
    table[2, 8 + 3] = 7 / 4  # head 2, offset +3; the table is used times sqrt(16)
    expected = np.zeros((4, 63))
    expected[2, 31 + 3] = 7
    assert_allclose(readout.describe(model)[0]["score_by_offset"], expected, atol=1e-5)


@pytest.mark.parametrize("positions", SCHEMES)
def test_every_scheme_is_described_by_what_it_has(positions):
    layer, _ = readout.describe(nn.train(TEXT, positions, steps=1, progress=False))
    assert ("a_k" in layer) == (positions in ("shaw", "key-only", "shaw+sinusoidal"))
    assert ("a_v" in layer) == (positions in ("shaw", "value-only", "shaw+sinusoidal"))
    assert ("score_by_offset" in layer) == (
        positions in ("t5", "rope", "clipped-rope", "alibi", "transformer-xl", "clamped-xl")
    )
