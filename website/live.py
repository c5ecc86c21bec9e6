"""Build what runs in the page: Python and its packages, the scripts, and the playground.

``python -m website.live`` rebuilds only these, in a few seconds.
"""

import json
import os
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from . import fetch
from .fetch import NODE_MODULES
from .places import HERE, ROOT, SITE, copy, empty, run, write

PYODIDE = NODE_MODULES / "pyodide"
PLAYGROUND = HERE / "playground"


def build() -> None:
    fetch.npm_packages()
    publish_python(empty(SITE / "python"))
    bundle(empty(SITE / "live"), [HERE / "scripts/editor.js", *PLAYGROUND.glob("playground.js")])
    for page in PLAYGROUND.glob("*.html"):
        copy(page, SITE / page.name)


def publish_python(folder: Path) -> None:
    """The worker, and all that it loads."""
    copy(HERE / "scripts/worker.js", folder / "worker.js")
    for name in ("pyodide", "pyodide.asm"):  # some servers do not know that .mjs is JavaScript
        copy(PYODIDE / f"{name}.mjs", folder / f"{name}.js")
    for name in ("pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"):
        copy(PYODIDE / name, folder / name)
    pack(folder / "packages.zip")
    sizes = {file.name: file.stat().st_size for file in folder.iterdir() if file.suffix != ".js"}
    write(folder / "sizes.json", json.dumps(sizes))


def pack(target: Path) -> None:
    """Put relpos and the wheels in one archive, without NumPy's tests and type stubs."""
    with ZipFile(target, "w", ZIP_DEFLATED) as archive:
        for name in fetch.WHEELS:
            with ZipFile(fetch.wheel(name)) as wheel:
                for member in wheel.namelist():
                    if "/tests/" not in member and not member.endswith(".pyi"):
                        archive.writestr(member, wheel.read(member))
        for path in (ROOT / "relpos").rglob("*.*"):
            if path.suffix != ".pyc":
                archive.write(path, path.relative_to(ROOT))
        archive.write(HERE / "scripts/page.py", "page.py")


def bundle(folder: Path, entries: list[Path]) -> None:
    """Make one plain script of each entry. Unlike a module, it also loads from file://."""
    os.environ["NODE_PATH"] = str(NODE_MODULES)
    options = ["--bundle", "--minify", "--loader:.py=text", "--log-level=warning"]
    names = ["--entry-names=[name]", f"--outdir={folder}"]
    run(NODE_MODULES / ".bin/esbuild", *entries, *options, *names)


if __name__ == "__main__":
    build()
