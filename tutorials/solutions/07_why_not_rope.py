"""Solutions for tutorial 7."""

import numpy as np

import relpos


def my_rope(x, start):
    n, d = x.shape
    speeds = 10_000 ** (-2 * np.arange(d // 2) / d)
    angles = np.arange(start, start + n)[:, None] * speeds  # (n, d / 2)
    first, second = x[:, 0::2], x[:, 1::2]
    turned = np.empty((n, d))
    turned[:, 0::2] = first * np.cos(angles) - second * np.sin(angles)
    turned[:, 1::2] = first * np.sin(angles) + second * np.cos(angles)
    return turned


def newest_scores(query, key, cached_keys):
    # A key's rotation depends only on its own position, so old keys stay valid.
    n, d = cached_keys.shape
    turned_query = relpos.nn.rotate(query, start=n)
    turned_key = relpos.nn.rotate(key, start=n)
    keys = np.vstack([cached_keys, turned_key])
    return turned_query @ keys.T / np.sqrt(d)
