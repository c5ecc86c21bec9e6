"""A converter for each family of public models, from its convention to ours.

A tensor's name gives the family. What the name and the config leave open, the user is asked for.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..arguments import Array, integer, window
from ..nn.schemes.t5 import T5_BUCKETS, T5_REACH, bias_by_offset
from .record import Tables, noted
from .sources import Config

ASK_FOR_WINDOW = "give --max-distance LEFT RIGHT (in Python, max_distance=(left, right))"
LOOKALIKES = ("mctct",)  # has BERT's names, and shifts the scores in its own way


class Stored(NamedTuple):
    """One layer, as the checkpoint has it."""

    name: str
    tables: dict[str, Array]  # "a_k", "a_v" or "bias"
    config: Config
    known: bool  # the config's model_type is one of the family's, tested or read in transformers
    given: tuple[int, int] | None  # the user's max_distance

    @property
    def other_type(self) -> object:
        """The config's model_type, if it has one that is not the family's."""
        return None if self.known else self.config.get("model_type")


def vits(layer: Stored) -> Tables:
    """Rows by j - i, as ours. Pairs past the window get no row."""
    a_k, a_v = layer.tables.get("a_k"), layer.tables.get("a_v")
    return Tables(layer.name, "VITS", _centred(layer), "zero", a_k, a_v)


def wav2vec2_bert(layer: Stored) -> Tables:
    """Shaw's a^K, with a window that reaches further back than ahead."""
    table, sides = layer.tables["a_k"], layer.given
    left, right = "left_max_position_embeddings", "right_max_position_embeddings"
    if None not in (layer.config.get(left), layer.config.get(right)):
        sides = _setting(layer, left), _setting(layer, right)
    if sides is None:
        raise ValueError(
            f"{layer.name} has {len(table)} rows, and no config.json says how many lie to the "
            f"left; {ASK_FOR_WINDOW}"
        )
    return Tables(layer.name, "Wav2Vec2-BERT", window(sides, len(table), layer.name), "clip", table)


def bert(layer: Stored) -> Tables:
    """transformers 4's relative BERT: a row for every i - j that can occur."""
    kind = layer.config.get("position_embedding_type")
    if layer.other_type in LOOKALIKES or (layer.other_type and kind is None):
        raise ValueError(
            f"{layer.name} has BERT's names, but model_type {layer.other_type!r} may use its table "
            "differently; to see it as it is stored, name it with --a-k and give --beyond"
        )
    if kind == "relative_key":
        use = ""
    elif kind in ("relative_key_query", None):
        use = "under relative_key_query the key meets the table too, adding key[j] · a_k[row]"
    else:
        use = f"the config's position_embedding_type is {kind!r}, so the table may be unused"
    tables = Tables(layer.name, "BERT", _centred(layer), "error", layer.tables["a_k"][::-1])
    return noted(tables, "stored by i - j, so the rows are reversed", use)


def t5(layer: Stored) -> Tables:
    """A number for each bucket and head. A decoder spends all its buckets on looking back."""
    reach = _t5_reach(layer)
    return _spelt_out(layer, "T5", (reach, 0 if _is_decoder(layer, reach) else reach))


def long_t5(layer: Stored) -> Tables:
    """LongT5's encoder: T5's buckets, for keys within `local_radius`. The rest are masked."""
    radius = _setting(layer, "local_radius")
    reach = _t5_reach(layer._replace(given=None))
    whole = _spelt_out(layer, "LongT5", (reach, reach))
    assert whole.bias is not None
    near = whole.bias.take(range(reach - radius, reach + radius + 1), axis=1, mode="clip")
    tables = Tables(layer.name, "LongT5", (radius, radius), "masked", bias=near)
    summaries = layer.config.get("encoder_attention_type") == "transient-global"
    unread = "queries also see a summary of each block, whose bias is not read" if summaries else ""
    return noted(tables, whole.note, unread)


def mpnet(layer: Stored) -> Tables:
    """One T5 table for all layers. Its code fixes the buckets and reach, whatever the config."""
    name, table = f"{layer.name}.encoder".lstrip("."), layer.tables["bias"]
    if layer.other_type:  # the name is a natural one for any model with T5's bias
        return t5(layer._replace(name=name))
    if len(table) < T5_BUCKETS:
        raise ValueError(f"{name} has {len(table)} buckets, but MPNet always uses {T5_BUCKETS}")
    used = layer._replace(name=name, tables={"bias": table[:T5_BUCKETS]}, config={})
    unused = f"the model never uses the rest of its {len(table)}" if len(table) > T5_BUCKETS else ""
    return noted(_spelt_out(used, "MPNet", (T5_REACH, T5_REACH)), unused)


def _centred(layer: Stored) -> tuple[int, int]:
    shapes = [table.shape for table in layer.tables.values()]
    rows = shapes[0][-2]
    if rows % 2 == 0 or any(shape[-2] != rows for shape in shapes):
        raise ValueError(f"{layer.name} has tables of shape {shapes}, not of 2k + 1 rows")
    return window(None, rows)


def _setting(layer: Stored, key: str, default: int | None = None) -> int:
    if (number := layer.config.get(key, default)) is None:
        raise ValueError(f"{layer.name} needs the {key} in its config.json")
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    return integer(f"{key} in config.json", number, least=0)


