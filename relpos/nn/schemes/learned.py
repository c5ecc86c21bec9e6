"""GPT-2's and BERT's absolute positions: a learned vector for each place, added once to the input.

::

    x[i] += table[i]

Attention itself is plain. The table is as long as the texts of training, so there is no vector
for any later place.
"""

from numpy.random import Generator

from ...arguments import Array
from ..config import Config
from ..layers import Backward
from ..parameter import Parameter


class Learned:
    def __init__(self, config: Config, rng: Generator) -> None:
        # As large as the tokens' vectors, to which these are added.
        self.table = Parameter(rng.normal(size=(config.length, config.width)))

    def __call__(self, x: Array, start: int) -> tuple[Array, Backward]:
        end, places = start + x.shape[1], len(self.table.value)
        if end > places:
            raise ValueError(
                f"the scheme learned has vectors for {places} places, so it cannot read {end:,} "
                "characters at a time"
            )

        def backward(d_out: Array) -> Array:
            self.table.grad[start:end] += d_out.sum(axis=0)  # every sequence used the same rows
            return d_out

        return x + self.table.value[start:end], backward
