"""GPT-2's and BERT's absolute positions: a learned vector for each place, added once to the input.

::

    x[i] += table[i]

Attention itself is plain. The table is as long as the texts of training, so there is no vector
for any later place.

As in GPT-2, the table is stored as the tokens' vectors are, and starts at half their size. Here
that means small, and used times sqrt(width). Stored large, it would learn far more slowly.
"""

from numpy.random import Generator

from ...arguments import Array
from ..config import Config
from ..layers import Backward
from ..parameter import Parameter


class Learned:
    scale = 1.0  # for tables that were pickled before relpos 0.4.0

    def __init__(self, config: Config, rng: Generator) -> None:
        self.scale = config.table_scale or config.width**0.5
        self.table = Parameter(rng.normal(0, 0.5 / self.scale, (config.length, config.width)))

    def __call__(self, x: Array) -> tuple[Array, Backward]:
        n, places = x.shape[1], len(self.table.value)
        if n > places:
            raise ValueError(
                f"the scheme learned has vectors for {places} places, so it cannot read {n:,} "
                "characters at a time"
            )

        def backward(d_out: Array) -> Array:
            self.table.grad[:n] += self.scale * d_out.sum(axis=0)  # the batch shares rows
            return d_out

        return x + self.scale * self.table.value[:n], backward
