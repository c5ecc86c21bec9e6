"""Sentence pairs for translation, and the subwords that they are cut into."""

import io
from pathlib import Path
from typing import Any

from ...extras import require
from ...text import read_text
from ..corpora import fetch

SPLITS = {"train": "train", "validation": "val", "test": "test_2016_flickr"}


def multi30k(split: str) -> tuple[Path, Path]:
    """The English and German files of one split (Elliott, Frank, Sima'an and Specia, 2016)."""
    stem = f"multi30k/{SPLITS[split]}.lc.norm.tok"
    return fetch(f"{stem}.en"), fetch(f"{stem}.de")


def read_pairs(source: Path, target: Path) -> list[tuple[str, str]]:
    """Read two files in which line n of one translates line n of the other."""
    sources, targets = _lines(source), _lines(target)
    if len(sources) != len(targets):
        raise ValueError(
            f"{source} has {len(sources)} lines but {target} has {len(targets)}; "
            "they must pair up line by line"
        )
    return list(zip(sources, targets, strict=True))


def learn_subwords(sentences: list[str], size: int) -> Any:
    """Learn byte-pair subwords. Tokens 0 to 3 are padding, start, end and unknown."""
    sentencepiece, model = require("sentencepiece", "studies"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        pad_id=0,
        bos_id=1,
        eos_id=2,
        unk_id=3,
        num_threads=1,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def _lines(path: Path) -> list[str]:
    lines = [" ".join(line.split()) for line in read_text(path).rstrip().split("\n")]
    if "" in lines:
        raise ValueError(f"line {lines.index('') + 1} of {path} is empty; each needs a sentence")
    return lines
