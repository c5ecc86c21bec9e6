"""Solutions for tutorial 5."""

import numpy as np

import relpos


def training_step(query, key, value, a_k, a_v, target, rate):
    out, cache = relpos.forward(query, key, value, a_k, a_v)
    d_out = (out - target) / len(out)
    grads = relpos.backward(d_out, cache)
    return a_k - rate * grads.a_k, a_v - rate * grads.a_v


def what_a_k_does(query, a_k):
    terms = query @ a_k.T / np.sqrt(query.shape[1])
    return terms - terms.mean(axis=1, keepdims=True)
