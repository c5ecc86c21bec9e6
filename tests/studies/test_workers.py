"""Runs in worker processes: which are reused, which repeated, and how the workers end."""

import importlib
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from relpos.studies import characters, runner, workers
from relpos.studies.study import load_results, measured

MINE = """
import os, pathlib, socket
from relpos.studies.study import Study

HERE = pathlib.Path(__file__).parent

def run(seed):
    if seed == 2 and (HERE / "fail").exists():
        raise ValueError("asked to fail")
    if (HERE / "die").exists():
        os._exit(1)
    if (HERE / "port").exists():  # stay until the test hangs up
        socket.create_connection(("127.0.0.1", int((HERE / "port").read_text()))).recv(1)
    with open(HERE / "log", "a") as log:
        print(seed, file=log)
    return {"score": seed, "diverged": float("nan")}

STUDY = Study("mine", "?", run, {"only": {}})
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study with no recorded results, which leaves a log of the seeds that it ran."""
    (tmp_path / "my_study.py").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("my_study").STUDY
    del sys.modules["my_study"]


def seeds_run(folder):
    seeds = (folder / "log").read_text().split()
    (folder / "log").write_text("")
    return "".join(seeds)


def test_an_interrupted_study_resumes_and_a_damaged_run_is_repeated(study, tmp_path):
    (tmp_path / "fail").touch()
    with pytest.raises(ValueError, match="asked to fail"):
        runner.recompute(study, tmp_path, workers=1)
    assert not (tmp_path / "mine.json").exists()
    assert seeds_run(tmp_path) == "01"

    (tmp_path / "fail").unlink()
    next((tmp_path / "runs").iterdir()).write_text("{")
    results = runner.recompute(study, tmp_path, workers=1)
    assert seeds_run(tmp_path) in ("02", "12")
    assert results == load_results("mine", tmp_path)
    assert measured(results, "only", "score") == [0, 1, 2]
    assert measured(results, "only", "diverged") == [None] * 3


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_rate_that_overflows_ends_a_tuning_run_and_not_the_study():
    def run(seed):
        return workers.attempt(characters.run, {"seed": seed, "rate": 1e30, "steps": 5})

    assert run(seed=0)["validation_loss"] is None
    with pytest.raises(ValueError, match="training diverged"):
        run(seed=1)


def test_new_code_or_new_data_is_not_served_old_runs(study, tmp_path, monkeypatch):
    def seeds(study):
        runner.recompute(study, tmp_path, ["only"], workers=1)
        return seeds_run(tmp_path)

    assert (runner.PACKAGE / "vectorised.py").exists()
    monkeypatch.setattr(runner, "PACKAGE", tmp_path / "package")
    (source := tmp_path / "package/nn/layers.py").parent.mkdir(parents=True)
    source.write_text("FACTOR = 1")
    assert (seeds(study), seeds(study)) == ("012", "")
    source.write_text("FACTOR = 2")
    assert seeds(study) == "012"
    assert seeds(replace(study, data_hash=lambda: "new")) == "012"


def test_a_killed_worker_is_reported(study, tmp_path):
    (tmp_path / "die").touch()
    with pytest.raises(OSError, match="rerun to resume"):
        runner.recompute(study, tmp_path, workers=2)


def test_workers_end_when_their_parent_is_killed(study, tmp_path):
    script = "import my_study as m, relpos.studies.runner as r; r.recompute(m.STUDY, m.HERE, (), 2)"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        (tmp_path / "port").write_text(str(server.getsockname()[1]))
        command = [sys.executable, "-c", script]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as parent:
            try:
                worker, _ = server.accept()
            finally:
                parent.kill()
    with worker:
        worker.settimeout(60)
        assert worker.recv(1) == b""  # its end of the connection has closed
