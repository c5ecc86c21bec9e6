"""Open the encoder of a real T5 in the explorer, on a sentence of your own.

    python examples/explore_t5.py "The cat sat on the mat because it was warm."

It needs PyTorch and transformers, and downloads the model (240 MB) the first time. transformers
gives each layer's input, and `relpos.forward` repeats that layer's attention.
"""

import argparse
from dataclasses import replace

import torch
from transformers import AutoTokenizer, T5EncoderModel

import relpos
from relpos import plot

MOST_TOKENS = 256  # the explorer's limit


@torch.no_grad()
def attention(model, ids):
    """One cache for each layer of the encoder. `ids` is (1, n)."""
    n, heads, blocks = ids.shape[1], model.config.num_heads, model.encoder.block
    inputs = model(ids, output_hidden_states=True).hidden_states[:-1]  # each (1, n, width)

    # T5 has one table of biases, which all the layers use.
    table = blocks[0].layer[0].SelfAttention.relative_attention_bias.weight.numpy()
    reach = model.config.relative_attention_max_distance
    buckets = relpos.nn.t5_buckets(n, n, buckets=len(table), max_distance=reach)  # (n, n)
    bias = table.T[:, buckets]  # (heads, n, n)
    terms = {
        "bias": f"this head’s learned number for the offset’s bucket, one of {len(table)}",
        "note": "Near offsets have a bucket each, and far ones share. Every layer adds this bias.",
        "buckets": buckets,
    }

    caches = []
    for block, x in zip(blocks, inputs, strict=True):
        x, layer = block.layer[0].layer_norm(x[0]), block.layer[0].SelfAttention
        query, key, value = (
            project(x).reshape(n, heads, -1).swapaxes(0, 1)  # (heads, n, d)
            for project in (layer.q, layer.k, layer.v)
        )
        _, cache = relpos.forward(query, key, value, bias=bias, scale=1)  # T5 does not scale
        caches.append(replace(cache, terms=terms))
    return caches


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sentence")
    parser.add_argument("--model", default="google-t5/t5-small", help="a T5's name or folder")
    parser.add_argument("--out", default="t5.html", help="the page to write")
    options = parser.parse_args(arguments)

    text = AutoTokenizer.from_pretrained(options.model)(options.sentence, return_tensors="pt")
    if len(text.tokens()) > MOST_TOKENS:
        parser.error(f"the sentence has {len(text.tokens())} tokens; the most is {MOST_TOKENS}")
    model = T5EncoderModel.from_pretrained(options.model, dtype=torch.float32)
    caches, caption = attention(model, text.input_ids), f"The encoder of {options.model}."
    try:
        plot.explore(caches, text.tokens(), caption=caption).save(options.out)
    except (ValueError, OSError) as error:  # too large a page, or nowhere to write
        parser.error(str(error))
    print(f"Open {options.out} in a browser.")


if __name__ == "__main__":
    main()
