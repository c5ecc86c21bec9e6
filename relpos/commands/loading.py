"""Take a function from a Python file or a notebook, by running it."""

import runpy
import sys
from itertools import takewhile
from pathlib import Path

from ..diagnosis.run_function import Function, describe_error
from .notebooks import Namespace, run_notebook


def _split(target: str) -> tuple[Path, str]:
    file, _, name = target.rpartition(":")
    if not file or not name.isidentifier():
        raise ValueError(f"expected FILE.py:FUNCTION or FILE.ipynb:FUNCTION, got {target}")
    if not Path(file).is_file():
        raise FileNotFoundError(f"there is no file {file}")
    return Path(file), name


def load(targets: list[str]) -> tuple[list[Function], list[str]]:
    """Return the functions, and a note on each notebook cell that failed. Each file runs once."""
    files: dict[Path, Namespace] = {}
    functions, notes = [], list[str]()
    wanted = [(path, path.resolve(), name) for path, name in map(_split, targets)]
    for path, full, name in wanted:  # resolved first, as a file may change the directory
        if full not in files:
            sys.path.insert(0, str(full.parent))  # so that it can import its neighbours
            if path.suffix.lower() == ".ipynb":
                files[full], failed_cells = run_notebook(full)
                notes += failed_cells
            else:
                files[full] = _run_file(full)
        function = files[full].get(name)
        if not callable(function):
            raise ValueError("; ".join([f"{path} has no function called {name}", *notes]))
        functions.append(function)
    return functions, notes


def _run_file(path: Path) -> Namespace:
    """Run it under a name that is not __main__; in a package, one that lets it import from that."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    if packages:
        sys.path.append(str(packages[-1].parent))
    name = ".".join([*(package.name for package in reversed(packages)), "checked_file"])
    try:
        return runpy.run_path(str(path), run_name=name)
    except (Exception, SystemExit) as error:
        raise ValueError(f"running {path.name} {describe_error(error)}") from None
