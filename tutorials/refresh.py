"""Rerun notebooks and store their outputs.

Usage: ``python tutorials/refresh.py [NOTEBOOK ...]``. By default, all of them.
"""

import base64
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

HERE = Path(__file__).parent
# With any other backend, a notebook would store no pictures.
INLINE = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}


@contextmanager
def kernel() -> Iterator[NotebookClient]:
    """A new kernel in an empty folder, where a student's copy might be run."""
    client = NotebookClient(
        nbformat.v4.new_notebook(),
        timeout=600,
        record_timing=False,
        coalesce_streams=True,
    )
    # nbclient's stand-in for a slider's output area can miss the kernel's
    # reply, and then waits out the whole timeout:
    # https://github.com/jupyter/nbclient/issues/312
    client.widget_registry.clear()
    with (
        TemporaryDirectory() as folder,
        client.setup_kernel(cwd=folder, env=os.environ | INLINE),
    ):
        yield client


def execute(notebook: NotebookNode, client: NotebookClient) -> None:
    client.nb = notebook
    client.execute(cleanup_kc=False)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error":  # a slider shows it, and goes on
                error = f"{output.ename}: {output.evalue}"
                raise RuntimeError(f"{error}, in\n{cell.source}")


def picture(name: str) -> dict[str, str]:
    """A figure from the gallery, as a notebook's attachment."""
    png = (HERE.parent / "figures" / name).read_bytes()
    return {"image/png": base64.b64encode(png).decode()}


def is_widget(output: NotebookNode) -> bool:
    """A slider or a progress bar needs a kernel. A slider's picture stays."""
    return "application/vnd.jupyter.widget-view+json" in output.get("data", {})


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with kernel() as client:
        execute(notebook, client)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if not is_widget(out)]
        if names := re.findall(r"\(attachment:(.+?)\)", cell.source):
            cell.attachments = {name: picture(name) for name in names}
    nbformat.write(notebook, path)
    print(path.name)


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(HERE.glob("*.ipynb")):
        refresh(Path(path))