def _t5_reach(layer: Stored) -> int:
    """The distance up to which the buckets widen."""
    key = "relative_attention_max_distance"
    if key in layer.config or layer.known:  # older configs leave out transformers' default
        return _setting(layer, key, T5_REACH)
    if layer.given is None:
        raise ValueError(
            f"no config.json has the {key} of {layer.name}; {ASK_FOR_WINDOW}, which for T5 itself "
            f"is {T5_REACH} {T5_REACH}, or {T5_REACH} 0 for its decoder alone"
        )
    return layer.given[0]


def _is_decoder(layer: Stored, reach: int) -> bool:
    is_decoder = layer.config.get("is_decoder", False)
    if is_decoder not in (True, False):
        raise ValueError(f"is_decoder in config.json must be true or false, got {is_decoder!r}")
    if sides := re.findall("encoder|decoder", layer.name):
        return bool(sides[-1] == "decoder")
    if not is_decoder and layer.given is None:  # the whole model's config says false too
        raise ValueError(
            f"nothing says whether {layer.name} is an encoder's or a decoder's; {ASK_FOR_WINDOW}: "
            f"{reach} {reach} for an encoder, or {reach} 0 for a decoder"
        )
    return is_decoder or layer.given == (reach, 0)


def _spelt_out(layer: Stored, family: str, reach: tuple[int, int]) -> Tables:
    table, key = layer.tables["bias"], "relative_attention_num_buckets"  # (buckets, heads)
    if (buckets := _setting(layer, key, len(table))) != len(table):
        raise ValueError(f"{layer.name} has {len(table)} buckets, but the config says {buckets}")
    note = f"{len(table)} buckets, spelt out by offset"
    return Tables(layer.name, family, reach, "clip", bias=bias_by_offset(table.T, reach), note=note)


class Family(NamedTuple):
    name: str
    convert: Callable[[Stored], Tables]
    endings: dict[str, str]  # how a tensor's name ends, and which table it then is
    model_types: tuple[str, ...]


DISTANCE, BUCKETS = "distance_embedding.weight", "relative_attention_bias.weight"
FAMILIES = (  # the first ending that fits is taken
    Family("VITS", vits, {"emb_rel_k": "a_k", "emb_rel_v": "a_v"}, ("vits",)),
    Family(
        "BERT",
        bert,
        {
            f"attention.self.{DISTANCE}": "a_k",
            f"self.{DISTANCE}": "a_k",  # in cross-attention
            f"attention.{DISTANCE}": "a_k",  # ALBERT
            f"self_attn.self_attn.{DISTANCE}": "a_k",  # ERNIE-M
        },
        ("bert", "albert", "camembert", "electra", "ernie", "ernie_m", "roberta", "xlm-roberta"),
    ),
    Family(
        "Wav2Vec2-BERT",
        wav2vec2_bert,
        {f"self_attn.{DISTANCE}": "a_k"},
        ("wav2vec2-bert", "seamless_m4t_v2"),
    ),
    Family(
        "T5",
        t5,  # some checkpoints have a table in EncDecAttention too, which the model never uses
        {f"layer.0.SelfAttention.{BUCKETS}": "bias", f"SelfAttention.{BUCKETS}": "bias"},
        ("t5", "mt5", "umt5", "longt5", "switch_transformers", "pop2piano"),
    ),
    Family(
        "LongT5",
        long_t5,
        {f"layer.0.{kind}SelfAttention.{BUCKETS}": "bias" for kind in ("Local", "TransientGlobal")},
        ("longt5",),
    ),
    Family("MPNet", mpnet, {f"encoder.{BUCKETS}": "bias"}, ("mpnet",)),
)


def recognise(tensor_name: str) -> tuple[Family, str, str] | None:
    """The family, the layer's name, and which of its tables this is."""
    for family in FAMILIES:
        for ending, table in family.endings.items():
            start = tensor_name.removesuffix(ending)
            if start != tensor_name and not start[-1:].isalnum():
                return family, start.rstrip("./"), table
    return None


def family_tables(
    tensors: dict[str, Array], config: Config, given: tuple[int, int] | None
) -> list[Tables]:
    """Convert every tensor that `recognise` knows, in the order given."""
    layers: dict[tuple[str, str], tuple[Family, Stored]] = {}
    for name, tensor in tensors.items():
        if match := recognise(name):
            family, layer, table = match
            if tensor.ndim == 3 and family.name != "VITS":  # only VITS has one for each head
                raise ValueError(f"{name} has shape {tensor.shape}, which is not that of a table")
            own = _part_config(config, layer)
            empty = Stored(layer, {}, own, own.get("model_type") in family.model_types, given)
            _, stored = layers.setdefault((family.name, layer), (family, empty))
            stored.tables[table] = tensor
    return [family.convert(stored) for family, stored in layers.values()]


def _part_config(config: Config, name: str) -> Config:
    """A model made of others, such as MusicGen, has a config for each part, under its name."""
    for part in name.split("."):
        if isinstance(inner := config.get(part), dict) and "model_type" in inner:
            config = inner
    return config
