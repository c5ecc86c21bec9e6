from functools import partial

import pytest

from relpos.diagnosis import head, layer
from tests.diagnosis.student import remembered

HEAD, LAYER = remembered(head.imitate_head), remembered(layer.imitate_layer)


@pytest.fixture(autouse=True)
def _imitate_each_mistake_once(monkeypatch):
    """Every diagnosis tries the same thousands of mistakes on the same probes."""
    monkeypatch.setattr(head, "imitate_head", HEAD)
    monkeypatch.setattr(head, "modelled", partial(HEAD, backward=True))
    monkeypatch.setattr(layer, "imitate_layer", LAYER)
