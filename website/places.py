"""Where the build reads and writes, and its few ways of doing so."""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD = ROOT / "build"
PAGES, SITE = BUILD / "pages", BUILD / "site"  # what Sphinx reads, and what is served
NOTEBOOKS = sorted(ROOT.glob("tutorials/*.ipynb"))


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def copy(path: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(path, target))


def empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def run(program: str | Path, *arguments: str | Path, quiet: bool = False) -> None:
    """Run a program in the project's folder. If it fails, it has said why, and the build ends."""
    output = subprocess.DEVNULL if quiet else None
    if status := subprocess.call([program, *arguments], cwd=ROOT, stdout=output):
        sys.exit(status)


def run_module(module: str, *arguments: str | Path, quiet: bool = False) -> None:
    run(sys.executable, "-m", module, *arguments, quiet=quiet)
