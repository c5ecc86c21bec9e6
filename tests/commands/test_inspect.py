import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos.commands import inspect, inspect_pictures
from relpos.nn import character_training
from relpos.nn.exploring import explore_model
from relpos.nn.schemes import SCHEMES

WITH_TABLES = {"shaw", "key-only", "value-only", "shaw+sinusoidal", "t5"}


def untrained(**settings):
    config = character_training.configure(width=8, feed_forward=4, **settings)
    return character_training.untrained("le $chat", config, np.random.default_rng(0))


@pytest.fixture
def saved(tmp_path):
    def save(**config):
        relpos.nn.save(untrained(**config), tmp_path / "model.npz")
        return tmp_path / "model.npz"

    return save


@pytest.fixture
def unpainted(monkeypatch):
    """Figures are built but not painted, which is most of a run's time."""
    figures = {}

    def keep(figure, path):
        if path.suffix == ".html":
            figure.save(path)
        else:
            figures[path.name.split(".")[1]] = figure  # a draft's name begins with a dot
            path.write_text(f"picture {id(figure)}")

    monkeypatch.setattr(inspect, "save_figure", keep)
    return figures


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_our_own_model_on_a_text(relpos_command, tmp_path, saved):
    status, out, error = relpos_command(
        "inspect",
        saved(positions="key-only", layers=1, heads=1),
        "--out",
        tmp_path / "b",
        "--text",
        "le $ch_t$",
    )
    assert (status, error) == (0, "")
    assert "1 layer: relpos, a_k (17, 8), offsets -8 to +8, clipped" in out
    files = contents(tmp_path / "b")
    assert files.keys() == set(inspect.FILES)
    model = relpos.nn.load(tmp_path / "model.npz")
    page = explore_model(model, "le $ch_t$")
    assert files.pop("explore.html").decode() == page.html
    assert {data[1:4] for data in files.values()} == {b"PNG"}


@pytest.mark.parametrize(
    "config",
    [
        *({"positions": name} for name in SCHEMES if name != "shaw"),
        {"positions": "shaw", "max_distance": 0},
        {"positions": "shaw", "per_head": True, "zero_beyond": True},
        {"positions": "shaw", "task": "how-far"},
        {"positions": "clipped-rope", "task": "next"},
        {"positions": "learned", "task": "needle"},
    ],
    ids=str,
)
def test_every_scheme(relpos_command, unpainted, monkeypatch, tmp_path, saved, config):
    monkeypatch.setattr(inspect, "table_pictures", lambda layers: {"tables.png": layers})
    folder = saved(layers=1, heads=1, **config).parent
    status, out, error = relpos_command("inspect", folder, "--out", tmp_path / "b", "--text", "ac")
    assert (status, error) == (0, "")
    assert SCHEMES[config["positions"]].summary in out
    assert ("never used" in out) == (config.get("task") == "how-far")
    files = contents(tmp_path / "b")
    assert files.keys() >= {"positions.png", "attention.png", "explore.html"}
    assert ("tables.png" in files) == (config["positions"] in WITH_TABLES)


def test_a_users_own_puzzle_is_drawn_on_a_saved_example(relpos_command, unpainted, tmp_path, saved):
    def echo(n, rng):
        text = "".join(rng.choice(list("Ab $"), n))
        return text, " " + text[:-1]

    model = saved(task=echo, heads=2, per_head=True)
    status, out, error = relpos_command("inspect", model, "--out", tmp_path / "b")
    assert (status, error) == (0, "")
    assert "for the task echo" in out
    assert contents(tmp_path / "b").keys() == set(inspect.FILES)
    assert unpainted["tables"].axes[0].get_xlabel() == "dimension, head after head"


def test_a_scheme_without_tables_needs_no_text(relpos_command, unpainted, tmp_path, saved):
    status, out, _ = relpos_command("inspect", saved(positions="alibi"), "--out", tmp_path / "b")
    assert (status, SCHEMES["alibi"].summary in out) == (0, True)
    assert contents(tmp_path / "b").keys() == {"positions.png"}


def labels(axis):
    texts = [tick.get_text() for tick in axis.get_ticklabels()]
    return dict(zip(texts, axis.get_ticklocs(), strict=True))


