"""Solutions for tutorial 6."""

import relpos


def split_heads(x, heads):
    return x.reshape(len(x), heads, -1).swapaxes(0, 1)  # (heads, n, d)


def my_layer(x, w_q, w_k, w_v, w_o, a_k, a_v, heads):
    query, key, value = (split_heads(x @ w, heads) for w in (w_q, w_k, w_v))
    out, _ = relpos.forward(query, key, value, a_k, a_v)  # (heads, n, d)
    joined = out.swapaxes(0, 1).reshape(len(x), -1)  # (n, heads * d)
    return joined @ w_o
