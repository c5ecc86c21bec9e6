"""Build what runs in the page: Python and its packages, the scripts, and the playground.

``python -m website.live`` rebuilds only these, in a few seconds.
"""

import json
import os
import re
import time
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from . import course, fetch
from .fetch import NODE_MODULES
from .places import BUILD, HERE, NOTEBOOKS, ROOT, SITE, copy, empty, read, run, write

PYODIDE = NODE_MODULES / "pyodide"
SCRIPTS, PLAYGROUND = HERE / "scripts", HERE / "playground"
EDITION = f"?v={int(time.time())}"  # after a script's address, so that no cache gives an old one


def build() -> None:
    publish_python(empty(SITE / "python"))
    write(BUILD / "course.json", json.dumps([lesson(path) for path in NOTEBOOKS]))
    entries = [SCRIPTS / f"{name}.js" for name in ("exercises", "progress", "search")]
    bundle(empty(SITE / "live"), [*entries, *PLAYGROUND.glob("playground.js")])
    for page in PLAYGROUND.glob("*.html"):
        write(SITE / page.name, re.sub(r"live/\w+\.\w+", rf"\g<0>{EDITION}", read(page)))


def script(name: str) -> str:
    """The HTML with which a page of the course loads a script and its styles."""
    return (
        f'<link rel="stylesheet" href="../live/{name}.css{EDITION}">\n'
        f'<script defer src="../live/{name}.js{EDITION}"></script>'
    )


def lesson(path: Path) -> dict[str, object]:
    steps = [step._asdict() for step in course.steps(path)]
    return {"page": f"{path.stem}.html", "title": course.title(path), "steps": steps}


def publish_python(folder: Path) -> None:
    """The worker, and all that it loads."""
    copy(SCRIPTS / "worker.js", folder / "worker.js")
    for name in ("pyodide", "pyodide.asm"):  # some servers do not know that .mjs is JavaScript
        copy(PYODIDE / f"{name}.mjs", folder / f"{name}.js")
    for name in ("pyodide.asm.wasm", "python_stdlib.zip"):
        copy(PYODIDE / name, folder / name)
    # With its list of packages, a failed import would advise installing one that is not here.
    lock = json.loads(read(PYODIDE / "pyodide-lock.json"))
    write(folder / "pyodide-lock.json", json.dumps(lock | {"packages": {}}))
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
        archive.write(SCRIPTS / "page.py", "page.py")


def bundle(folder: Path, entries: list[Path]) -> None:
    """Make one plain script of each entry. Unlike a module, it also loads from file://."""
    os.environ["NODE_PATH"] = str(NODE_MODULES)
    options = ["--bundle", "--minify", "--loader:.py=text", "--log-level=warning"]
    names = ["--entry-names=[name]", f"--outdir={folder}"]
    run(NODE_MODULES / ".bin/esbuild", *entries, *options, *names)


if __name__ == "__main__":
    fetch.npm_packages()
    build()
