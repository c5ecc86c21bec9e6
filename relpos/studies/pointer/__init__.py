"""Point from each verb to its subject and its object, trained on the UD English Web Treebank."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ...arguments import Array
from ...extras import require
from ...nn.config import Config
from ...nn.training import fit
from ...plot import style
from ...text import read_text
from ..corpora import fetch, sha256, similar_lengths
from ..drawing import band, corpus, panels, provenance
from ..study import REPORTED_SEEDS, Record, Study, measured, rounded
from .model import PAD, UNKNOWN, Pointer

K, BATCH = 8, 32
ROLES, ROLE_NAMES = ("nsubj", "obj"), ("subject", "object")
SPLITS = {"train": "train", "validation": "dev", "test": "test"}
EXAMPLES = [  # (sentence, verb, role)
    ("yesterday she bought a new car .", "bought", "subject"),
    ("yesterday she bought a new car .", "bought", "object"),
    ("the people in the office really do not like the food .", "like", "subject"),
    ("they gave me a very good price .", "gave", "object"),
]


class Sentence(NamedTuple):
    words: list[str]
    links: list[tuple[int, int, int]]  # (role, the verb's position, the dependent's position)


def ewt(split: str) -> Path:
    return fetch(f"ud_english_ewt/en_ewt-ud-{SPLITS[split]}.conllu")


def read_sentences(path: Path) -> list[Sentence]:
    """Read the sentences in which a verb has a subject or an object. Words are lower-cased."""
    conllu, sentences = require("conllu", "studies"), []
    try:
        for tokens in conllu.parse(read_text(path)):
            words = [t for t in tokens if isinstance(t["id"], int)]  # not 3-4 or 8.1
            links = [
                (ROLES.index(role), word["head"] - 1, word["id"] - 1)
                for word in words
                if (role := word["deprel"].split(":")[0]) in ROLES
                and words[word["head"] - 1]["upos"] == "VERB"
            ]
            if links:
                sentences.append(Sentence([word["form"].lower() for word in words], links))
    except (conllu.exceptions.ParseException, KeyError, IndexError, TypeError) as error:
        raise ValueError(f"{path} is not a CoNLL-U treebank: {error!r}") from None
    if not sentences:
        raise ValueError(f"{path} has no verb with a subject or an object")
    return sentences


def run(seed: int, rate: float, epochs: int, encoder: str, table: bool) -> Record:
    rng = np.random.default_rng(seed)
    training, validation, test = (read_sentences(ewt(split)) for split in SPLITS)
    counts = Counter(word for sentence in training for word in sentence.words)
    known = [word for word, count in counts.items() if count > 1]  # the rest teach "unknown"
    vocabulary = {word: UNKNOWN + 1 + i for i, word in enumerate(known)}
    config = Config(positions=encoder, max_distance=K, layers=1, dropout=0.1)
    model = Pointer(len(vocabulary) + 2, len(ROLES), config, table, rng)
    batches = [batch for _ in range(epochs) for batch in _batches(training, vocabulary, rng)]
    fit(model, iter(batches), len(batches), rate, rng)

    held_out = list(_batches(validation, vocabulary))
    losses, sizes = [model.loss(*b)[0] for b in held_out], [len(links) for _, links in held_out]
    return {
        "validation_loss": rounded(np.average(losses, weights=sizes), 4),
        **_test(model, list(_batches(test, vocabulary))),
        "examples": [_example(model, vocabulary, *example) for example in EXAMPLES],
    }


def _batches(
    sentences: list[Sentence], vocabulary: dict[str, int], rng: np.random.Generator | None = None
) -> Iterator[tuple[Array, Array]]:
    for chosen in similar_lengths([len(sentence.words) for sentence in sentences], BATCH, rng):
        batch = [sentences[i] for i in chosen]
        words = np.full((len(batch), max(len(sentence.words) for sentence in batch)), PAD)
        for row, sentence in zip(words, batch, strict=True):
            row[: len(sentence.words)] = [vocabulary.get(word, UNKNOWN) for word in sentence.words]
        yield words, np.array([(i, *link) for i, s in enumerate(batch) for link in s.links])


def _test(model: Pointer, batches: list[tuple[Array, Array]]) -> Record:
    """For each role: how often the pointer is right, and its offsets beside the treebank's."""
    found = []
    for words, links in batches:
        cache, _ = model(words)
        sentence, role, verb, dependent = links.T
        x, at = cache.inputs, (sentence, role, verb)
        position = np.where(words[sentence] != PAD, cache.position_scores[at], -np.inf)
        right = cache.weights[at].argmax(axis=1) == dependent
        overruled = position[np.arange(len(links)), dependent] < position.max(axis=1)
        found.append((role, dependent - verb, right, overruled, x.scale * x.query[at] @ x.a_k.T))
    role, offset, right, overruled, term = map(np.concatenate, zip(*found, strict=True))

    numbers = {}
    for number, name in enumerate(ROLE_NAMES):
        mine = role == number
        shares = np.bincount(np.clip(offset[mine], -K, K) + K, minlength=2 * K + 1) / mine.sum()
        numbers[name] = {
            "links": int(mine.sum()),
            "accuracy": rounded(right[mine].mean(), 4),
            # right, although the position term alone preferred another word
            "right_against_position": rounded((right & overruled)[mine].mean(), 4),
            "treebank_offsets": rounded(shares, 4),
            "position_term": rounded(term[mine].mean(axis=0) - term[mine].mean()),
        }
    return numbers


