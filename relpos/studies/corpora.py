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
REGISTRY = Path(__file__).with_suffix(".txt")  # each file's name and hash, as pooch lists them
SHA256 = dict(line.split() for line in REGISTRY.read_text(encoding="utf-8").splitlines())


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
