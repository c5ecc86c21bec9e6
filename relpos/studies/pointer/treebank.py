"""Verbs with their subjects and objects, from the UD English Web Treebank."""

from pathlib import Path
from typing import NamedTuple

from ...extras import require
from ...text import read_text
from ..corpora import fetch

ROLES = ("nsubj", "obj")
SPLITS = {"train": "train", "validation": "dev", "test": "test"}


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
