"""Read text as people really save it, and find English that needs no download."""

import re
import unicodedata
import warnings
from pathlib import Path
from pydoc_data.topics import topics

from charset_normalizer import from_bytes

MAX_BYTES = 20_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
ENCODINGS += ["cp1252", *(f"iso2022_{kind}" for kind in ("jp", "jp_2", "jp_2004", "jp_ext", "kr"))]
NOT_UTF_8 = re.compile(r"[\udc80-\udcff\0]|\x1b\$")  # an invalid byte, NUL, or ISO 2022's escape


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """Return a file's text with composed accents, Unix line ends and no byte order mark."""
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise OSError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB; use a part of it")
    # Valid UTF-8 is not guessed at: the library can find a page of tables likelier in cp1252.
    if encoding is None and NOT_UTF_8.search(raw.decode(errors="surrogateescape")):
        if (guess := from_bytes(raw, cp_isolation=ENCODINGS).best()) is None:
            raise ValueError(
                f"cannot tell the encoding of {path}: it may be binary or damaged. "
                "If it is text, save it as UTF-8, or name its encoding with --encoding"
            )
        encoding = guess.encoding
        if encoding != "utf_8" and not guess.bom:
            warnings.warn(f"{path} is not UTF-8; assuming {encoding}", stacklevel=2)
    try:
        text = raw.decode(encoding or "utf-8").replace("\ufeff", "").removesuffix("\x1a")  # Ctrl-Z
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"cannot read {path} as {encoding}: {error}") from None
    if "\0" in text:
        raise ValueError(f"{path} is a binary file, not text: it has NUL bytes")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    return unicodedata.normalize("NFC", re.sub("\r+\n|\r", "\n", text))


def standard_library_english() -> str:
    """The prose of Python's own help topics, which differs between releases.

    Code, tables and headings are left out. So are repeated paragraphs, which would otherwise
    turn up in both the training and the held-out text.
    """
    paragraphs = (" ".join(p.split()) for text in topics.values() for p in text.split("\n\n"))
    return "\n".join(dict.fromkeys(filter(_is_prose, paragraphs)))


def _is_prose(paragraph: str) -> bool:
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    code = re.search(r">>>|::=|\s=\s|^(def|class) \w+[(:]", paragraph)
    return len(paragraph.split()) >= 8 and letters > 0.85 * len(paragraph) and not code
