import tracemalloc

import numpy as np
import pytest
from numpy import inf, nan, ones

import relpos

GOOD = {"query": ones((4, 2)), "key": ones((4, 2)), "value": ones((4, 6)), "a_k": ones((3, 2))}
BAD = [
    ({"query": ones(2)}, r"query must have shape \(..., n_q, d_k\), got \(2,\)"),
    ({"query": None}, "query must hold numbers"),
    ({"key": [[1, 2], [3]]}, "key must be a rectangular array"),
    ({"key": ones((4, 3))}, "agree on d_k"),
    ({"value": ones((5, 6))}, "agree on n_k"),
    ({"a_k": ones((3, 5))}, "a_k .* agree on d_k"),
    ({"a_v": ones((3, 5))}, "a_v .* agree on d_v"),
    ({"a_v": ones((5, 6))}, "agree on rows"),
    ({"a_k": ones((0, 2))}, "at least one row"),
    ({"query": ones((2, 4, 2)), "key": ones((3, 4, 2))}, "leading axes"),
    ({"a_k": ones((2, 3, 2))}, "a_k has shape .* does not broadcast"),
    ({"mask": ones((2, 4, 4), bool)}, "mask has shape .* does not broadcast"),
    ({"bias": ones((4, 3))}, "bias has shape .* does not broadcast"),
    ({"relations": ones((3, 4), int)}, "relations has shape .* does not broadcast"),
    ({"a_k": ones((4, 2))}, "a_k has 4 rows, an even number"),
    ({"a_k": None, "a_v": ones((4, 6))}, "a_v has 4 rows, an even number"),
    ({"max_distance": 2}, "needs 5 rows, but a_k has 3"),
    ({"max_distance": (-1, 3)}, "max_distance must be at least 0"),
    ({"max_distance": 1.0}, "max_distance must be an integer"),
    ({"max_distance": (1, 1, 1)}, r"k or \(left, right\)"),
    ({"relations": 3}, "rows run from 0 to 2"),
    ({"relations": -1}, "relations runs from -1"),
    ({"relations": 1.0}, "relations must hold integer"),
    ({"relations": 1, "max_distance": 1}, "not both"),
    ({"query": ones((5, 2))}, "query_start must be given"),
    ({"query": ones((5, 2)), "a_k": None, "causal": True}, "query_start must be given"),
    ({"query_start": 0.5}, "query_start must be an integer"),
    ({"query_start": np.array(0.5)}, "query_start must be an integer, got 0.5"),
    ({"query_start": np.array(True)}, "query_start must be an integer, got True"),
    ({"query_start": np.array([0])}, "query_start must be an integer, got array"),
    ({"causal": np.array(1)}, "causal must be True or False, got 1"),
    ({"mask": np.tri(4)}, r"0 for hidden, pass mask.astype\(bool\)"),
    ({"mask": [0, 0, -inf, -inf]}, "float64; .* additive mask as bias"),
    ({"key": np.ma.masked_equal(np.eye(4, 2), 1)}, "key is an np.ma array .* mask="),
    ({"key": list(np.ma.masked_equal(np.eye(4, 2), 1))}, "key is an np.ma array"),
    ({"mask": [0, 1, 2, 1]}, "only 0 and 1"),
    ({"causal": "no"}, "causal must be True or False"),
    ({"value": ones((4, 6)) * nan}, r"value\[0, 0\] is nan"),
    ({"a_k": ones((3, 2)) * -inf}, "a_k must be finite"),
    ({"bias": [0, inf, 0, 0]}, r"bias\[1\] is inf"),
    ({"bias": ones((4, 4), bool)}, "pass booleans as mask"),
    ({"bias": nan}, "bias must be finite or -inf"),
    ({"scale": inf}, "scale must be finite"),
    ({"scale": [1, 2]}, "scale must be a single number"),
    ({"max_bytes": None}, "max_bytes must be a number"),
    ({"max_bytes": nan}, "max_bytes must be at least 0, got nan"),
    ({"max_bytes": -1}, "max_bytes must be at least 0, got -1"),
]


