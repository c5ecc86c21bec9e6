"""The README's example, the docs' code and links, and the direction of imports."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import relpos

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[dft]*/*.md"))]
ORDER = [  # each part of the package imports only from those before it
    *("__version__", "loops", "vectorised", "extras", "files", "text", "arguments"),
    *("gradient_check", "attention", "plot", "nn", "diagnosis", "data"),
    *("course", "studies", "commands", "cli", "__main__"),
]
SOURCES = sorted(set((ROOT / "relpos").rglob("*.py")) - {ROOT / "relpos/__init__.py"})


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


@pytest.mark.parametrize("part", ["", ".plot", ".nn", ".data", ".course", ".studies"])
def test_the_docs_list_every_public_name_under_its_own_module(part):
    module = importlib.import_module(f"relpos{part}")
    sections = text(ROOT / "docs/api.md").split("\n## ")
    own = "".join(s for s in sections if s.partition("\n")[0].endswith(f": `relpos{part}`"))
    assert [name for name in module.__all__ if f"`{name}(" not in own] == []


@pytest.mark.parametrize("function", [relpos.nn.train, relpos.studies.compare_schemes])
def test_the_docs_give_every_argument(function):
    (listed,) = re.findall(rf"`{function.__name__}\((.*?)\)`", text(ROOT / "docs/api.md"))
    assert re.findall(r"(?:^|, )\**(\w+)", listed) == list(inspect.signature(function).parameters)


def imported_modules(path):
    """The full name of whatever a file imports, in a function too."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(text(path))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    backwards = []
    for path in SOURCES:
        place = ORDER.index(path.relative_to(ROOT).with_suffix("").parts[1])
        for name in imported_modules(path):
            top, _, rest = name.partition(".")
            if top == "relpos" and rest.partition(".")[0] not in ORDER[: place + 1]:
                backwards.append(f"{path.relative_to(ROOT)} imports {name}")
    assert backwards == []


def test_importing_relpos_loads_nothing_heavy():
    script = "import sys, relpos; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"matplotlib", "torch", "onnx", "safetensors", "pooch", "huggingface_hub"}
