import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos.commands import inspect
from relpos.commands.inspect import position_effects
from relpos.nn.characters import CharacterModel
from relpos.nn.config import Config
from relpos.nn.schemes import SCHEMES

WITH_TABLES = {"shaw", "key-only", "value-only", "shaw+sinusoidal", "t5"}


def untrained(**config):
    return CharacterModel(" $acehlt", Config(**config), np.random.default_rng(0))


@pytest.fixture
def saved(tmp_path):
    def save(**config):
        relpos.nn.save(untrained(**config), tmp_path / "model.npz")
        return tmp_path / "model.npz"

    return save


@pytest.fixture
def unpainted(monkeypatch):
    """Figures are built but not painted, which is most of a run's time."""
    figures = []

    def keep(figure, path):
        if path.suffix == ".html":
            figure.save(path)
        else:
            figures.append(figure)
            path.write_text("picture")

    monkeypatch.setattr(inspect, "save_figure", keep)
    return figures


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_our_own_model_on_a_text(relpos_command, tmp_path, saved):
    status, out, error = relpos_command(
        "inspect", saved(), "--out", tmp_path / "b", "--text", "le $ch_t$"
    )
    assert (status, error) == (0, "")
    assert "2 layers: relpos, a_k (17, 16) and a_v (17, 16), offsets -8 to +8, clipped" in out
    files = contents(tmp_path / "b")
    assert files.keys() == set(inspect.FILES)
    model = relpos.nn.load(tmp_path / "model.npz")
    caption = SCHEMES["shaw"].summary
    page = relpos.plot.explore(model.attention("le $ch_t$"), list("le $ch_t$"), caption=caption)
    assert files.pop("explore.html").decode() == page.html
    assert {data[1:4] for data in files.values()} == {b"PNG"}


@pytest.mark.parametrize(
    "config",
    [
        *({"positions": name} for name in SCHEMES if name != "shaw"),
        {"positions": "shaw", "max_distance": 0},
        {"positions": "shaw", "per_head": True, "zero_beyond": True},
    ],
    ids=str,
)
def test_every_scheme(relpos_command, unpainted, tmp_path, saved, config):
    folder = saved(layers=1, heads=2, **config).parent
    status, out, error = relpos_command("inspect", folder, "--out", tmp_path / "b", "--text", "le")
    assert (status, error) == (0, "")
    assert SCHEMES[config["positions"]].summary in out
    files = contents(tmp_path / "b").keys()
    assert files >= {"positions.png", "attention.png", "explore.html"}
    page = (tmp_path / "b" / "explore.html").read_text("utf-8")
    assert SCHEMES[config["positions"]].summary in page
    assert ("tables.png" in files) == (config["positions"] in WITH_TABLES)


def test_a_scheme_without_tables_needs_no_text(relpos_command, unpainted, tmp_path, saved):
    status, out, _ = relpos_command("inspect", saved(positions="alibi"), "--out", tmp_path / "b")
    assert (status, "cannot tell left from right" in out) == (0, True)
    assert contents(tmp_path / "b").keys() == {"positions.png"}


def test_the_effect_of_positions_is_drawn_by_j_minus_i():
    model = untrained(positions="t5", layers=1)
    model.encoder.blocks[0].attention.positions.table.value[:, 17] = 5  # the bucket of +1
    (layer,) = position_effects(model)
    assert_allclose(layer["score_by_offset"][0], 5 * (np.arange(-31, 32) == 1), atol=1e-5)
    assert (layer["mean_weights"][0, :-1].argmax(axis=1) == np.arange(1, 32)).all()


def test_a_text_too_long_for_the_page_is_still_drawn(relpos_command, unpainted, tmp_path, saved):
    model = saved(positions="none", layers=1, heads=1)
    status, _, error = relpos_command(
        "inspect", model, "--out", tmp_path / "b", "--text", "é" * 300
    )
    assert status == 0
    assert "explore.html is not written" in error
    assert "did not learn 'é'" in error
    assert contents(tmp_path / "b").keys() == {"positions.png", "attention.png"}


def test_tables_of_any_name(relpos_command, unpainted, tmp_path):
    np.savez(tmp_path / "mine.npz", wk=np.ones((6, 2)), wv=np.ones((6, 3)))
    flags = ["--a-k", "wk", "--a-v", "wv", "--beyond", "zero", "--max-distance", 4, 1]
    status, out, _ = relpos_command("inspect", tmp_path / "mine.npz", "--out", tmp_path, *flags)
    assert status == 0
    assert "1 layer: custom, a_k (6, 2) and a_v (6, 3), offsets -4 to +1, zero beyond" in out
    assert "note: rows are assumed" in out
    assert ["rows are assumed" in figure.get_supxlabel() for figure in unpainted] == [True] * 3


@pytest.mark.parametrize(
    ("positions", "flags", "message"),
    [
        ("shaw", ["--text", " "], "0 characters"),
        ("shaw", ["--text", "a" * 513], "513 characters"),
        ("shaw", ["--max-distance", 3, 3], "reaches (8, 8)"),
        ("shaw", ["--beyond", "zero"], "does not fit"),
        ("rope", ["--max-distance", 3, 3], "has no tables: its positions are rope"),
    ],
)
def test_refusals_write_nothing(refusal, tmp_path, saved, positions, flags, message):
    assert message in refusal(
        "inspect", saved(positions=positions), "--out", tmp_path / "b", *flags
    )
    assert not (tmp_path / "b").exists()


def test_text_needs_one_of_our_models(refusal, tmp_path):
    np.savez(tmp_path / "mine.npz", emb_rel_k=np.ones((3, 2)))
    for source in ("owner/name", tmp_path / "mine.npz"):
        assert "--text needs a model.npz" in refusal("inspect", source, "--text", "hello")


def test_a_damaged_directory_is_one_line(refusal, tmp_path, saved):
    whole = (path := saved()).read_bytes()
    entry = whole.index(b"PK\x01\x02")  # the header's entry in the zip's directory
    for field in (0, 6, 10, 16, 42, 46):  # signature, version, method, checksum, offset, name
        damaged = bytearray(whole)
        damaged[entry + field] ^= 0x40
        path.write_bytes(damaged)
        assert "damaged" in refusal("inspect", path, "--out", tmp_path / "b")


def test_an_interruption_keeps_the_earlier_files(relpos_command, monkeypatch, tmp_path, saved):
    def interrupt_the_second(figure, path):
        if "positions" not in path.name:
            raise KeyboardInterrupt
        path.write_text("new")

    (tmp_path / "b").mkdir()
    (tmp_path / "b/positions.png").write_text("earlier")
    monkeypatch.setattr(inspect, "save_figure", interrupt_the_second)
    assert relpos_command("inspect", saved(layers=1), "--out", tmp_path / "b")[0] == 130
    assert contents(tmp_path / "b") == {"positions.png": b"earlier"}
