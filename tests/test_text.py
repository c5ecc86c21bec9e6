import codecs
import gzip
import subprocess
import sys
import unicodedata

import pytest

from relpos.text import read_text, standard_library_english

FRENCH = "L’été dernier, ma sœur a lu “Noël à Orléans”.\nÇa coûte 5 €.\n" * 5
RUSSIAN = "Вчера мы долго гуляли по старому парку.\nБыло тепло.\n" * 5
CHINESE = "今天的天气很好。\n我们一起去公园散步。\n" * 5
JAPANESE = "今日はいい天気ですね。\n公園を散歩しましょう。\n" * 5
KOREAN = "오늘은 날씨가 좋습니다.\n공원에서 산책합시다.\n" * 5
POLISH = "Wczoraj była ładna pogoda, więc poszliśmy nad małą rzekę.\n" * 5
CZECH = "Včera jsme šli do města a viděli řeku, která teče přes náměstí.\n" * 5
TURKISH = "Dün hava çok güzeldi, bu yüzden ırmağın kıyısında yürüyüşe çıktık.\n" * 5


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
    def test_a_wide_encoding_without_one(self, read, clean, encoding):
        assert read(clean.encode(encoding)) == clean

    def test_decomposed_accents(self, read, clean):
        assert read(unicodedata.normalize("NFD", clean).encode()) == clean


def test_valid_utf_8_is_read_as_that_however_unlike_prose(read):
    table = "| k = 8 | −0.027 ± 0.005 † | ≤ −8 |\n|---|---|---|\n" * 40
    assert read(table.encode()) == table


@pytest.mark.parametrize(
    ("encoding", "cause"), [("ascii", "position 1"), ("runes", "unknown encoding")]
)
def test_a_wrong_name_for_the_encoding_is_refused(read, encoding, cause):
    with pytest.raises(ValueError, match=f"file.txt as {encoding}: .*{cause}"):
        read(FRENCH.encode(), encoding)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("clean", "encoding"),
    [
        *((FRENCH, name) for name in ("cp1252", "mac-roman")),
        *((POLISH, name) for name in ("cp1250", "iso8859-2", "mac-latin2")),
        (CZECH, "cp1250"),
        (TURKISH, "cp1254"),
        *((RUSSIAN, name) for name in ("cp1251", "koi8-r")),
        (CHINESE, "gbk"),
        *((JAPANESE, name) for name in ("shift-jis", "euc-jp", "iso-2022-jp")),
        *((KOREAN, name) for name in ("cp949", "iso-2022-kr")),
        ("C++ and a+b, ~{x~} or +44 20\n", "ascii"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_each_language_in_its_usual_encodings(read, clean, encoding):
    assert read(clean.encode(encoding)) == clean


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_end_of_a_long_file_counts_too(read, encoding):
    clean = "Plain words. " * 30_000 + FRENCH
    assert read(clean.encode(encoding)) == clean


def test_a_named_encoding_is_obeyed(read):
    assert read("é".encode(), "cp1252") == "Ã©"


def test_the_models_import_without_what_reads_text():
    script = "import sys, relpos.nn; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"chardet", "pydoc_data"} & set(loaded)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"", "is empty"),
        (codecs.BOM_UTF8 + b" \r\n", "is empty"),
        (gzip.compress(FRENCH.encode(), mtime=0), "binary"),
        (bytes(range(256)) * 9, "binary"),
        (bytes(100), "binary"),
        (FRENCH.encode() + b"\xc3", "unexpected end"),
        (FRENCH.encode("utf-16")[:-1], "truncated"),
        (b"a" * 20_000_001, "over the limit"),
    ],
    ids=range(8),
)
def test_refusals(read, raw, message):
    with pytest.raises(ValueError, match=message):
        read(raw)


def test_the_built_in_english_has_no_repeats_and_no_code():
    paragraphs = standard_library_english().split("\n")
    assert len(set(paragraphs)) == len(paragraphs) > 500
    assert not any(">>>" in paragraph for paragraph in paragraphs)
