"""Run a notebook's cells in IPython as Jupyter would, but with no shell commands or installs."""

# mypy: allow-untyped-calls, disable-error-code="assignment,method-assign,no-any-return"
import ast
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import MagicMock

from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ..course import CHECKS
from ..text import read_text
from .worker import Worker, describe

CELL_START = r"(?m)^(?=# ?%%(?:\s|$)|# In\[)"  # in a script that VS Code or Jupyter exported
SHELL_MAGICS = ["conda", "mamba", "micromamba", "bash", "sh", "script", "cmd"]


class Cell(NamedTuple):
    name: str
    source: str
    slow: bool = False


def exercises_in(source: str) -> list[str]:
    return [name for name in CHECKS if re.search(rf"\b{name}\b", source)]


def read_cells(path: Path) -> list[Cell]:
    """The code cells of a notebook or of a script. One that names an exercise is never slow."""
    if path.suffix.lower() != ".ipynb":
        return _script_cells(path.name, read_text(path)) if path.read_bytes().strip() else []
    text, cells = read_text(path, megabytes=200), []
    try:
        for number, cell in enumerate(json.loads(text)["cells"], 1):
            if cell["cell_type"] == "code":
                source, tags = "".join(cell["source"]), cell.get("metadata", {}).get("tags", [])
                slow = "slow" in tags and not exercises_in(source)
                cells.append(Cell(f"cell {number} of {path.name}", source, slow))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path.name} is not a Jupyter notebook: {error}") from None
    return cells


def _script_cells(file: str, text: str) -> list[Cell]:
    """Where no comment marks the start of a cell, each statement stands for one."""
    if re.search(CELL_START, text):
        sources = enumerate(filter(None, re.split(CELL_START, text)), 1)
        return [Cell(f"cell {number} of {file}", source) for number, source in sources]
    try:
        nodes = ast.parse(TransformerManager().transform_cell(text), file).body
    except SyntaxError as error:
        raise ValueError(f"{file} is not valid Python: ask for the notebook. {error}") from None
    return [Cell(f"the code at line {node.lineno} of {file}", ast.unparse(node)) for node in nodes]


class Shell(InteractiveShell):
    """IPython for the file at `path`, in the worker's scratch folder. Each cell is a step."""

    def __init__(self, path: Path, worker: Worker) -> None:
        config = Config(HistoryManager={"enabled": False})
        super().__init__(ipython_dir=os.environ["TMPDIR"], config=config)
        self.worker, self.cell = worker, ""
        self.compile.get_code_name = lambda *_: self.cell  # for tracebacks
        self.register_magic_function(self.ignore, "line", "matplotlib")
        for magic in SHELL_MAGICS:
            self.register_magic_function(self.system, "line_cell", magic)
        os.environ |= {"PIP_DRY_RUN": "1", "HF_HUB_OFFLINE": "1"}  # no installs, no downloads
        if path.suffix.lower() == ".py":
            self.user_ns["__file__"] = str(path)
        sys.path[:0] = ["", str(path.parent)]  # only now, as a code.py there would stop IPython
        os.chdir(path.parent if path.is_relative_to(worker.scratch) else worker.scratch)

    def run(self, cell: Cell) -> BaseException | None:
        """Run a cell, and return its error if it fails."""
        self.cell = cell.name
        if re.search(r"(?m)^from google\.colab ", cell.source):  # not under an `if` or a `try`
            sys.modules["google.colab"] = MagicMock()  # so that `drive.mount` fails no cell
        try:
            with self.worker.step(cell.name):
                self.run_cell(cell.source, store_history=True).raise_error()
        except BaseException as error:
            self.worker.send("note", f"{cell.name} {describe(error)}")
            return error
        return None

    def system(self, *_: Any, **__: Any) -> list[str]:
        self.worker.send("note", f"skipped a shell command or an install in {self.cell}")
        return []

    def ignore(self, *_: Any, **__: Any) -> None:
        """Nobody is there to see a figure or a traceback."""

    getoutput, showtraceback = system, ignore


def run_notebook(path: Path, worker: Worker) -> dict[str, Any]:
    """Return the variables that a notebook leaves."""
    cells = [cell for cell in read_cells(path) if not cell.slow]
    Shell.clear_instance()  # that of another notebook
    shell = Shell.instance(path, worker)
    for cell in cells:
        shell.run(cell)
    return dict(shell.user_ns)
