"""Read text as people really save it, and find English that needs no download."""

import re
import unicodedata
from functools import cache
from pathlib import Path


def read_text(path: str | Path, encoding: str | None = None, megabytes: int = 20) -> str:
    """Return a file's text with composed accents, Unix line ends and no byte order mark."""
    import chardet  # only when needed: Python in a browser comes without it

    with open(path, "rb") as file:
        raw = file.read(megabytes * 10**6 + 1)
    if len(raw) > megabytes * 10**6:
        raise ValueError(f"{path} is over the limit of {megabytes} MB; use a part of it")
    if encoding is None:
        encoding = chardet.detect(raw, max_bytes=len(raw) + 1, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise ValueError(f"{path} looks binary; if it is text, name its encoding with --encoding")
    try:
        text = raw.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"cannot read {path} as {encoding}: {error}") from None
    text = text.replace("\ufeff", "").removesuffix("\x1a")  # DOS ends a file with Ctrl-Z
    if "\0" in text:
        raise ValueError(f"{path} is a binary file, not text: it has NUL bytes")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    return unicodedata.normalize("NFC", re.sub("\r+\n|\r", "\n", text))


@cache
def standard_library_english() -> str:
    """The prose of Python's own help topics, which differs between releases.

    Code, tables and headings are left out. So are repeated paragraphs, which would otherwise
    turn up in both the training and the held-out text.
    """
    from pydoc_data.topics import topics  # only when needed, as chardet is

    paragraphs = (" ".join(p.split()) for text in topics.values() for p in text.split("\n\n"))
    return "\n".join(dict.fromkeys(filter(_is_prose, paragraphs)))


def _is_prose(paragraph: str) -> bool:
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    code = re.search(r">>>|::=|\s=\s|^(def|class) \w+[(:]", paragraph)
    return len(paragraph.split()) >= 8 and letters > 0.85 * len(paragraph) and not code
