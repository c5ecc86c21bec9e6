"""Run a notebook's code cells without Jupyter."""

import linecache
from pathlib import Path
from typing import Any

from ..diagnosis.run_function import describe_error
from ..extras import require

Namespace = dict[str, Any]


def run_notebook(path: Path) -> tuple[Namespace, list[str]]:
    """Return what it defines, and a note on each cell that failed, which does not stop the rest."""
    shell, notes = _Shell(), []
    for number, source in _code_cells(path):
        try:
            shell.run_cell(f"cell {number} of {path.name}", source)
        except (Exception, SystemExit) as error:
            notes.append(f"{shell.cell} {describe_error(error)}")
    return shell.namespace, notes


def _code_cells(path: Path) -> list[tuple[int, str]]:
    nbformat = require("nbformat", "tutorials")
    try:
        cells = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4).cells
        return [(n, cell.source) for n, cell in enumerate(cells, 1) if cell.cell_type == "code"]
    except Exception as error:  # nbformat has many kinds
        cause = error.__cause__ or error
        raise ValueError(f"{path.name} is not a Jupyter notebook: {cause}") from None


class _Shell:
    """Stands in for IPython, which rewrites its own syntax as calls to ``get_ipython()``.

    The code under `%time`, `%%time` and `%%capture` is run. Other magics and shell commands,
    such as `%matplotlib inline` and `!pip install`, do nothing.
    """

    def __init__(self) -> None:
        self.cell = ""
        self.namespace: Namespace = {"__name__": "notebook", "display": print}
        self.namespace["get_ipython"] = lambda: self

    def run_cell(self, name: str, source: str) -> None:
        self.cell = name
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        self._run(source)

    def _run(self, source: str) -> None:
        try:
            code = compile(source, self.cell, "exec")
        except SyntaxError:
            code = compile(_as_python(source), self.cell, "exec")
        exec(code, self.namespace)

    def run_line_magic(self, magic: str, line: str) -> Any:
        if magic != "time":
            return None
        try:
            expression = compile(line, "%time", "eval")
        except SyntaxError:
            return exec(compile(line, "%time", "exec"), self.namespace)
        return eval(expression, self.namespace)

    def run_cell_magic(self, magic: str, line: str, body: str) -> None:
        if magic in ("time", "capture"):
            self._run("\n" + body)  # the magic took the first line

    def system(self, command: str) -> list[str]:
        return []

    getoutput = system


def _as_python(source: str) -> str:
    transformer = require("IPython.core.inputtransformer2", "tutorials").TransformerManager()
    blank = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops these lines
    return "\n" * blank + str(transformer.transform_cell(source))
