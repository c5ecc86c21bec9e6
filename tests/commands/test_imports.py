"""A command does not wait for the parts that only others need."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], {"relpos.nn", "relpos.course", "matplotlib"}),
        (["check", "absent.py:f"], {"relpos.studies", "matplotlib"}),
        (["mark", "absent"], {"relpos.studies", "matplotlib"}),
        (["train", "absent.txt"], {"relpos.studies", "relpos.data"}),
    ],
    ids=["help", "check", "mark", "train"],
)
def test_what_a_command_leaves_unloaded(tmp_path, arguments, unneeded):
    script = (
        "import atexit, sys; from relpos.cli import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    loaded = set(done.stdout.split())
    assert "relpos.cli" in loaded
    assert not loaded & unneeded
