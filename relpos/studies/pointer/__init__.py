"""Point from each verb to its subject and its object, trained on the treebank's labels."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...arguments import Array
from ...nn.config import Config
from ...nn.training import fit
from ..corpora import sha256, similar_lengths
from ..study import REPORTED_SEEDS, Record, Study, rounded
from .model import PAD, UNKNOWN, Pointer
from .treebank import ROLES, SPLITS, Sentence, ewt, read_sentences

K, BATCH = 8, 32
ROLE_NAMES = ("subject", "object")
EXAMPLES = [  # (sentence, verb, role)
    ("yesterday she bought a new car .", "bought", "subject"),
    ("yesterday she bought a new car .", "bought", "object"),
    ("the people in the office really do not like the food .", "like", "subject"),
    ("they gave me a very good price .", "gave", "object"),
]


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
    found: dict[str, list[Array]] = {
        "role": [],
        "offset": [],
        "right": [],
        "overruled": [],
        "term": [],
    }
    for words, links in batches:
        cache, _ = model(words)
        sentence, role, verb, dependent = links.T
        x, at = cache.inputs, (sentence, role, verb)
        position = np.where(words[sentence] != PAD, cache.position_scores[at], -np.inf)
        found["role"].append(role)
        found["offset"].append(dependent - verb)
        found["right"].append(cache.weights[at].argmax(axis=1) == dependent)
        found["overruled"].append(position[np.arange(len(links)), dependent] < position.max(axis=1))
        found["term"].append(x.scale * x.query[at] @ x.a_k.T)
    role, offset, right, overruled, term = map(np.concatenate, found.values())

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
    tiny={"epochs": 1},
    data_hash=lambda: sha256(*map(ewt, SPLITS)),
    seeds=REPORTED_SEEDS,
    rates=(3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1, 3e-1, 1.0),
    packages=("conllu",),
    download="18 MB",
)
