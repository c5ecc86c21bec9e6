"""Copy a file of the project to where Sphinx reads it, and with it whatever it links to."""

import ast
import json
import re
from pathlib import Path

from .lesson_page import lesson_page
from .markup import download, fenced
from .places import PAGES, ROOT, SITE, copy, read, write

METHOD = {ROOT / "relpos/loops.py": "In loops", ROOT / "relpos/vectorised.py": "In arrays"}
LINK = re.compile(r"\]\(([\w./-]+)(#[^)\s]+)?\)")
FOR_A_CLONE = re.compile(r"<!-- clone -->.*?<!-- /clone -->", re.DOTALL)
PLAYGROUND = (ROOT / "docs/site.md", "#the-playground")  # how a page off the site links to it
UNLISTED = "---\norphan: true\nnosearch: true\n---\n"


def publish(path: Path) -> Path:
    """Put a file or folder of the project on the site, once, and return where it went."""
    if (path / "README.md").is_file():
        path /= "README.md"
    name = path.relative_to(ROOT)
    if path == ROOT / "README.md":
        return PAGES / "index.md"
    if path.is_dir():
        target, convert = PAGES / name / "index.md", folder_page
    elif path.suffix == ".md":
        target, convert = PAGES / name, markdown_page
    elif path.suffix == ".ipynb":
        target, convert = PAGES / name, notebook_page
    elif path.suffix in (".py", ""):
        target, convert = PAGES / f"{name}.md", source_page
    else:
        return copy(path, (PAGES if path.suffix in (".png", ".svg") else SITE) / name)
    if not target.exists():
        write(target, "")  # pages link to each other in circles
        write(target, convert(path))
    return target


def adapted(markdown: str, folder: Path) -> str:
    """Drop what needs a clone from a page in `folder`, and point its links into the site."""

    def link(match: re.Match[str]) -> str:
        path = (folder / match[1]).resolve()
        anchor = (match[2] or "").lower()  # links for JupyterLab keep a heading's capitals
        if (path, anchor) == PLAYGROUND:
            return "](/playground.md)"
        if not path.exists():
            return match[0]  # code that only looks like a link, or a mistake that Sphinx reports
        target = publish(path)
        if target.is_relative_to(PAGES):
            return f"](/{target.relative_to(PAGES).as_posix()}{anchor})"
        return f"]({match[1]}){{.external}}"  # so that Sphinx leaves it alone

    return LINK.sub(link, FOR_A_CLONE.sub("", markdown))


def markdown_page(path: Path) -> str:
    return adapted(read(path), path.parent)


def notebook_page(path: Path) -> str:
    copy(path, SITE / path.relative_to(ROOT))
    notebook = lesson_page(path)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = adapted(cell.source, path.parent)
    return json.dumps(notebook)


def folder_page(path: Path) -> str:
    names = sorted(p.name for p in path.iterdir() if p.name[0] != "." and p.name != "__pycache__")
    links = "".join(f"- [`{name}`]({name})\n" for name in names)
    return f"{UNLISTED}# The files in `{path.name}`\n\n{adapted(links, path)}"


def source_page(path: Path) -> str:
    """A file's text, under the first line of its description."""
    name, text = path.relative_to(ROOT), read(path)
    copy(path, SITE / name)
    description = ast.get_docstring(ast.parse(text)) if path.suffix else text
    title = (description or f"The file `{path.name}`").splitlines()[0].removesuffix(".")
    header = "" if path in METHOD else UNLISTED
    offer = download(path.name, f"Download <code>{name.as_posix()}</code>")
    code = fenced(text, "python" if path.suffix else "text")
    return f"{header}# {title}\n\n{offer}\n\n{code}"
