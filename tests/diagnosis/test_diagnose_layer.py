import re
from pathlib import Path

import pytest

import relpos
from relpos.diagnosis.known_mistakes import LAYER
from tests.diagnosis.right_answers import layer, slipped

PADDING = "np.where(mask[:, None, None, :], scores, -1e9)"
SOFTMAX = "w, _ = softmax(scores), raw"
WITH_NAN = (
    PADDING,
    PADDING.replace("-1e9", "-np.inf"),
    "n_q), scores, -1e9",
    "n_q), scores, -np.inf",
)
PLANTED = [
    ("heads-split-by-reshape", "-1, heads, d).swapaxes(1, 2)", "heads, -1, d)"),
    ("heads-joined-by-reshape", "out.swapaxes(1, 2)", "out"),
    ("heads-joined-by-reshape", "out.swapaxes(1, 2)", "out", *WITH_NAN),
    ("batch-and-heads-swapped", "->bhij", "->hbij"),
    ("batch-and-heads-swapped", "+ position", "+ position.swapaxes(0, 1).reshape(position.shape)"),
    (
        "batch-and-heads-swapped",
        "+ position",
        "+ position.reshape(heads, batch, n_q, n_k).swapaxes(0, 1)",
    ),
    ("scaled-by-model-width", "np.sqrt(d)", "np.sqrt(width)"),
    ("one-table-for-all-heads", "broadcast_to(table,", "broadcast_to(table[0],"),
    ("one-table-for-all-heads", "a_v[:, index]", "a_v[[0] * heads][:, index]"),
    ("inverted-mask", "where(mask", "where(~mask"),
    ("inverted-mask", *WITH_NAN, "where(mask", "where(~mask"),
    ("mask-on-queries", "[:, None, None, :]", "[:, None, :, None]"),
    ("mask-on-queries", *WITH_NAN, "[:, None, None, :]", "[:, None, -n_q:, None]"),
    ("mask-after-softmax", SOFTMAX, "w = softmax(raw) * (scores > -1e9)"),
    (
        "mask-after-softmax",
        *(PADDING, "scores", SOFTMAX),
        "w = softmax(scores) * (1 if mask is None else mask[:, None, None])",
    ),
    ("a-v-unmasked", "w, a_v[", "softmax(raw), a_v["),
    ("causal-off-by-one", "n_k, n_k - n_q)", "n_k, n_k - n_q + 1)"),
    ("queries-at-start", "arange(n_k - n_q, n_k)", "arange(n_q)"),
    ("causal-top-left", "n_k, n_k - n_q)", "n_k)"),
]


def test_every_name_is_planted():
    assert {name for name, *_ in PLANTED} == set(LAYER)


@pytest.mark.parametrize("planted", PLANTED, ids=lambda planted: planted[0])
def test_each_mistake_is_named(planted):
    name, *edits = planted
    report = relpos.diagnose_layer(slipped(layer, *edits), per_head=True)
    assert (report.ok, report.mistakes) == (False, [name])
    assert LAYER[name] in str(report)
    assert report.stage


def test_mistakes_of_the_head_and_of_the_layer_are_named_together():
    edits = ["arange(n_k - n_q, n_k)", "arange(n_q)", "n_k, n_k - n_q)", "n_k)", "k) + k", "k)"]
    report = relpos.diagnose_layer(slipped(layer, *edits))
    assert report.mistakes == ["wrapped-index", "queries-at-start", "causal-top-left"]


@pytest.mark.parametrize(
    ("edits", "features"),
    [
        (("mask[:, None", "mask[:1, None"), "a batch + padding on the right"),
        (
            ("mask[:, None", "(np.arange(n_k) < mask.sum(1, keepdims=True))[:, None"),
            "padding on the left",
        ),
        (("if causal:", "elif causal:"), "padding on the right + a causal mask"),
        (
            ("if causal:", "if causal and n_q == n_k:"),
            "a causal mask + a cached call of several queries",
        ),
        (("a_v[:, index]", "a_v[::-1, index]"), "several heads + tables that differ between heads"),
        (("n_k, n_k - n_q)", "n_k, min(n_k - n_q, 255))"), "one query + 264 tokens"),
        (("    d = ", "    assert heads == 1\n    d = "), "several heads"),
    ],
)
def test_any_other_is_traced_to_a_feature(edits, features):
    report = relpos.diagnose_layer(slipped(layer, *edits), per_head=True)
    assert (report.ok, report.mistakes) == (False, [])
    assert str(report).splitlines()[0].split("; or")[0].endswith(features)


