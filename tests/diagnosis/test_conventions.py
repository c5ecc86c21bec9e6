"""A choice is not a mistake."""

import re

import numpy as np
import pytest

import relpos
from relpos.diagnosis.known_mistakes import CONVENTIONS
from tests.diagnosis.right_answers import arrays, slipped
from tests.diagnosis.student import student


def choosing(*chosen, **options):
    def attention(query, key, value, a_k, a_v):
        if "tied-tables" in chosen:
            a_v = a_k
        if "flipped-sign" in chosen:
            a_k, a_v = a_k[::-1], a_v[::-1]
        if "zero-beyond-window" in chosen:
            a_k, a_v = relpos.pad_table(a_k), relpos.pad_table(a_v)
        a_v = None if "missing-a-v" in chosen else a_v
        scale = 1 if "unscaled-scores" in chosen else None
        more = {"causal": "causal" in chosen, "scale": scale}
        if "table-on-query-too" in chosen:
            index = relpos.relative_index(len(query), len(key), len(a_k) // 2)
            more["bias"] = np.einsum("jd,ijd->ij", key, a_k[index]) / np.sqrt(key.shape[1])
        return relpos.forward(query, key, value, a_k, a_v, **more, **options)[0]

    return attention


@pytest.mark.parametrize(
    "chosen",
    [[name] for name in CONVENTIONS]
    + [["flipped-sign", "unscaled-scores", "missing-a-v", "causal"]],
    ids="+".join,
)
def test_the_report_says_who_does_it_and_prints_a_call_that_passes(chosen):
    attention = choosing(*chosen)
    report = relpos.diagnose(attention)
    assert (report.ok, report.mistakes) == (False, chosen)
    assert all(CONVENTIONS[name] in str(report) for name in chosen)

    report = eval(re.search(r"relpos\.diagnose\(.*\)", str(report))[0].replace("...", "attention"))
    assert (report.ok, report.mistakes, report.stage) == (True, [], None)
    assert "not tested: gradients" in str(report)


def test_a_real_mistake_is_not_offered_as_a_choice():
    attention = student("causal", "wrapped-index")[0]
    assert "intended" not in str(relpos.diagnose(attention))
    report = relpos.diagnose(attention, intended="causal")
    assert (report.ok, report.mistakes, report.stage) == (False, ["wrapped-index"], "position")


def test_what_is_intended_must_be_there():
    report = relpos.diagnose(arrays, intended=["causal"])
    assert (report.ok, report.mistakes) == (False, [])
    assert "causal is intended, but" in str(report)


def test_an_unknown_fault_is_measured_against_what_is_intended():
    attention = choosing("causal")
    report = relpos.diagnose(lambda query, *rest: attention(query / 2, *rest), intended=["causal"])
    assert report.stage == "content"
    assert "scale of 1/4, where 1/2 is due" in str(report)


def test_gradients_follow_the_convention():
    attention, gradients = student("causal")
    assert relpos.diagnose(attention, gradients, intended=["causal"])
    assert not relpos.diagnose(attention, student()[1], intended=["causal"])


@pytest.mark.parametrize("intended", [["casual"], ["unscaled-d-a-k"], None])
def test_an_unknown_name_is_refused(intended):
    with pytest.raises((ValueError, TypeError), match="causal"):
        relpos.diagnose(arrays, intended=intended)


def test_berts_relative_key_query_passes_as_the_page_on_porting_says():
    intended = ["flipped-sign", "unclipped", "missing-a-v", "table-on-query-too"]
    bert = slipped(
        arrays,
        *("np.clip(at[None, :] - at[:, None], -k, k)", "at[:, None] - at[None, :]"),
        *("content + position", 'content + position + np.einsum("jd,ijd->ij", key, a_k[index])'),
        *(' + np.einsum("ij,ijd->id", w, a_v[index])', ""),
    )
    assert relpos.diagnose(bert, intended=intended)
    assert relpos.diagnose(bert, intended=intended[:3]).mistakes == ["table-on-query-too"]


def test_the_skew_needs_its_mask():
    assert relpos.diagnose(student("unmasked-skew")[0]).mistakes == ["unmasked-skew"]
    assert relpos.diagnose(student("unmasked-skew", "causal")[0], intended=["causal"])


def test_the_note_on_the_cache_comes_once_the_convention_is_intended():
    attention = choosing("missing-a-v", query_start=0)
    assert relpos.diagnose(attention).notes == []
    assert "last keys, gives a wrong" in str(relpos.diagnose(attention, intended="missing-a-v"))


@pytest.mark.parametrize(("tying", "mistakes"), [("", []), ("; a_v = a_k", ["tied-tables"])])
def test_sizes_may_be_refused(tying, mistakes):
    report = relpos.diagnose(slipped(arrays, "at = ", f"assert d_k % 2 == 0{tying}; at = "))
    assert (report.ok, report.mistakes) == (not mistakes, mistakes)
    assert "refused these sizes, which are not tested: n = 7, k = 2, d = 3" in str(report)


def test_a_size_may_be_left_unimplemented():
    assert relpos.diagnose(
        slipped(arrays, "at = ", "if d_k % 2: raise NotImplementedError\n    at = ")
    )


def test_a_causal_mask_may_be_a_large_number_but_not_off_by_one():
    def masked(diagonal):
        mask = f"    scores -= 1e4 * (1 - np.tri(n, n, {diagonal}))\n    e = np"
        return relpos.diagnose(slipped(arrays, "    e = np", mask), intended=["causal"])

    assert masked(0)
    assert masked(1).mistakes == ["causal-off-by-one"]


def test_refusing_nearly_everything_is_no_pass():
    assert not relpos.diagnose(slipped(arrays, "at = ", "assert n == 6; at = "))


def bfloat16(x):
    """Round to 8 significant bits."""
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.round(256 * fraction) / 256, exponent)


def in_float16(*given):
    return arrays(*(x.astype(np.float16) for x in given)).astype(np.float32)


def in_bfloat16(*given):
    return bfloat16(arrays(*map(bfloat16, given))).astype(np.float32)


@pytest.mark.parametrize("attention", [in_float16, in_bfloat16])
def test_half_precision_passes_with_a_note_and_hides_no_mistake(attention):
    report = relpos.diagnose(attention)
    assert report, report
    assert "low precision" in str(report)
    assert relpos.diagnose(lambda *x: attention(*x[:4], x[3])).mistakes == ["tied-tables"]
    assert not relpos.diagnose(lambda *given: 1.1 * attention(*given))


def test_rounding_to_decimals_is_not_half_precision():
    assert not relpos.diagnose(lambda *given: arrays(*given).round(3))


def test_a_table_that_is_not_used_may_have_none_for_its_gradient():
    def gradients(query, key, value, a_k, a_v, d_out):
        return relpos.backward(d_out, relpos.forward(query, key, value, a_k)[1])

    assert relpos.diagnose(choosing("missing-a-v"), gradients, intended=["missing-a-v"])
    assert relpos.diagnose(choosing(), gradients).mistakes == ["missing-a-v"]
