"""Fetch what the site carries for its readers, so that no page asks another host for anything."""

import shutil
import sys
from pathlib import Path

from .places import BUILD, HERE, copy, run, run_module

NODE_MODULES = BUILD / "npm/node_modules"

# These three go with the version of Pyodide in package.json.
PYTHON = "3.14"
PLATFORM = "pyemscripten_2026_0_wasm32"
WHEELS = {"numpy": "2.6.0", "threadpoolctl": "3.8.0"}


def npm_packages() -> None:
    """Pyodide, CodeMirror, KaTeX and esbuild, each as its makers publish it."""
    npm = shutil.which("npm") or sys.exit("make site needs npm, which comes with Node.js")
    folder = copy(HERE / "package.json", NODE_MODULES.parent / "package.json").parent
    quietly = ["--loglevel", "error", "--no-audit", "--no-fund"]
    run(npm, "install", "--prefix", folder, "--prefer-offline", *quietly)


def wheel(name: str) -> Path:
    """One of the `WHEELS`, as built for WebAssembly. It is downloaded once."""
    folder = BUILD / "wheels" / PLATFORM
    pattern = f"{name}-{WHEELS[name]}-*.whl"
    if not any(folder.glob(pattern)):
        target = ["--platform", PLATFORM, "--python-version", PYTHON, "--only-binary", ":all:"]
        run_module("pip", "download", "-q", "--dest", folder, *target, f"{name}=={WHEELS[name]}")
    return next(folder.glob(pattern))