def _example(model: Pointer, vocabulary: dict[str, int], text: str, verb: str, role: str) -> Record:
    words = text.split()
    cache, _ = model(np.array([[vocabulary.get(word, UNKNOWN) for word in words]]))
    at = (0, ROLE_NAMES.index(role), words.index(verb))
    return {
        "words": words,
        "verb": words.index(verb),
        "role": role,
        "content": rounded(cache.content_scores[at]),
        "position": rounded(cache.position_scores[at]),
        "weights": rounded(cache.weights[at]),
    }


STUDY = Study(
    "pointer",
    "Do verbs learn to look back for subjects and ahead for objects?",
    run,
    {
        "shaw": {"epochs": 4, "encoder": "shaw", "table": True},
        "pointer-only": {"epochs": 4, "encoder": "none", "table": True},
        "none": {"epochs": 4, "encoder": "none", "table": False},
    },
    data_hash=lambda: sha256(*map(ewt, SPLITS)),
    seeds=REPORTED_SEEDS,
    rates=(3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1, 3e-1, 1.0),
    packages=("conllu",),
    download="18 MB",
)


def figure(results: Record) -> Figure:
    runs = {role: measured(results, "shaw", role) for role in ROLE_NAMES}
    terms = {role: [run["position_term"] for run in runs[role]] for role in ROLE_NAMES}
    offsets = np.arange(-K, K + 1)
    peak = {r: style.offset_label(offsets[np.mean(terms[r], axis=0).argmax()]) for r in ROLE_NAMES}
    title = (
        f"With one $a^K$, the subject query learns to prefer offset {peak['subject']},\n"
        f"and the object query {peak['object']}"
    )
    data = corpus(results, "pointer", "UD English-EWT r2.16 (CC BY-SA 4.0)")
    note = f"Trained on the labels of {data}. {provenance(results)}"
    figure, axes = panels(title, 2, 2, 5.2, note, sharex=True, sharey="row")
    for role, treebank, learned in zip(ROLE_NAMES, axes[:2], axes[2:], strict=True):
        treebank.bar(offsets, runs[role][0]["treebank_offsets"], color=style.NEITHER)
        treebank.set_title(f"where {role}s are")
        band(learned, offsets, terms[role], color=style.A_K)
        learned.set(title=f"what the {role} query learned", xlabel=f"{style.OFFSET}, from the verb")
        style.offset_ticks(learned.xaxis, K, K)
    for ax in axes:
        ax.axvline(0, color=style.MASKED, linewidth=0.8, zorder=0)
    axes[0].set_ylabel("share in the treebank")
    axes[2].set_ylabel("mean position term")
    return figure


def sentences(results: Record) -> Figure:
    examples = list(zip(*measured(results, "shaw", "examples"), strict=True))  # each of every seed
    note = f"The verb is bold, and the chosen word is shaded. Bars are means. {provenance(results)}"
    figure, axes = panels("", len(examples), 1, 6.6, note, sharey=True)
    overruled = 0
    for ax, runs in zip(axes, examples, strict=True):
        words, verb, role = (runs[0][name] for name in ("words", "verb", "role"))
        mean = {x: np.mean([run[x] for run in runs], 0) for x in ("content", "position", "weights")}
        chosen, preferred = mean["weights"].argmax(), mean["position"].argmax()
        at = np.arange(len(words))
        overruled += chosen != preferred
        for term, ink, shift in [("content", style.CONTENT, -0.2), ("position", style.A_K, 0.2)]:
            centred = mean[term] - mean[term].mean()  # the softmax ignores a constant
            ax.bar(at + shift, centred, 0.4, color=ink, label=f"{term} term")
        answer = f"The {role} of “{words[verb]}”: position prefers “{words[preferred]}”"
        ax.set_title(f"{answer}, and the model picks “{words[chosen]}”", fontsize="medium")
        ax.set_xticks(at, words)
        ax.get_xticklabels()[verb].set_fontweight("bold")
        ax.axvspan(chosen - 0.5, chosen + 0.5, color="#E4E4E4", zorder=0)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set_ylabel("score")
    axes[0].legend(frameon=False, loc="upper right", ncols=2, borderaxespad=0)
    title = f"Content overrules position in {overruled} of these {len(examples)} examples"
    figure.suptitle(title, fontsize="large", fontweight="bold")
    return figure
