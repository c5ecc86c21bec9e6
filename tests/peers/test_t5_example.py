"""examples/explore_t5.py shows the attention that transformers computes."""

import json
import re
from importlib import import_module

import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.peers
T5 = "google-t5/t5-small"
SENTENCE = "The cat sat on the mat because it was warm, and the dog slept by the café's door."


@pytest.fixture
def example(transformers):
    return import_module("examples.explore_t5")


@pytest.mark.parametrize("repeats", [1, 6], ids=["a sentence", "beyond the last bucket's start"])
def test_the_weights_of_every_layer_are_those_of_transformers(transformers, example, repeats):
    ids = transformers.AutoTokenizer.from_pretrained(T5)(SENTENCE * repeats, return_tensors="pt")
    model = transformers.T5EncoderModel.from_pretrained(T5, attn_implementation="eager")
    theirs = model(ids.input_ids, output_attentions=True).attentions
    ours = example.attention(model, ids.input_ids)
    assert len(ours) == 6
    for cache, weights in zip(ours, theirs, strict=True):
        assert_allclose(cache.weights, weights[0].detach(), rtol=0, atol=2e-5, equal_nan=False)


def test_the_page_holds_the_sentence_and_speaks_of_buckets(example, tmp_path):
    example.main(["a warm café", "--out", str(tmp_path / "t5.html")])
    html = (tmp_path / "t5.html").read_text("utf-8")
    data = json.loads(re.search(r'id="data">(.*?)</script>', html)[1])
    assert "".join(data["keys"][0]) == "▁a▁warm▁café</s>"
    words = data["layers"][0]["words"]
    assert words["content"] == "query · key"  # and not "scaled"
    assert "bucket, one of 32" in words["bias"]


def test_too_long_a_text_is_refused(example, capsys):
    with pytest.raises(SystemExit):
        example.main(["word " * 300])
    assert "the most is 256" in capsys.readouterr().err
