"""A converter for each family of public models, from its convention to ours.

A tensor's name gives the family. What the name and the config leave open, the user is asked for.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..arguments import Array, integer, window
from ..nn.schemes.t5 import T5_BUCKETS, T5_REACH, bias_by_offset
from .record import Tables
from .sources import Config

ASK_FOR_WINDOW = "give --max-distance LEFT RIGHT (in Python, max_distance=(left, right))"
T5_TYPES = ("t5", "mt5", "umt5", "longt5", "switch_transformers", "pop2piano")


class Stored(NamedTuple):
    """One layer, as the checkpoint has it."""

    name: str
    tables: dict[str, Array]  # "a_k", "a_v" or "bias"
    config: Config
    given: tuple[int, int] | None  # the user's max_distance

    def reach(self, sides: tuple[int, int] | None) -> tuple[int, int]:
        """Check `sides` against the rows of the tables. None puts offset 0 in the middle."""
        rows, *others = (table.shape[-2] for table in self.tables.values())
        if others not in ([], [rows]):
            raise ValueError(f"in {self.name}, a_k has {rows} rows and a_v has {others[0]}")
        return window(sides, rows, self.name)

    def setting(self, key: str, default: int | None = None) -> int:
        if (number := self.config.get(key, default)) is None:
            raise ValueError(f"{self.name} needs the {key} in its config.json")
        if isinstance(number, float) and number.is_integer():
            number = int(number)
        return integer(f"{key} in config.json", number, least=0)


def vits(layer: Stored) -> Tables:
    """Rows by j - i, as ours. Pairs past the window get no row."""
    a_k, a_v = layer.tables.get("a_k"), layer.tables.get("a_v")
    return Tables(layer.name, "VITS", layer.reach(None), "zero", a_k, a_v)


def wav2vec2_bert(layer: Stored) -> Tables:
    """Shaw's a^K, with a window that reaches further back than ahead."""
    table, sides = layer.tables["a_k"], layer.given
    left, right = "left_max_position_embeddings", "right_max_position_embeddings"
    if None not in (layer.config.get(left), layer.config.get(right)):
        sides = layer.setting(left), layer.setting(right)
    if sides is None:
        raise ValueError(
            f"{layer.name} has {len(table)} rows, and no config.json says how many lie to the "
            f"left; {ASK_FOR_WINDOW}"
        )
    return Tables(layer.name, "Wav2Vec2-BERT", layer.reach(sides), "clip", table)


def bert(layer: Stored) -> Tables:
    """transformers 4's relative BERT: a row for every i - j that can occur."""
    model_type, kind = layer.config.get("model_type"), layer.config.get("position_embedding_type")
    is_relative = kind in ("relative_key", "relative_key_query")
    if model_type == "mctct" or (model_type and not is_relative):  # M-CTC-T shifts the scores
        raise ValueError(
            f"{layer.name} has BERT's names, but {model_type!r} with position_embedding_type "
            f"{kind!r} is not BERT's method; to see the table as stored, give --a-k and --beyond"
        )
    note = "stored by i - j, so the rows are reversed"
    if kind != "relative_key":
        note += "; under relative_key_query the key meets the table too, adding key[j] · a_k[row]"
    table = layer.tables["a_k"][::-1]
    return Tables(layer.name, "BERT", layer.reach(None), "error", table, note=note)


def t5(layer: Stored) -> Tables:
    """A number for each bucket and head. A decoder spends all its buckets on looking back."""
    table, reach = _buckets(layer), _t5_reach(layer)
    sides = reach, 0 if _is_decoder(layer, reach) else reach
    note = f"{len(table)} buckets, spelt out by offset"
    return Tables(layer.name, "T5", sides, "clip", bias=bias_by_offset(table.T, sides), note=note)


def long_t5(layer: Stored) -> Tables:
    """LongT5's encoder: T5's buckets, for keys within `local_radius`. The rest are masked."""
    radius, reach = layer.setting("local_radius"), _t5_reach(layer._replace(given=None))
    by_offset = bias_by_offset(_buckets(layer).T, (reach, reach))
    near = by_offset.take(range(reach - radius, reach + radius + 1), axis=1, mode="clip")
    note = "its buckets are spelt out by offset"
    if layer.config.get("encoder_attention_type") == "transient-global":
        note += "; queries also see a summary of each block, whose bias is not read"
    return Tables(layer.name, "LongT5", (radius, radius), "masked", bias=near, note=note)