@pytest.mark.parametrize(("change", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_arguments_are_named(method, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        relpos.forward(**GOOD | change, method=method)


def test_an_unknown_method_is_told_the_known_ones():
    with pytest.raises(ValueError, match="loops, pairwise, vectorised, blocked; got 'flash'"):
        relpos.forward(**GOOD, method="flash")


def test_a_table_too_large_for_float32_is_refused():
    with pytest.raises(ValueError, match="is inf in float32"):
        relpos.forward(*ones((3, 4, 2), np.float32), 1e300 * ones((3, 2)))


@pytest.mark.parametrize("quadratic", ["loops", "pairwise", "vectorised"])
def test_a_huge_call_is_pointed_to_blocked(quadratic):
    with pytest.raises(ValueError, match=r'max_bytes.*method="blocked"'):
        relpos.forward(*ones((3, 100_000, 1)), method=quadratic)


def test_the_table_rows_count_towards_max_bytes():
    sequences, tables = ones((3, 32, 8, 32, 16), np.float32), ones((2, 2049, 16))
    with pytest.raises(ValueError, match="2049 table rows, over max_bytes"):
        relpos.forward(*sequences, *tables, max_bytes=15e6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex128])
@pytest.mark.parametrize(
    ("quadratic", "heads", "n_q", "n_k", "rows", "d"),
    [
        ("loops", 1, 16, 16, 3, 1),
        ("loops", 150, 1, 1, 1, 1),
        ("loops", 4, 2, 2, 1001, 16),
        ("vectorised", 1, 900, 900, 3, 1),
        *(
            (method, *sizes)
            for method in ("pairwise", "vectorised")
            for sizes in [
                (1, 300, 300, 3, 1),
                (4, 60, 60, 3, 16),
                (8, 32, 32, 1001, 1),
                (8, 1, 1, 1001, 32),
                (8, 1, 500, 3, 64),
                (8, 500, 1, 3, 64),
            ]
        ),
    ],
)
def test_a_call_that_would_pass_max_bytes_is_refused(quadratic, heads, n_q, n_k, rows, d, dtype):
    query, key, table = (ones((heads, n, d), dtype) for n in (n_q, n_k, rows))
    pairs = ones((heads, n_q, n_k), np.uint8)
    options = {"mask": pairs, "bias": pairs, "causal": True, "query_start": 1, "method": quadratic}
    tracemalloc.start()
    out, cache = relpos.forward(query, key, key, table, table, **options)
    relpos.backward(out, cache)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with pytest.raises(ValueError, match="max_bytes"):
        relpos.forward(query, key, key, table, table, **options, max_bytes=peak - 1)


def test_blocked_has_no_complex_step_and_no_weights():
    with pytest.raises(TypeError, match="real inputs only"):
        relpos.forward(**GOOD, bias=1j, method="blocked")
    with pytest.raises(AttributeError, match='method="vectorised"'):
        relpos.forward(**GOOD, method="blocked")[1].weights  # noqa: B018


@pytest.mark.parametrize(
    ("d_out", "message"),
    [
        (ones(6), r"shape of out, \(4, 6\)"),
        (ones((4, 6)) * nan, "finite"),
        (ones((4, 6)) * 1j, "real"),
    ],
)
def test_a_wrong_d_out_is_refused(method, d_out, message):
    with pytest.raises((ValueError, TypeError), match=f"d_out must .*{message}"):
        relpos.backward(d_out, relpos.forward(**GOOD, method=method)[1])


@pytest.mark.parametrize("module", [relpos.loops, relpos.vectorised])
def test_the_cache_of_another_forward_is_told_its_own_backward(module):
    out, cache = module.forward(*ones((5, 3, 2)))
    name = module.__name__
    with pytest.raises(TypeError, match=f"relpos.forward, .* {name}.forward, .* {name}.backward"):
        relpos.backward(out, cache)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: relpos.backward(ones((4, 6)), relpos.forward(**GOOD)), "second result .* tuple"),
        (lambda: relpos.relative_index(-1, 3, 1), "n_q must be at least 0"),
        (lambda: relpos.gather(ones((2, 3)), [[0, -1]]), "index runs from -1"),
        (lambda: relpos.gather(ones((2, 3)), ones((3, 4), int)), "does not match index"),
        (lambda: relpos.sum_by_row(ones((1, 2)), [[0, 3]], 3), "rows run from 0 to 2"),
        (lambda: relpos.pad_table([1, 2, 3]), "at least two axes"),
    ],
)
def test_the_helpers_refuse_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
