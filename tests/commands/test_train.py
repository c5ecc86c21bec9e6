import json
import signal
import subprocess
import sys

import pytest

from relpos import nn
from relpos.commands import train
from relpos.nn.schemes import SCHEMES
from relpos.nn.tasks import split

TEXT = "Zoé a vu le chat près du marché, et le chat a vu Zoé.\n" * 40
SMALL = ["--steps", 1, "--layers", 1, "--heads", 2, "--width", 8, "--length", 6]


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT, encoding="utf-8")
    return tmp_path / "text.txt"


@pytest.fixture
def unpainted(monkeypatch):
    """Figures are built but not painted, which is most of a short run's time."""
    monkeypatch.setattr(train, "save_figure", lambda figure, path: path.write_text("picture"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_it_writes_a_model_its_metrics_and_its_pictures(relpos_command, tmp_path, text_file):
    status, out, error = relpos_command("train", text_file, "--steps", 2, "--out", tmp_path / "a")
    assert (status, error) == (0, "")
    assert all(word in out for word in ("baseline", "filled", str(tmp_path / "a" / "tables.png")))
    files = contents(tmp_path / "a")
    assert files.keys() == set(train.FILES)
    accuracy = json.loads(files["metrics.json"])["accuracy"]
    assert accuracy.keys() == {"32", "128"}  # the text is too short for 512
    assert nn.load(tmp_path / "a/model.npz").accuracy(32, split(TEXT)[1]) == accuracy["32"]


@pytest.mark.parametrize(
    ("positions", "option", "value"),
    [*((name, "seed", 1) for name in SCHEMES), ("shaw", "max-distance", 0), ("t5", "reach", 16)],
)
def test_every_scheme_trains_and_loads(
    relpos_command, unpainted, tmp_path, text_file, positions, option, value
):
    options = ["--out", tmp_path, "--positions", positions, f"--{option}", value]
    assert relpos_command("train", text_file, *SMALL, *options)[::2] == (0, "")
    settings = json.loads((tmp_path / "metrics.json").read_text())["settings"]
    assert settings[option.replace("-", "_")] == value
    assert nn.load(tmp_path / "model.npz").config.positions == positions


@pytest.mark.parametrize("task", ["fill", "next", "told-where"])
def test_the_sizes_reach_the_model_and_its_metrics(relpos_command, unpainted, tmp_path, task):
    flags = ["--task", task, "--out", tmp_path, *SMALL, "--per-head"]
    assert relpos_command("train", *flags)[::2] == (0, "")
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    sizes = {"layers": 1, "heads": 2, "width": 8, "length": 6, "per_head": True}
    assert metrics["settings"].items() >= sizes.items()
    assert vars(nn.load(tmp_path / "model.npz").config).items() >= sizes.items()
    assert list(metrics["accuracy"]) == list(metrics["bits"]) == ["6", "24", "96"]
    assert metrics["versions"].keys() == {"relpos", "python", "numpy"}


def test_a_model_too_large_for_the_page_is_still_saved(
    relpos_command, unpainted, monkeypatch, tmp_path, text_file
):
    monkeypatch.setattr("relpos.plot.explorer.contents.MOST_BYTES", 10)
    (tmp_path / "explore.html").write_text("of an earlier model")
    status, _, error = relpos_command("train", text_file, *SMALL, "--out", tmp_path)
    assert (status, "explore.html is not written" in error) == (0, True)
    assert contents(tmp_path).keys() == {*train.FILES, "text.txt"} - {"explore.html"}


def test_the_seed_decides_the_result_and_the_encoding_does_not(
    relpos_command, unpainted, tmp_path, text_file
):
    def trained(seed):
        _, _, error = relpos_command(
            "train", text_file, "--steps", 2, "--seed", seed, "--out", tmp_path / "out"
        )
        return contents(tmp_path / "out"), error

    first, _ = trained(0)
    assert trained(1)[0]["model.npz"] != first["model.npz"]
    assert (tmp_path / "out/previous/model.1.npz").read_bytes() == first["model.npz"]
    text_file.write_bytes(TEXT.replace("\n", "\r\n").encode("cp1252"))
    assert trained(0) == (first, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.txt"], "absent.txt"),
        (["."], "'.'"),
        (["short.txt"], "too short"),
        (["text.txt", "--encoding", "elvish"], "unknown encoding"),
        (["text.txt", "--out", "short.txt"], "it is a file"),
        (["text.txt", "--out", "short.txt/inside"], "cannot write in"),
        (["explore.html", "--out", "."], "it is one of the inputs"),
        (["--steps", 0], "steps must be at least 1"),
        (["--seed", -1], "seed must be at least 0"),
        (["--max-distance", -1], "at least 0"),
        (["--max-distance", 10**9], "at most"),
        (["--positions", "t5", "--reach", 1], "at least 2"),
        (["--layers", 9], "layers must be at most 8"),
        (["--length", 10**9], "length must be at most 256"),
        (["--heads", 0], "heads must be at least 1"),
        (["--heads", 5], "does not divide"),
        (["text.txt", "--length", 256], "too short"),
        (["--positions", "nope"], "invalid choice"),
    ],
)
def test_refusals_come_before_training(refusal, monkeypatch, text_file, arguments, message):
    monkeypatch.chdir(text_file.parent)
    monkeypatch.setattr(nn.character_training, "learn", lambda *_: pytest.fail("it trained"))
    text_file.with_name("short.txt").write_text("a few words")
    text_file.with_name("explore.html").write_text(TEXT, encoding="utf-8")
    assert message in refusal("train", *arguments)


def test_an_interruption_while_saving_keeps_all_the_earlier_files(
    relpos_command, monkeypatch, tmp_path, text_file
):
    def interrupt(figure, path):
        raise KeyboardInterrupt

    (tmp_path / "out").mkdir()
    (tmp_path / "out/model.npz").write_text("earlier")
    monkeypatch.setattr(train, "save_figure", interrupt)
    assert relpos_command("train", text_file, "--steps", 1, "--out", tmp_path / "out")[0] == 130
    assert contents(tmp_path / "out") == {"model.npz": b"earlier"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_prints_no_traceback(tmp_path):
    command = [sys.executable, "-m", "relpos", "train", "--out", tmp_path]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
    ) as process:
        assert "Learning" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "relpos: interrupted; finished files are intact\n"
    assert process.returncode == 130
