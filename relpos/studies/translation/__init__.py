"""The paper's three tables, on Multi30k English to German."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...arguments import Array
from ...extras import require
from ...nn import readout
from ...nn.config import Config
from ...nn.layers import cross_entropy
from ...nn.multihead import Trace
from ...nn.training import fit
from ...plot.tables import row_lines
from ..corpora import sha256, similar_lengths
from ..drawing import against, corpus, panels
from ..study import REPORTED_SEEDS, Record, Study, rounded
from ..verdicts import compare
from .parallel_text import SPLITS, learn_subwords, multi30k, read_pairs
from .translator import PAD, Translator, beam_search, padded

Pairs = list[tuple[str, str]]
BEAM = 4


def run(seed: int, rate: float, epochs: int, batch: int, subwords: int, **config: Any) -> Record:
    rng, pairs = np.random.default_rng(seed), read_pairs(*multi30k("train"))
    pieces = learn_subwords([sentence for pair in pairs for sentence in pair], subwords)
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
        "validation_bleu": _bleu(model, pieces, validation, BEAM),
        "bleu": _bleu(model, pieces, test, BEAM),
        "greedy_bleu": _bleu(model, pieces, test, beam=1),
    }
    if seed == REPORTED_SEEDS[0] and config == _SHAW:
        numbers["picture"] = _picture(model, pieces, validation)
    return numbers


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


def _bleu(model: Translator, pieces: Any, pairs: Pairs, beam: int) -> float:
    sources = [pieces.encode(source) for source, _ in pairs]
    outputs: list[str] = []
    references = []
    for batch in similar_lengths([len(source) for source in sources], 64):
        found = beam_search(model, padded([sources[i] for i in batch]), beam)
        outputs += map(pieces.decode, found)
        references += [pairs[i][1] for i in batch]
    bleu = require("sacrebleu", "studies").BLEU(tokenize="none", force=True)  # it comes tokenised
    return round(float(bleu.corpus_score(outputs, [references]).score), 2)


def _picture(model: Translator, pieces: Any, validation: Pairs) -> Record:
    """What the first layer's a^K adds to a score, on each side."""
    first = {"encoder": 0, "decoder": len(model.encoder.blocks)}  # its place in a trace
    terms: dict[str, list[Array]] = {side: [] for side in first}
    for batch in _batches(validation[:200], pieces, 1):  # one at a time, as padding would count
        trace: Trace = []
        model.logits(*batch, trace=trace)
        for side, at in first.items():
            terms[side].append(readout.position_term(trace[at].cache()))
    return {side: {"position_term": rounded(np.mean(terms[side], axis=0))} for side in first}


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
    data_hash=lambda: sha256(*(path for split in SPLITS for path in multi30k(split))),
    seeds=REPORTED_SEEDS,
    rates=(1e-3, 2e-3, 4e-3, 8e-3, 1.6e-2, 3.2e-2),
    packages=("sentencepiece", "sacrebleu"),
    download="4 MB",
)


def figure(results: Record) -> Figure:
    others = {s: compare(results, s, "shaw", "bleu") for s in results["settings"] if s != "shaw"}
    blind, title = others.pop("k=0"), STUDY.question
    if blind.verdict == "worse" and {d.verdict for d in others.values()} == {"inconclusive"}:
        title = (
            f"Without positions, translation loses {-blind.mean:.1f} BLEU.\n"
            "These seeds leave every other difference undecided"
        )
    unit = f"BLEU on {corpus(results, 'translation', 'Multi30k')}"
    return against(results, "shaw", "bleu", title=title, unit=unit, digits=1)


def tables(results: Record) -> Figure:
    picture = max(results["runs"], key=lambda run: "picture" in run)["picture"]  # one has it
    encoder, decoder = (np.array(picture[side]["position_term"]) for side in ("encoder", "decoder"))
    k = encoder.shape[1] // 2
    decoder[:, k + 1 :] = np.nan  # the causal mask keeps it from ever using these rows
    furthest = abs(np.nanargmax([*encoder, *decoder], axis=1) - k).max()
    title = f"Each of these heads favours a token at a distance of {furthest} or less"
    figure, (left, right) = panels(title, 1, 2, 3.8, "The first layer of each.", sharey=True)
    row_lines(left, encoder, k, k).set(title="encoder", ylabel="mean position term")
    row_lines(right, decoder, k, k).set(title="decoder", xlim=left.get_xlim())
    right.axvspan(0.5, k + 1, color="#E4E4E4", linewidth=0)
    right.text(k / 2 + 0.5, 1, "hidden by the\ncausal mask", ha="center")
    right.legend(frameon=False, loc="upper left")
    return figure
