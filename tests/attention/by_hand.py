"""Four tokens, k = 1, d = 4, worked out without a computer.

The scale is 1/2, and every query is (2 ln 2, 0, 0, 0). So exp(score) is 2 to the power of the first
entry of key[j] + a_k[row]. The keys' first entries are 0, 1, 0, 2; those of a_k are 1, 0, 2.

    exponents    exp           total
    0 3 2 4      1 8 4 16      29
    1 1 2 4      2 2 4 16      24
    1 2 0 4      2 4 1 16      23
    1 2 1 2      2 4 2  4      12

The values' first entries are 1, 2, 3, 4, and their second entries 0; a_v's first entries are 0, and
its second entries 10, 20, 30. So column 0 of the output mixes values, and column 1 rows of a_v.
"""

import numpy as np


def columns(*given):
    return np.pad(np.transpose(given).astype(float), [(0, 0), (0, 4 - len(given))])


INPUTS = {
    "query": columns([2 * np.log(2)] * 4),
    "key": columns([0, 1, 0, 2]),
    "value": columns([1, 2, 3, 4]),
    "a_k": columns([1, 0, 2]),
    "a_v": columns([0, 0, 0], [10, 20, 30]),
}
INDEX = [[1, 2, 2, 2], [0, 1, 2, 2], [0, 0, 1, 2], [0, 0, 0, 1]]
WEIGHTS = np.divide(
    [[1, 8, 4, 16], [2, 2, 4, 16], [2, 4, 1, 16], [2, 4, 2, 4]], [[29], [24], [23], [12]]
)
OUT = columns([93 / 29, 82 / 24, 77 / 23, 32 / 12], [860 / 29, 660 / 24, 560 / 23, 160 / 12])

# The loss is out[3, 0] + out[3, 1]. So d_weights[3] = (11, 12, 13, 24), whose weighted mean is 16,
# and d_scores[3] = (2, 4, 2, 4) / 12 * (-5, -4, -3, 8) = (-5, -8, -3, 16) / 6.
D_OUT = columns([0, 0, 0, 1], [0, 0, 0, 1])
GRADIENTS = {
    "query": columns([0, 0, 0, (-5 * 1 - 8 * 2 - 3 * 1 + 16 * 2) / 6 / 2]),
    "key": columns([-5, -8, -3, 16]) / 6 * np.log(2),
    "value": columns([2, 4, 2, 4], [2, 4, 2, 4]) / 12,
    "a_k": columns([-16, 16, 0]) / 6 * np.log(2),
    "a_v": columns([8, 4, 0], [8, 4, 0]) / 12,
}
