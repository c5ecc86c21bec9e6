import codecs
import gzip
import unicodedata

import pytest

from relpos import text
from relpos.text import read_text, standard_library_english

FRENCH = "L’été dernier, ma sœur a lu “Noël à Orléans”.\nÇa coûte 5 €.\n" * 5
RUSSIAN = "Вчера мы долго гуляли по старому парку.\nБыло тепло.\n" * 5
CHINESE = "今天的天气很好。\n我们一起去公园散步。\n" * 5
JAPANESE = "今日はいい天気ですね。\n公園を散歩しましょう。\n" * 5
KOREAN = "오늘은 날씨가 좋습니다.\n공원에서 산책합시다.\n" * 5
POLISH = "Wczoraj była ładna pogoda, więc poszliśmy nad małą rzekę.\n" * 5


@pytest.fixture
def read(tmp_path):
    def write_and_read(raw, encoding=None):
        (tmp_path / "file.txt").write_bytes(raw)
        return read_text(tmp_path / "file.txt", encoding)

    return write_and_read


@pytest.mark.parametrize("clean", [FRENCH, RUSSIAN, CHINESE], ids=["French", "Russian", "Chinese"])
class TestTwins:
    @pytest.mark.parametrize(
        "encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
    )
    @pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
    def test_with_a_byte_order_mark(self, read, clean, encoding, line_end):
        assert read(("\ufeff" + clean.replace("\n", line_end)).encode(encoding)) == clean

    @pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
    def test_a_wide_encoding_without_one_is_announced(self, read, clean, encoding):
        with pytest.warns(UserWarning, match=encoding.replace("-", "_")):
            assert read(clean.encode(encoding)) == clean

    def test_decomposed_accents(self, read, clean):
        assert read(unicodedata.normalize("NFD", clean).encode()) == clean


def test_valid_utf_8_is_read_as_that_however_unlike_prose(read):
    table = "| k = 8 | −0.027 ± 0.005 † | ≤ −8 |\n|---|---|---|\n" * 40
    assert read(table.encode()) == table


def test_a_relative_of_windows_1252_is_taken_for_it_but_not_in_silence(read):
    with pytest.warns(UserWarning, match="assuming cp1252"):
        read(POLISH.encode("cp1250"))
    assert read(POLISH.encode("cp1250"), "cp1250") == POLISH


@pytest.mark.parametrize(
    ("encoding", "cause"), [("ascii", "position 1"), ("runes", "unknown encoding")]
)
def test_a_wrong_name_for_the_encoding_is_refused(read, encoding, cause):
    with pytest.raises(ValueError, match=f"file.txt as {encoding}: .*{cause}"):
        read(FRENCH.encode(), encoding)


def test_windows_1252_is_announced(read):
    with pytest.warns(UserWarning, match="cp1252"):
        assert read(FRENCH.encode("cp1252")) == FRENCH


@pytest.mark.parametrize(
    ("clean", "encoding"),
    [
        (JAPANESE, "iso-2022-jp"),
        (JAPANESE + "ｶﾀｶﾅ", "iso-2022-jp-ext"),
        (CHINESE, "iso-2022-jp-2"),
        (KOREAN, "iso-2022-kr"),
    ],
    ids=range(4),
)
def test_iso_2022_is_not_taken_for_ascii(read, clean, encoding):
    with pytest.warns(UserWarning, match="iso2022"):
        assert read(clean.encode(encoding)) == clean


@pytest.mark.parametrize("clean", ["\x1b[31mred\x1b(B\x1b[m\n", "C++ and a+b, ~{x~} or +44 20\n"])
def test_ascii_with_colours_or_signs_is_left_alone(read, clean):
    assert read(clean.encode()) == clean


@pytest.mark.parametrize(
    ("clean", "encoding"),
    [
        (RUSSIAN, "cp1251"),
        (CHINESE, "gbk"),
        (JAPANESE, "shift-jis"),
        (JAPANESE, "euc-jp"),
    ],
    ids=range(4),
)
def test_an_encoding_that_cannot_be_told_must_be_named(read, clean, encoding):
    with pytest.raises(ValueError, match=r"cannot tell the encoding.*--encoding"):
        read(clean.encode(encoding))
    assert read(clean.encode(encoding), encoding) == clean


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"", "is empty"),
        (codecs.BOM_UTF8 + b" \r\n", "is empty"),
        (gzip.compress(FRENCH.encode(), mtime=0), "binary"),
        (bytes(range(256)) * 9, "binary"),
        (bytes(100), "binary"),
        (FRENCH.encode() + b"\xe9 ", "damaged"),
        (FRENCH.encode("utf-16")[:-1], "damaged"),
        (b"a" * 5001, "over the limit"),
    ],
    ids=range(8),
)
def test_refusals(read, monkeypatch, raw, message):
    monkeypatch.setattr(text, "MAX_BYTES", 5000)
    with pytest.raises(ValueError, match=message):
        read(raw)


def test_the_built_in_english_has_no_repeats_and_no_code():
    paragraphs = standard_library_english().split("\n")
    assert len(set(paragraphs)) == len(paragraphs) > 500
    assert not any(">>>" in paragraph for paragraph in paragraphs)
