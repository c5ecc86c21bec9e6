import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import settings

from relpos.attention import blocked
from relpos.attention.api import METHODS
from relpos.cli import main

mpl.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no core waits for one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("notebooks"))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[*METHODS, "blocked in tiles"])
def method(request, monkeypatch):
    """Each method; and `blocked` again, with tiles so small that tiny inputs have several."""
    if request.param == "blocked in tiles":
        monkeypatch.setattr(blocked, "BLOCK", 2)
        monkeypatch.setattr(blocked, "LARGE_TILE", 1)
    return request.param.split()[0]


@pytest.fixture
def relpos_command(capsys):
    """Run the command line; return its exit status, stdout and stderr."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refusal(relpos_command):
    """Run a command that must fail with one line on stderr, and return that line."""

    def run(*arguments):
        status, _, error = relpos_command(*arguments)
        assert status == 2
        assert error.count("\n") == 1, error
        return error

    return run
