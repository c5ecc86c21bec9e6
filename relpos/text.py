"""Read text as people really save it, and find English that needs no download."""

import codecs
import re
import unicodedata
import warnings
from pathlib import Path

MAX_BYTES = 20_000_000
BYTE_ORDER_MARKS = {  # UTF-32's little-endian mark begins with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
# These spell other scripts in ASCII bytes, after an escape sequence, so they pass for UTF-8.
ISO_2022 = ("iso-2022-jp", "iso-2022-jp-ext", "iso-2022-jp-2004", "iso-2022-kr")
ISO_2022_ESCAPE = re.compile(rb"\x1b(\$[@AB()]|\(I)")


class AssumedEncoding(UserWarning):
    """A file did not say how it is encoded, and was not UTF-8."""


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """Return a file's text with composed accents, Unix line ends and no byte order mark."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise OSError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB; use a part of it")

    marked = next((name for mark, name in BYTE_ORDER_MARKS.items() if raw.startswith(mark)), None)
    stated = encoding or marked
    encoding = stated or _guess(raw, path)
    try:
        text = raw.decode(encoding)
    except LookupError:
        raise ValueError(f"there is no text encoding called {encoding!r}") from None
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not valid {encoding}: {error.reason} at byte {error.start}"
        ) from None
    text = text.replace("\ufeff", "").removesuffix("\x1a")  # DOS ended a file with Ctrl-Z
    if _binary(text):
        raise ValueError(f"{path} is a binary file, not text: it has NUL or control bytes")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    if not stated and encoding != "utf-8":
        warnings.warn(f"{path} is not UTF-8; assuming {encoding}", AssumedEncoding, stacklevel=2)
    return unicodedata.normalize("NFC", re.sub("\r+\n|\r", "\n", text))


def standard_library_english() -> str:
    """The prose of Python's own help topics, which differs between releases.

    Code, tables and headings are left out. So are repeated paragraphs, which would otherwise
    turn up in both the training and the held-out text.
    """
    from pydoc_data.topics import topics

    paragraphs = (" ".join(p.split()) for text in topics.values() for p in text.split("\n\n"))
    return "\n".join(dict.fromkeys(filter(_is_prose, paragraphs)))


def _is_prose(paragraph: str) -> bool:
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    code = re.search(r">>>|::=|\s=\s|^(def|class) \w+[(:]", paragraph)
    return len(paragraph.split()) >= 8 and letters > 0.85 * len(paragraph) and not code


def _binary(text: str) -> bool:
    return "\0" in text or len(CONTROL.findall(text)) > len(text) / 100


def _guess(raw: bytes, path: Path) -> str:
    """Name the encoding of a file that has no byte order mark, or say why that cannot be done."""
    if raw.isascii():
        if ISO_2022_ESCAPE.search(raw):
            for encoding in ISO_2022:
                if not re.search("[\ufffd\x0e]", raw.decode(encoding, errors="replace")):
                    return encoding
            raise _unknown_encoding(path)
        if _mostly_escaped(raw, "hz") or _mostly_escaped(raw, "utf-7"):
            raise _unknown_encoding(path)

    if _binary(raw.decode("latin-1").removesuffix("\x1a")):
        # Wide encodings are full of small bytes. The right one makes spaces and line ends of them.
        for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
            text = raw.decode(encoding, errors="replace")
            gaps = len(re.findall("[ \r\n]", text))
            if gaps > len(text) / 500 and "\ufffd" not in text and not _binary(text):
                return encoding
        raise ValueError(f"{path} is a binary file, not text: it has NUL or control bytes")

    as_utf8 = raw.decode("utf-8", errors="surrogateescape")
    broken = len(re.findall("[\udc80-\udcff]", as_utf8))
    if len(re.findall("[^\x00-\x7f]", as_utf8)) >= 2 * broken:
        return "utf-8"  # if a few bytes are broken, decoding will say where

    # In Western text, accented letters stand among plain ones; other scripts come out as runs.
    # Central European text is given away by the symbols that its letters turn into.
    text = raw.decode("windows-1252", errors="replace")
    in_runs = sum(map(len, re.findall("[^\x00-\x7f]{3,}", text)))
    misplaced = len(re.findall("[a-z][¹³¾¼¶±£¥‡‰ƒ†][a-z]", text))
    if "\ufffd" in text or in_runs > 0.3 * broken or misplaced > 0.03 * broken:
        raise _unknown_encoding(path)
    return "windows-1252"


def _mostly_escaped(raw: bytes, encoding: str) -> bool:
    """Whether these ASCII bytes are valid in an encoding in which they spell another script."""
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        return False
    return len(text.encode("ascii", errors="ignore")) < 0.7 * len(text)


def _unknown_encoding(path: Path) -> ValueError:
    return ValueError(
        f"cannot tell the encoding of {path}: it is not UTF-8, UTF-16 or Windows-1252; "
        "save it as UTF-8, or name its encoding with --encoding"
    )
