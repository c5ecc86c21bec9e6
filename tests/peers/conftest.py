import pytest


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="needs the peers extra")


@pytest.fixture(scope="session")
def transformers(torch):
    return pytest.importorskip("transformers", reason="needs the peers extra")
