"""The tables of a model that relpos trained, and what its positions do."""

import numpy as np

from ..arguments import Array
from ..nn.characters import CharacterModel
from ..nn.readout import effects
from ..nn.schemes.shaw import Shaw
from ..nn.schemes.t5 import T5, bias_by_offset
from ..nn.tasks import BATCH, LENGTH
from .record import Tables


def own_tables(model: CharacterModel) -> list[Tables]:
    """Empty for a scheme that stores no table by offset."""
    layers, k = [], model.config.max_distance
    for number, block in enumerate(model.encoder.blocks):
        name, scheme = f"layer {number}", block.attention.positions
        if isinstance(scheme, T5):
            reach = (scheme.reach, scheme.reach)
            bias = bias_by_offset(scheme.table.value, reach)
            layers.append(Tables(name, "relpos", reach, "clip", bias=bias))
        elif isinstance(scheme, Shaw):
            tables = {side: table.value for side, table in scheme.tables.items()}
            beyond = "zero" if scheme.zero_beyond else "clip"
            layers.append(
                Tables(name, "relpos", (k, k), beyond, tables.get("a_k"), tables.get("a_v"))
            )
    return layers


def position_effects(model: CharacterModel) -> list[dict[str, Array]]:
    """What each layer's positions do to its scores and weights, whatever the scheme.

    A saved model keeps no text. This reads random characters, whose content averages out.
    """
    tokens = np.random.default_rng(0).integers(len(model.alphabet), size=(4 * BATCH, LENGTH))
    return [effects(call) for call in model.trace(tokens, np.zeros(tokens.shape, bool))]
