"""The paper's three tables, on Multi30k English to German."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...arguments import Array
from ...extras import require
from ...nn import readout
from ...nn.config import Config
from ...nn.layers import cross_entropy
from ...nn.multihead import Trace
from ...nn.training import fit
from ..corpora import sha256, similar_lengths
from ..study import REPORTED_SEEDS, Record, Study, rounded
from .parallel_text import SPLITS, learn_subwords, multi30k, read_pairs
from .search import beam_search, greedy
from .translator import PAD, Translator, padded

SENTENCE = "a woman in a red coat is feeding two ducks by the river ."
Pairs = list[tuple[str, str]]


def run(seed: int, rate: float, epochs: int, batch: int, subwords: int, **config: Any) -> Record:
    rng, pairs = np.random.default_rng(seed), read_pairs(*multi30k("train"))
    pieces = _subwords(multi30k("train"), subwords)
    model = Translator(len(pieces), Config(**config), rng)
    batches = [b for _ in range(epochs) for b in _batches(pairs, pieces, batch, rng)]
    fit(model, iter(batches), len(batches), rate, rng)

    validation, test = (read_pairs(*multi30k(split)) for split in ("validation", "test"))
    losses, tokens = [], []
    for source, target in _batches(validation, pieces, batch):
        losses.append(cross_entropy(model.logits(source, target)[0], target[target != PAD])[0])
        tokens.append(np.sum(target != PAD))
    numbers = {
        "validation_loss": rounded(np.average(losses, weights=tokens), 4),  # without smoothing
        "validation_bleu": _bleu(model, pieces, validation, beam_search),
        "bleu": _bleu(model, pieces, test, beam_search),
        "greedy_bleu": _bleu(model, pieces, test, greedy),
    }
    if seed == REPORTED_SEEDS[0] and config == _SHAW:
        numbers["picture"] = _picture(model, pieces, validation)
    return numbers


@cache
def _subwords(files: tuple[Path, Path], size: int) -> Any:
    return learn_subwords([sentence for pair in read_pairs(*files) for sentence in pair], size)


def _batches(
    pairs: Pairs, pieces: Any, size: int, rng: np.random.Generator | None = None
) -> list[tuple[Array, Array]]:
    sources, targets = (
        pieces.encode(list(side), num_threads=1) for side in zip(*pairs, strict=True)
    )
    lengths = [max(len(s), len(t)) for s, t in zip(sources, targets, strict=True)]
    return [
        (padded([sources[i] for i in batch]), padded([targets[i] for i in batch]))
        for batch in similar_lengths(lengths, size, rng)
    ]


def _bleu(model: Translator, pieces: Any, pairs: Pairs, search: Any) -> float:
    sources = [pieces.encode(source) for source, _ in pairs]
    outputs: list[str] = []
    references = []
    for batch in similar_lengths([len(source) for source in sources], 64):
        outputs += map(pieces.decode, search(model, padded([sources[i] for i in batch])))
        references += [pairs[i][1] for i in batch]
    bleu = require("sacrebleu", "studies").BLEU(tokenize="none", force=True)  # it comes tokenised
    return round(float(bleu.corpus_score(outputs, [references]).score), 2)


def _picture(model: Translator, pieces: Any, validation: Pairs) -> Record:
    """The first layer's tables on each side, what they do, and the attention on `SENTENCE`."""

    def caches(source: Array, target: Array) -> dict[str, Any]:
        trace: Trace = []
        model.logits(source, target, trace=trace)
        layers = len(model.encoder.blocks)  # each decoder layer then has self- and cross-attention
        calls = {"encoder": trace[0], "decoder": trace[layers], "cross": trace[-1]}
        return {name: call.cache() for name, call in calls.items()}

    # Padding would count in the means, so they are taken over sentences run one at a time.
    samples = [caches(*batch) for batch in _batches(validation[:200], pieces, 1)]
    source = pieces.encode(SENTENCE)
    (target,) = beam_search(model, padded([source]))
    example = caches(padded([source]), padded([target]))
    picture = {
        "source": pieces.id_to_piece(source),
        "target": pieces.id_to_piece(target),
        "weights": {name: rounded(cache.weights[0]) for name, cache in example.items()},
    }
    for side in ("encoder", "decoder"):
        picture[side] = {
            "a_k": rounded(example[side].inputs.a_k),
            "a_v": rounded(example[side].inputs.a_v),
            "position_term": rounded(np.mean([readout.position_term(s[side]) for s in samples], 0)),
            "row_weights": rounded(np.mean([readout.row_weights(s[side]) for s in samples], 0)),
        }
    return picture


_SHAW = {
    "positions": "shaw",
    "max_distance": 16,
    "layers": 2,
    "width": 128,
    "heads": 4,
    "feed_forward": 256,
}
_CHANGES: dict[str, Record] = {
    **{
        p: {"positions": p}
        for p in ("shaw", "sinusoidal", "shaw+sinusoidal", "rope", "key-only", "value-only")
    },
    **{f"k={k}": {"max_distance": k} for k in (0, 1, 2, 4)},
}
STUDY = Study(
    "translation",
    "Do the paper's three tables hold on a small translation task?",
    run,
    {
        name: {"epochs": 4, "batch": 64, "subwords": 4000} | _SHAW | change
        for name, change in _CHANGES.items()
    },
    tiny={"epochs": 1, "subwords": 60},
    data_hash=lambda: sha256(*(path for split in SPLITS for path in multi30k(split))),
    seeds=REPORTED_SEEDS,
    rates=(1e-3, 2e-3, 4e-3, 8e-3, 1.6e-2, 3.2e-2),
    packages=("sentencepiece", "sacrebleu"),
    download="4 MB",
)
