"""Fetch the public corpora, check them by hash, and keep them in the user's cache."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..arguments import Array
from ..extras import require

ADDRESSES = {
    "multi30k": "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/",
    "ud_english_ewt": "https://raw.githubusercontent.com/UniversalDependencies/"
    "UD_English-EWT/r2.16/",
}
SHA256 = {
    "multi30k/test_2016_flickr.lc.norm.tok.de": (
        "c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4"
    ),
    "multi30k/test_2016_flickr.lc.norm.tok.en": (
        "5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2"
    ),
    "multi30k/train.lc.norm.tok.de": (
        "cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505"
    ),
    "multi30k/train.lc.norm.tok.en": (
        "08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119"
    ),
    "multi30k/val.lc.norm.tok.de": (
        "97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00"
    ),
    "multi30k/val.lc.norm.tok.en": (
        "46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec"
    ),
    "ud_english_ewt/en_ewt-ud-dev.conllu": (
        "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6"
    ),
    "ud_english_ewt/en_ewt-ud-test.conllu": (
        "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd"
    ),
    "ud_english_ewt/en_ewt-ud-train.conllu": (
        "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b"
    ),
}


def fetch(name: str) -> Path:
    """Return the path of a file such as ``"multi30k/val.lc.norm.tok.en"``.

    If ``RELPOS_DATA`` names a folder, the file is taken from there as it is.
    """
    if folder := os.environ.get("RELPOS_DATA"):
        if not (path := Path(folder).expanduser() / name).is_file():
            raise FileNotFoundError(f"RELPOS_DATA is set to {folder}, which has no {name}")
        return path

    pooch = require("pooch", "studies")
    corpus, file = name.split("/")
    address, cache = ADDRESSES[corpus] + file, pooch.os_cache("relpos") / corpus
    try:
        return Path(
            pooch.retrieve(address, SHA256[name], file, cache, progressbar=sys.stderr.isatty())
        )
    except (OSError, ValueError) as error:  # a wrong hash is a ValueError
        cause = re.sub(r"[^\s/]+:\S*@", "", str(error))  # without a proxy's password
        raise OSError(
            f"could not download {address} ({cause}); "
            "try again, or point RELPOS_DATA at a local copy"
        ) from None


def sha256(*paths: Path) -> str:
    """One hash for the contents of these files, to record with a result."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def similar_lengths(lengths: Sequence[int], size: int, rng: Generator | None = None) -> list[Array]:
    """Split examples into batches that need little padding; with `rng`, differently each time."""
    order = np.arange(len(lengths)) if rng is None else rng.permutation(len(lengths))
    order = order[np.argsort(np.asarray(lengths)[order], kind="stable")]
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]
