import os

import numpy as np
import pytest

from relpos.studies import corpora as download
from relpos.studies.pointer import Sentence, ewt, read_sentences
from relpos.studies.translation.parallel_text import learn_subwords, read_pairs
from relpos.studies.translation.translator import END, PAD, START

TREEBANK = """\
# text = Cats don't chase it
1 Cats _ NOUN _ _ 4 nsubj:pass _ _
2-3 don't _ _ _ _ _ _ _ _
2 do _ AUX _ _ 4 aux _ _
3 n't _ PART _ _ 4 advmod _ _
4 chase _ VERB _ _ 0 root _ _
4.1 chase _ VERB _ _ _ _ _ _
5 it _ PRON _ _ 4 obj _ _

1 It _ PRON _ _ 2 nsubj _ _
2 red _ ADJ _ _ 0 root _ _
""".replace(" ", "\t")
real_data = pytest.mark.skipif(not os.environ.get("RELPOS_DATA"), reason="RELPOS_DATA is not set")


def pairs(tmp_path, english, german):
    (tmp_path / "en").write_bytes(english.encode())
    (tmp_path / "de").write_bytes(german.encode())
    return read_pairs(tmp_path / "en", tmp_path / "de")


def test_only_line_ends_end_a_sentence(tmp_path):
    assert pairs(tmp_path, "\ufeffa\u2028b\r\nc\r\n\r\n", "d\ne") == [("a b", "d"), ("c", "e")]


@pytest.mark.parametrize(
    ("german", "message"),
    [("d\ne\n", "3 lines but .* has 2"), ("d\n \ne\n", "line 2 of .*de is empty")],
)
def test_files_that_do_not_pair_up_are_refused(tmp_path, german, message):
    with pytest.raises(ValueError, match=message):
        pairs(tmp_path, "a\nb\nc\n", german)


def test_subwords_round_trip_and_use_the_translators_tokens():
    pieces = learn_subwords(["ein großer hund läuft ."] * 5, 40)
    assert pieces.decode(pieces.encode("großer hund .")) == "großer hund ."
    assert (pieces.pad_id(), pieces.bos_id(), pieces.eos_id()) == (PAD, START, END)


def test_the_treebank_skips_ranges_empty_nodes_and_other_heads(tmp_path):
    (tmp_path / "t").write_text(TREEBANK)
    assert read_sentences(tmp_path / "t") == [
        Sentence(["cats", "do", "n't", "chase", "it"], [(0, 3, 0), (1, 3, 4)])
    ]
    (tmp_path / "t").write_text("some other text")
    with pytest.raises(ValueError, match="not a CoNLL-U"):
        read_sentences(tmp_path / "t")


@real_data
def test_the_hashes_are_those_of_the_real_files():
    assert {
        name: download.sha256(download.fetch(name)) for name in download.SHA256
    } == download.SHA256


@real_data
def test_the_previous_word_is_the_subject_43_percent_of_the_time():
    links = [link for sentence in read_sentences(ewt("test")) for link in sentence.links]
    share = np.mean([dependent == verb - 1 for role, verb, dependent in links if role == 0])
    assert share == pytest.approx(0.43, abs=0.001)
