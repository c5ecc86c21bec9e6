"""Ways to tell a model where its tokens are, one in each file. `interface` says what they share.

To add one, write its file and list it in `SCHEMES`. It can then be trained, saved and drawn.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...arguments import Array
from .alibi import ALiBi
from .checked import Checked, name_of
from .interface import MakeScheme, NoPositions
from .rope import RoPE
from .shaw import Shaw
from .sinusoidal import add_sinusoids
from .t5 import T5
from .transformer_xl import TransformerXL


class Positions(NamedTuple):
    in_attention: MakeScheme  # makes each attention layer's scheme
    summary: str  # the title of its picture
    options: tuple[str, ...] = ()  # the arguments of `train` that it uses
    on_input: Callable[[Array, int], Array] | None = None  # adds positions to the embeddings


K, REACH = ("max_distance",), ("reach",)
KeyOnly, ValueOnly = partial(Shaw, tables=("a_k",)), partial(Shaw, tables=("a_v",))
SCHEMES = {
    "shaw": Positions(Shaw, "a^K decides which offsets get attention; a^V tags each value", K),
    "key-only": Positions(KeyOnly, "a^K decides which offsets get attention", K),
    "value-only": Positions(ValueOnly, "a^V tags each value, but adds nothing to a score", K),
    "none": Positions(NoPositions, "Without positions, a head has no way to prefer an offset"),
    "sinusoidal": Positions(NoPositions, "Where heads look, with sinusoids", (), add_sinusoids),
    "shaw+sinusoidal": Positions(Shaw, "Shaw's tables, learned beside sinusoids", K, add_sinusoids),
    "t5": Positions(T5, "T5 adds one number for each head and offset, whatever the query", REACH),
    "rope": Positions(RoPE, "RoPE turns queries and keys, so a score waves with the offset"),
    "alibi": Positions(ALiBi, "ALiBi without a causal mask cannot tell left from right"),
    "transformer-xl": Positions(TransformerXL, "Transformer-XL computes a row for every offset"),
}


def find(positions: str | MakeScheme) -> Positions:
    """Look up a name, or wrap a user's own class in checks."""
    if callable(positions):
        return Positions(partial(Checked, positions), name_of(positions), K + REACH)
    if not isinstance(positions, str) or positions not in SCHEMES:
        raise ValueError(
            f"positions must be a scheme's class, or one of {', '.join(SCHEMES)}; got {positions!r}"
        )
    return SCHEMES[positions]
