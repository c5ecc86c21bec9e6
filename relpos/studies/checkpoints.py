"""What do the tables of public models look like? Only derived numbers are kept, no weights."""

import hashlib

import numpy as np

from ..arguments import Array
from ..checkpoints.record import Tables
from ..checkpoints.tables import read_tables
from ..vectorised import softmax
from .study import Record, Study, rounded

PIPER = "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
NEAR = 12  # offsets over which a bias is turned into weights


def run(seed: int, source: str, most_layers: int) -> Record:
    layers = read_tables(source)
    chosen = np.unique(np.linspace(0, len(layers) - 1, most_layers).round().astype(int))
    tables = b"".join(table.tobytes() for layer in layers for table in layer.matrices().values())
    return {
        "tables_sha256": hashlib.sha256(tables).hexdigest(),
        "layers": [{"number": int(i), **_describe(layers[i])} for i in chosen],
    }


def cosines(table: Array) -> Array:
    """Between each two rows; 0 for a row of zeros."""
    norms = np.linalg.norm(table, axis=1, keepdims=True)
    directions: Array = table / np.where(norms == 0, 1, norms)
    return directions @ directions.T


def _describe(layer: Tables) -> Record:
    record: Record = {
        "name": layer.name,
        "max_distance": layer.max_distance,
        "beyond": layer.beyond,
    }
    if layer.bias is not None:  # the weights that the bias would give with no content term
        left = layer.max_distance[0]
        near = layer.bias[:, left - NEAR : left + NEAR + 1]
        return record | {"near_weights": rounded(softmax(near))}
    for name, table in layer.matrices().items():
        record[name] = {
            "similarity": rounded(cosines(table), 2),
            "norms": rounded(np.linalg.norm(table, axis=1)),
        }
    return record


STUDY = Study(
    "checkpoints",
    "What do the tables of public models look like?",
    run,
    {
        "piper": {"source": PIPER, "most_layers": 6},
        "t5": {"source": "google-t5/t5-small", "most_layers": 2},
        "w2v-bert": {"source": "facebook/w2v-bert-2.0", "most_layers": 4},
    },
    tiny={"most_layers": 1},
    seeds=(0,),
    download="2.6 GB",
)
