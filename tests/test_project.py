"""The README's example, the docs' code and links, and the direction of imports."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import relpos
from relpos.diagnosis.catalogue import MISTAKES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[dft]*/*.md"))]
LAYERS = [  # a package may import from those above it in this list
    ["attention", "data"],
    ["verify", "plot", "nn"],
    ["checkpoints"],
    ["course"],
    ["studies"],
    ["gallery"],
]
MAY_IMPORT = {
    package: {lower for layer in LAYERS[:level] for lower in layer}
    for level, packages in enumerate(LAYERS)
    for package in packages
}
MAY_IMPORT["data"] = {"checkpoints"}  # only on first use of the name relpos.data.read_tables


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in text(p)], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text(page), re.DOTALL)), names := {})
    assert "relpos" in names


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("tutorials/*.ipynb"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([\w./-]+\.\w+|[\w./-]+/)(?:#[\w-]+)?\)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_docs_list_every_public_name_and_mistake():
    for module in (relpos, relpos.plot, relpos.nn, relpos.data):
        assert [
            name for name in module.__all__ if f"{name}(" not in text(ROOT / "docs/api.md")
        ] == []
    assert [name for name in MISTAKES if f"`{name}`" not in text(ROOT / "docs/checking.md")] == []


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    imported = {
        (node.module or node.names[0].name).split(".")[0]
        for path in (ROOT / "relpos" / package).rglob("*.py")
        for node in ast.walk(ast.parse(text(path)))
        if isinstance(node, ast.ImportFrom)
        and node.level == len(path.relative_to(ROOT).parents) - 1
    }
    anywhere = set() if package == "attention" else {"files", "extras", "__version__"}
    assert imported <= MAY_IMPORT[package] | anywhere


def test_importing_relpos_loads_nothing_heavy():
    script = "import sys, relpos; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"matplotlib", "torch", "onnx", "safetensors", "pooch", "huggingface_hub"}
