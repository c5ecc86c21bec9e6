from pathlib import Path

from relpos.diagnosis.catalogue import MISTAKES


def test_the_manual_lists_every_mistake():
    page = (Path(__file__).parents[2] / "docs/checking.md").read_text(encoding="utf-8")
    assert [name for name in MISTAKES if f"`{name}`" not in page] == []