def test_the_effect_of_positions_is_drawn_by_j_minus_i(relpos_command, unpainted, tmp_path):
    model = untrained(positions="t5", layers=2, heads=2, reach=32)
    planted = {(0, 0): (+1, 6), (0, 1): (-2, 7), (1, 0): (+3, 8), (1, 1): (-4, 9)}
    for (layer, head), (offset, bias) in planted.items():
        bucket = 16 + offset if offset > 0 else -offset
        scheme = model.encoder.blocks[layer].attention.positions
        scheme.table.value[head, bucket] = bias / scheme.scale
    relpos.nn.save(model, tmp_path / "model.npz")
    assert relpos_command("inspect", tmp_path, "--out", tmp_path)[0] == 0

    for (layer, head), (offset, bias) in planted.items():
        scores, weights = unpainted["positions"].axes[2 * layer : 2 * layer + 2]
        assert scores.get_title().startswith(f"layer {layer}")
        x, y = scores.lines[head].get_data()
        assert_allclose(y, bias * (x == offset), atol=1e-4)
        x, y = weights.lines[head].get_data()
        assert x[np.nanargmax(y)] == offset
        (ax,) = (a for a in unpainted["tables"].axes if a.get_title() == f"layer {layer}: bias")
        assert ax.images[0].get_array()[int(labels(ax.yaxis)["0"]) + offset, head] == bias


def test_each_table_is_drawn_under_its_name_and_by_offset(relpos_command, unpainted, tmp_path, rng):
    tables = {f"net.{n}.w{side}": rng.normal(size=(6, 2)) for n in (2, 10) for side in "kv"}
    np.savez(tmp_path / "mine.npz", **tables)
    flags = ["--a-k", "*k", "--a-v", "*v", "--max-distance", 4, 1]
    assert relpos_command("inspect", tmp_path, "--out", tmp_path, *flags)[0] == 0

    for name, table in tables.items():
        title = f"{name[:-2]}*: $a^{name[-1].upper()}$"
        drawn, alike, norms = (
            next(ax for ax in unpainted[picture].axes if ax.get_title() == title)
            for picture in ("tables", "similarity", "norms")
        )
        lengths = np.linalg.norm(table, axis=1)
        assert_allclose(drawn.images[0].get_array(), table)
        assert_allclose(alike.images[0].get_array(), table @ table.T / np.outer(lengths, lengths))
        points = sorted(map(tuple, np.vstack([line.get_xydata() for line in norms.lines])))
        assert_allclose(np.transpose(points), [range(-4, 2), lengths])
        for axis in (drawn.yaxis, alike.xaxis, alike.yaxis):
            assert labels(axis).items() >= {"≤ −4": 0, "0": 4}.items()


def test_only_the_near_rows_of_a_long_table_are_compared(relpos_command, unpainted, tmp_path):
    table = np.ones((10_239, 2))
    table[10_000 + 7] = -1
    np.savez(tmp_path / "mine.npz", w=table)
    flags = ["--a-k", "w", "--max-distance", 10_000, 238]
    assert relpos_command("inspect", tmp_path, "--out", tmp_path, *flags)[0] == 0
    ax = unpainted["similarity"].axes[0]
    assert "up to ±512" in unpainted["similarity"].get_suptitle()
    assert ax.images[0].get_array().shape == (512 + 1 + 238,) * 2
    assert ax.images[0].get_array()[0].argmin() == labels(ax.xaxis)["0"] + 7
    assert "−512" in labels(ax.xaxis)  # without ≤, for it is not the table's end


def test_too_many_tables_are_refused_at_once(refusal, tmp_path):
    np.savez(tmp_path / "mine.npz", *np.ones((inspect_pictures.MOST_PANELS + 1, 3, 2)))
    assert "choose some" in refusal("inspect", tmp_path, "--out", tmp_path, "--a-k", "*")


def test_a_second_model_sets_the_firsts_pictures_aside(relpos_command, unpainted, tmp_path, saved):
    out, small = tmp_path / "b", {"layers": 1, "heads": 1}
    relpos_command("inspect", saved(positions="t5", **small), "--out", out, "--text", "le")
    first = contents(out)
    (out / "notes.txt").write_text("mine")
    assert relpos_command("inspect", saved(positions="none", **small), "--out", out)[::2] == (0, "")
    assert contents(out).keys() == {"positions.png", "notes.txt"}
    assert contents(out / "previous") == {n.replace(".", ".1."): first[n] for n in inspect.FILES}


def test_our_own_model_needs_no_config(relpos_command, unpainted, tmp_path, saved):
    (tmp_path / "config.json").write_text('["an experiment of mine"]')
    assert relpos_command("inspect", saved(positions="none"), "--out", tmp_path)[0] == 0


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
    assert "note: read as stored" in out
    assert ["read as stored" in figure.get_supxlabel() for figure in unpainted.values()] == [
        True
    ] * 3


@pytest.mark.parametrize(
    ("positions", "flags", "message"),
    [
        ("shaw", ["--text", " "], "0 characters"),
        ("shaw", ["--text", "a" * 513], "513 characters"),
        ("shaw", ["--max-distance", 3, 3], "reaches (8, 8)"),
        ("shaw", ["--beyond", "zero"], "does not fit"),
        ("learned", ["--text", "a" * 33], "vectors for 32 places"),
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
    assert (
        relpos_command("inspect", saved(positions="t5", layers=1), "--out", tmp_path / "b")[0]
        == 130
    )
    assert contents(tmp_path / "b") == {"positions.png": b"earlier"}