def test_a_fault_in_one_head_is_measured_as_in_diagnose():
    report = relpos.diagnose_layer(slipped(layer, "np.sqrt(d)", "d"))
    assert (report.ok, report.stage) == (False, "content")
    assert "scale of 1/4, where 1/2 is due" in str(report)


@pytest.mark.parametrize(
    ("edits", "note"),
    [
        ((), "not tested: gradients"),
        (WITH_NAN, "padded queries hold NaN"),
        (("mask=None, causal=False):", "**_):\n    mask = causal = None"), "padding (no `mask`)"),
        (("mask=None, causal=False", "causal, mask"), "tables for each head"),
        (("    d = ", "    assert n_q == n_k\n    d = "), "refused, and so not tested: a causal"),
        (("return out", "return out.astype(np.float16)"), "low precision"),
    ],
)
def test_no_false_alarm(edits, note):
    report = relpos.diagnose_layer(slipped(layer, *edits))
    assert (report.ok, report.mistakes, report.stage) == (True, [], None), report
    assert note in "\n".join(report.notes)


def test_a_convention_is_accepted_by_the_call_that_is_printed():
    mine = slipped(layer, "w, a_v[", "w, a_k[")
    report = relpos.diagnose_layer(mine, per_head=True)
    assert (report.mistakes, report.notes) == (["tied-tables"], [])
    call = re.search(r"relpos\.diagnose_layer\(.*\)", str(report))[0]
    assert eval(call.replace("...", "mine, per_head=True"))


def test_a_table_with_a_row_for_every_offset_is_checked_too():
    unclipped = ["np.clip(offset, -k, k)", "offset"]
    assert relpos.diagnose_layer(slipped(layer, *unclipped), intended=["unclipped"])
    wrong = slipped(layer, *unclipped, "where(mask", "where(~mask")
    assert relpos.diagnose_layer(wrong, intended=["unclipped"]).mistakes == ["inverted-mask"]


def test_the_options_of_a_module_are_those_of_its_forward():
    class Module:
        def __call__(self, *arguments, **options):
            return self.forward(*arguments, **options)

        def forward(self, query, key, value, a_k, a_v, *, heads, mask=None):
            return layer(query, key, value, a_k, a_v, heads)  # it forgets the mask

    assert relpos.diagnose_layer(Module()).mistakes == ["mask-on-queries"]


ALL, REAL = [0, 1, 2, 3, 4, 5], [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("edits", "query", "saw", "due"),
    [
        ((PADDING, "scores * mask[:, None, None, :]"), 3, ALL, REAL),
        ((PADDING, PADDING.replace("1e9", "1e-9")), 3, ALL, REAL),
        ((PADDING, PADDING.replace("1e9", "3")), 3, ALL, REAL),
        (("if causal:", "elif causal:"), 2, REAL, [0, 1, 2]),
        (("n_k, n_k - n_q)", "n_k, n_k - n_q - 1)"), 5, [0, 1, 2, 3, 4], ALL),
        ((*WITH_NAN, "n_k, n_k - n_q)", "n_k, n_k - n_q - 1)"), 5, [0, 1, 2, 3, 4], ALL),
    ],
)
def test_a_faulty_mask_is_shown_by_the_keys_that_a_query_saw(edits, query, saw, due):
    report = str(relpos.diagnose_layer(slipped(layer, *edits)))
    found = re.search(r"query (\d+) saw .*(\[.*\]).*(\[.*\])", report).groups()
    assert found == (str(query), str(saw), str(due))


def test_the_wrong_head_of_a_layer_is_measured():
    def report(*edits):
        return str(relpos.diagnose_layer(slipped(layer, *edits), per_head=True))

    assert "a_v of other heads" in report("a_v[:, index]", "a_v[::-1, index]")
    assert "1/4, where 1/2.828" in report("np.sqrt(d)", "np.sqrt(d * batch)")


def test_a_module_that_takes_x_is_sent_to_the_adapter():
    report = relpos.diagnose_layer(lambda x, mask=None: x)
    page, anchor = re.search(r"(docs/\S+)#(\S+)", str(report)).groups()
    text = (Path(__file__).parents[2] / page).read_text(encoding="utf-8")
    section = text.lower().split(f"\n## {anchor.replace('-', ' ')}\n")[1].split("\n## ")[0]
    assert "identity" in section