def mpnet(layer: Stored) -> Tables:
    """One T5 table for all layers. Its code fixes the buckets and reach, whatever the config."""
    name, table = f"{layer.name}.encoder".lstrip("."), layer.tables["bias"]
    if layer.config.get("model_type") != "mpnet":  # any model with T5's bias may use this name
        return t5(layer._replace(name=name))
    if len(table) < T5_BUCKETS:
        raise ValueError(f"{name} has {len(table)} buckets, but MPNet always uses {T5_BUCKETS}")
    as_t5 = Stored(name, {"bias": table[:T5_BUCKETS]}, {"model_type": "t5"}, None)
    return replace(t5(as_t5), family="MPNet")


def _buckets(layer: Stored) -> Array:
    table = layer.tables["bias"]  # (buckets, heads)
    if (count := layer.setting("relative_attention_num_buckets", len(table))) != len(table):
        raise ValueError(f"{layer.name} has {len(table)} buckets, but the config says {count}")
    return table


def _t5_reach(layer: Stored) -> int:
    """The distance up to which the buckets widen."""
    key = "relative_attention_max_distance"
    if key in layer.config or layer.config.get("model_type") in T5_TYPES:
        return layer.setting(key, T5_REACH)  # older configs leave out transformers' default
    if layer.given is None:
        raise ValueError(
            f"no config.json has the {key} of {layer.name}; {ASK_FOR_WINDOW}, which for T5 itself "
            f"is {T5_REACH} {T5_REACH}, or {T5_REACH} 0 for its decoder alone"
        )
    return layer.given[0]


def _is_decoder(layer: Stored, reach: int) -> bool:
    is_decoder = layer.config.get("is_decoder") is True  # for anything else, the user is asked
    if sides := re.findall("encoder|decoder", layer.name):
        return bool(sides[-1] == "decoder")
    if not is_decoder and layer.given is None:  # the whole model's config says false too
        raise ValueError(
            f"nothing says whether {layer.name} is an encoder's or a decoder's; {ASK_FOR_WINDOW}: "
            f"{reach} {reach} for an encoder, or {reach} 0 for a decoder"
        )
    return is_decoder or layer.given == (reach, 0)


Converter = Callable[[Stored], Tables]
FAMILIES: list[tuple[Converter, str, str]] = [  # with a table, and how its name ends
    (vits, "a_k", "emb_rel_k"),
    (vits, "a_v", "emb_rel_v"),
    (bert, "a_k", "attention.self.distance_embedding.weight"),
    (bert, "a_k", "self.distance_embedding.weight"),  # in cross-attention
    (bert, "a_k", "attention.distance_embedding.weight"),  # ALBERT
    (bert, "a_k", "self_attn.self_attn.distance_embedding.weight"),  # ERNIE-M
    (wav2vec2_bert, "a_k", "self_attn.distance_embedding.weight"),
    (t5, "bias", "layer.0.SelfAttention.relative_attention_bias.weight"),
    (t5, "bias", "SelfAttention.relative_attention_bias.weight"),  # EncDecAttention's is never used
    (long_t5, "bias", "layer.0.LocalSelfAttention.relative_attention_bias.weight"),
    (long_t5, "bias", "layer.0.TransientGlobalSelfAttention.relative_attention_bias.weight"),
    (mpnet, "bias", "encoder.relative_attention_bias.weight"),
]


def recognise(tensor_name: str) -> tuple[Converter, str, str] | None:
    """The converter, which table this is, and the layer's name. The first ending that fits wins."""
    for convert, table, ending in FAMILIES:
        start = tensor_name.removesuffix(ending)
        if start != tensor_name and not start[-1:].isalnum():
            return convert, table, start.rstrip("./")
    return None


def family_tables(
    tensors: dict[str, Array], config: Config, given: tuple[int, int] | None
) -> list[Tables]:
    """Convert every tensor that `recognise` knows, in the order given."""
    layers: dict[tuple[Converter, str], dict[str, Array]] = {}
    for name, tensor in tensors.items():
        if match := recognise(name):
            convert, table, layer = match
            if tensor.ndim == 3 and convert is not vits:  # only VITS has one for each head
                raise ValueError(f"{name} has shape {tensor.shape}, which is not that of a table")
            layers.setdefault((convert, layer), {})[table] = tensor
    return [
        convert(Stored(layer, tables, _part_config(config, layer), given))
        for (convert, layer), tables in layers.items()
    ]


def _part_config(config: Config, name: str) -> Config:
    """A model made of others, such as MusicGen, has a config for each part, under its name."""
    for part in name.split("."):
        if isinstance(inner := config.get(part), dict) and "model_type" in inner:
            config = inner
    return config
