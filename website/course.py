"""Read the notebooks' code as the page runs it."""

import re
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode

NOT_RUN = {"slow", "draws", "jupyter-only"}  # tags; the page has no matplotlib and little time
IMPORT_CHECK = "from relpos.course import check\n"


class Step(NamedTuple):
    """An exercise as it is first given, or the lesson's own code, which has no name."""

    code: str
    name: str = ""


def open_notebook(path: Path) -> NotebookNode:
    notebook: NotebookNode = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    return notebook


def tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def title(path: Path) -> str:
    heading: str = open_notebook(path).cells[0].source.splitlines()[0]
    return heading.removeprefix("# ")


def exercise(cell: NotebookNode) -> Step:
    """The cell without its two lines for `check`, since the page has a button for that."""
    parts = re.fullmatch(r"(.*)\ncheck\((\w+)\);?\s*", cell.source, re.DOTALL)
    if parts is None:
        raise ValueError(
            f"An exercise must end with check(NAME), but this does not:\n{cell.source}"
        )
    return Step(parts[1].replace(IMPORT_CHECK, "").strip(), name=parts[2])


def steps(path: Path) -> list[Step]:
    """A lesson's code and exercises, in order."""
    return [
        exercise(cell) if "exercise" in tags(cell) else Step(cell.source)
        for cell in open_notebook(path).cells
        if cell.cell_type == "code" and not tags(cell) & NOT_RUN
    ]
