"""Ways to tell a model where its tokens are, one in each file. `interface` says what they share.

To add one, write its file and list it in `SCHEMES`. It can then be trained, saved and drawn.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from numpy.random import Generator

from ..config import Config
from ..tasks import name_of
from .alibi import ALiBi
from .checked import Checked
from .clipped_rope import ClippedRoPE
from .interface import AddPositions, MakeScheme, NoPositions
from .learned import Learned
from .rope import RoPE
from .shaw import Shaw
from .sinusoidal import fixed_waves
from .t5 import T5
from .transformer_xl import ClampedXL, TransformerXL


class Positions(NamedTuple):
    in_attention: MakeScheme  # makes each attention layer's scheme
    summary: str  # how it works, in a line
    options: tuple[str, ...] = ()  # the arguments of `train` that it uses
    on_input: Callable[[Config, Generator], AddPositions | None] = lambda config, rng: None
    per_pair: bool = False  # it makes an array with a number for each pair


K, TABLES, REACH = ("max_distance",), ("max_distance", "per_head"), ("reach",)
KeyOnly, ValueOnly = partial(Shaw, tables=("a_k",)), partial(Shaw, tables=("a_v",))
SCHEMES = {
    "shaw": Positions(Shaw, "a^K adds to each offset's key, and a^V to its value", TABLES),
    "key-only": Positions(KeyOnly, "a^K decides which offsets get attention", TABLES),
    "value-only": Positions(ValueOnly, "a^V tags each value, but adds nothing to a score", TABLES),
    "none": Positions(NoPositions, "With no positions, no score depends on the offset"),
    "sinusoidal": Positions(
        NoPositions, "Fixed waves mark each place in the input", (), fixed_waves
    ),
    "shaw+sinusoidal": Positions(
        Shaw, "Shaw's tables, and fixed waves in the input", TABLES, fixed_waves
    ),
    "learned": Positions(
        NoPositions, "A learned vector marks each place in the input", (), Learned
    ),
    "t5": Positions(T5, "T5 adds a number for each head and offset", REACH, per_pair=True),
    "rope": Positions(RoPE, "RoPE turns queries and keys, so a score waves with the offset"),
    "clipped-rope": Positions(ClippedRoPE, "RoPE, with the offset clipped", K, per_pair=True),
    "alibi": Positions(ALiBi, "ALiBi lowers a score in step with the distance", per_pair=True),
    "transformer-xl": Positions(TransformerXL, "Transformer-XL computes a row for every offset"),
    "clamped-xl": Positions(ClampedXL, "Transformer-XL, with no offset beyond those of training"),
}


def find(positions: str | MakeScheme) -> Positions:
    """Look up a name, or wrap a user's own class in checks."""
    if callable(positions):
        return Positions(partial(Checked, positions), name_of(positions), TABLES + REACH)
    if not isinstance(positions, str) or positions not in SCHEMES:
        raise ValueError(
            f"positions must be a scheme's class, or one of {', '.join(SCHEMES)}; got {positions!r}"
        )
    return SCHEMES[positions]
