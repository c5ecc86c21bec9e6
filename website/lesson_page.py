"""Turn a notebook into a lesson for the site's reader, who has no Jupyter."""

import ast
import base64
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from . import course
from .live import script
from .markup import download, fenced, folded
from .places import HERE, PAGES, ROOT, read


def lesson_page(path: Path) -> NotebookNode:
    notebook = course.open_notebook(path)
    cells = [cell for cell in notebook.cells if "jupyter-only" not in course.tags(cell)]
    for cell in cells:
        detach_pictures(cell, path)
    cells = [
        live_exercise(cell, path) if "exercise" in course.tags(cell) else cell for cell in cells
    ]
    closing = read(HERE / "pages/lesson.md").format(
        notebook=download(path.name, "Download this notebook"), script=script("exercises")
    )
    notebook.cells = [*fold_answers(cells), markdown_cell(closing)]
    return notebook


def markdown_cell(text: str) -> NotebookNode:
    cell: NotebookNode = nbformat.v4.new_markdown_cell(text)  # type: ignore[no-untyped-call]
    return cell


def detach_pictures(cell: NotebookNode, notebook: Path) -> None:
    """Save a cell's attachments as files, and link to those."""
    folder = PAGES / notebook.relative_to(ROOT).with_suffix("")
    for name, picture in cell.pop("attachments", {}).items():
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(base64.b64decode(picture["image/png"]))
    cell.source = cell.source.replace("](attachment:", f"]({folder.name}/")


def fold_answers(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Put each run of cells that answer a prediction behind one click."""
    opening, closing = folded("Show the answer", "CELLS").split("CELLS")
    for is_answer, run in groupby(cells, key=lambda cell: "answer" in course.tags(cell)):
        if is_answer:
            yield markdown_cell(opening)
            yield from map(without_headings, run)
            yield markdown_cell(closing)
        else:
            yield from run


def without_headings(cell: NotebookNode) -> NotebookNode:
    """A heading would show in the page's contents, and give the answer away. Make it bold text."""
    if cell.cell_type == "markdown":
        cell.source = re.sub(r"^#{2,} (.*)", r"**\1**", cell.source, flags=re.MULTILINE)
    return cell


def live_exercise(cell: NotebookNode, notebook: Path) -> NotebookNode:
    """The exercise's code, which exercises.js replaces by an editor, and its solution."""
    code, name = course.exercise(cell)
    place = f'<div class="exercise" id="{name}">\n\n{fenced(code, "python")}\n\n</div>'
    answer = folded("Show the solution", fenced(solution(name, notebook), "python"))
    return markdown_cell(f"{place}\n\n{answer}")


def solution(name: str, notebook: Path) -> str:
    """The function of that name in the notebook's solutions, with the imports that it uses."""
    source = read(notebook.parent / "solutions" / f"{notebook.stem}.py")
    nodes = ast.parse(source).body
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    if name not in functions:
        raise ValueError(f"{notebook.name} has no solution for {name}")
    answer = ast.get_source_segment(source, functions[name]) or ""
    words = set(re.findall(r"\w+", answer))
    imports = [
        ast.unparse(node)
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        and any((alias.asname or alias.name) in words for alias in node.names)
    ]
    return "\n".join([*imports, "", "", answer]).strip()
