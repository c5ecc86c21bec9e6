"""Take functions from a notebook, by running in IPython only the statements that they need.

So a lesson's training, figures and downloads are never started, nor a student's own trials.
"""

# mypy: allow-untyped-calls
import ast
import dis
import json
import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ..diagnosis.run_function import Function, describe_error

MAGICS = ("run", "cd", "env", "time", "capture")  # the rest do nothing
WRAPPERS = r"%%(time|capture|prun)\b.*|%time "  # taken off, to see the code under them
SKIPPED = r"get_ipython\(\)\.(system|getoutput|run_cell_magic|run_line_magic\('(pip|conda))"
# A statement that may define any name, or change what an import finds.
ALWAYS = r"import \*|__future__|sys\.path|os\.(environ|chdir)|\bexec\(|_magic\('(run|cd|env)'"
CHANGE_NOTHING = {"print", "display", "check", "relpos", "plot", "plt", "ax"}


class Statement(NamedTuple):
    cell: str
    node: ast.stmt
    reads: set[str]
    sets: set[str]  # as in `x = ...`, `x[i] = ...`, `def x` and `import x`
    touches: set[str]  # as in `x.append(...)` and `shuffle(x)`, which may change x
    always: bool


class Notebook:
    """A .ipynb file, or a .py file exported from one. What fails or is skipped goes in `notes`."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path, self.text, self.notes = path, "", notes
        self.statements: list[Statement] = []
        for number, source in _code_cells(path):
            cell = f"cell {number} of {path.name}"
            linecache.cache[cell] = (len(source), None, source.splitlines(keepends=True), cell)
            self.text += source + "\n"
            try:
                python = _as_python(source)
                if re.search(SKIPPED, python):
                    self.notes.append(f"skipped a shell command, install or magic in {cell}")
                self.statements += (_read(cell, node) for node in ast.parse(python, cell).body)
            except (SyntaxError, ValueError, RecursionError) as error:
                self.notes.append(f"{cell} {describe_error(error)}")

    def needed_for(self, names: Iterable[str]) -> list[Statement]:
        """The statements that set these names, those that set what they read, and so on."""
        nodes = [node for s in self.statements for node in ast.walk(s.node)]
        imported = {n.asname or n.name.split(".")[0] for n in nodes if isinstance(n, ast.alias)}
        own = {name for s in self.statements for name in s.sets} - imported
        defs = {s.node.name: s for s in self.statements if isinstance(s.node, ast.FunctionDef)}
        used = {x for s in self.statements if s.sets - defs.keys() for x in s.reads}
        variables, changes = own - defs.keys(), []
        for s in self.statements:
            # `torch.manual_seed(0)` changes torch, but `np.save(file, losses)` only uses np.
            touched = s.touches & variables if s.reads & own else s.touches
            by_calls = [defs[name].sets - {name} for name in s.touches & defs.keys()]
            is_draft = isinstance(s.node, ast.FunctionDef) and defs[s.node.name] is not s
            changes.append((s.sets & used if is_draft else s.sets).union(touched, *by_calls))
        wanted, size = set(names), -1
        while size < len(wanted):
            size, pairs = len(wanted), zip(self.statements, changes, strict=True)
            needed = [s for s, changed in pairs if s.always or changed & wanted]
            wanted = wanted.union(*(s.reads for s in needed))
        return needed

    def functions(self, *names: str) -> dict[str, Function]:
        """Run what these names need, from the top and afresh. Return the functions defined."""
        shell, needed = _Shell(self.notes), self.needed_for(names)
        sys.path.insert(0, str(self.path.parent))  # only now, as a code.py there would stop IPython
        os.chdir(self.path.parent)
        functions: dict[str, Function] = {}
        # A statement that stands above its own import works when it is run again.
        failed = (s for s in needed if s.sets and s.sets.isdisjoint(shell.user_ns))
        for statement in chain(needed, failed):
            shell.run_statement(statement)
            functions |= {name: x for name, x in shell.user_ns.items() if callable(x)}
        return functions


class _Shell(InteractiveShell):
    """IPython, with errors as notes, and with no shell commands or installs."""

    def __init__(self, notes: list[str]) -> None:
        self.notes, self.cell = notes, ""
        super().__init__(config=Config(HistoryManager={"enabled": False}))

    def run_statement(self, statement: Statement) -> None:
        self.cell = statement.cell
        self.loop_runner(self.run_ast_nodes([statement.node], self.cell, "none", self.compile))

    def showtraceback(self, *_: Any, **__: Any) -> None:
        if error := sys.exception():
            self.notes.append(f"{self.cell} {describe_error(error)}")

    def run_line_magic(self, magic: str, line: str, depth: int = 1) -> Any:
        return super().run_line_magic(magic, line, depth + 1) if magic in MAGICS else None

    def run_cell_magic(self, magic: str, line: str, cell: str) -> Any:
        return super().run_cell_magic(magic, line, cell) if magic in MAGICS else None

    def system(self, *_: Any, **__: Any) -> list[str]:
        return []

    getoutput = system


def _code_cells(path: Path) -> list[tuple[int, str]]:
    raw = path.read_bytes()
    text = raw.decode(json.detect_encoding(raw), "replace")
    if path.suffix.lower() == ".py":  # VS Code and Jupyter mark the start of each cell
        return list(enumerate(re.split(r"(?m)(?<=\n)(?=# ?%%|# In\[)", text), 1))
    try:
        cells = enumerate(json.loads(text)["cells"], 1)
        return [(n, "".join(cell["source"])) for n, cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{path.name} is not a Jupyter notebook: {error}") from None


def _as_python(source: str) -> str:
    source = re.sub(WRAPPERS, "", source)
    blank = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops these lines
    return "\n" * blank + str(TransformerManager().transform_cell(source))


def _read(cell: str, node: ast.stmt) -> Statement:
    code = compile(ast.Module([node], []), cell, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    reads = {step.argval for step in _steps(code) if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
    sets = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    sets |= {step.argval for step in _steps(code) if step.opname == "STORE_GLOBAL"}
    touches = set()
    for part in ast.walk(node):
        match part:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                sets |= {_root(part)} & reads
            case ast.Expr(ast.Call(function, arguments)) if _root(function) not in CHANGE_NOTHING:
                touches |= {_root(function), *map(ast.unparse, arguments[:1])} & reads
    return Statement(cell, node, reads, sets, touches, bool(re.search(ALWAYS, ast.unparse(node))))


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield from _steps(step.argval) if isinstance(step.argval, CodeType) else [step]


def _root(node: ast.expr) -> str:
    """`x`, given `x.y[i].z`."""
    return re.split(r"\W", ast.unparse(node))[0]
