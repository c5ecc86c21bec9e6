"""Build the course, the gallery and the manual as one static site, in build/site.

The pages are the project's own Markdown files and notebooks. Each is copied to build/pages with
its links adapted, and whatever it links to is published too. Sphinx does the rest.
`make site` installs what this needs, and runs it.
"""

import ast
import base64
import re
import shutil
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
from nbformat.v4 import new_markdown_cell

from . import fetch, live
from .places import BUILD, HERE, NOTEBOOKS, PAGES, ROOT, SITE, copy, empty, read, run_module, write

KATEX = fetch.NODE_MODULES / "katex"
METHOD = [ROOT / "relpos/loops.py", ROOT / "relpos/vectorised.py"]
LINK = re.compile(r"\]\(([\w./-]+)(#[^)\s]+)?\)")
UNLISTED = "---\norphan: true\nnosearch: true\n---\n"


def main():
    for folder in (PAGES, SITE):
        empty(folder)
    live.build()
    write(PAGES / "index.md", first_page())
    write(PAGES / "download.md", download_page())
    copy_katex()
    sphinx = ["sphinx", "--quiet", "--fail-on-warning", "--fresh-env", "--conf-dir", HERE]
    run_module(*sphinx, "--doctree-dir", BUILD / "doctrees", PAGES, SITE)
    print(f"Open {SITE / 'index.html'}. To publish it, copy its folder to any web server.")


def first_page():
    """The README, with a place to begin, and the menu."""
    readme = read(ROOT / "README.md")
    title, rest = readme.split("\n", 1)
    begin = (
        f"**New here?** Begin with [the first lesson](tutorials/{NOTEBOOKS[0].name}). "
        "You can read the whole course here, with nothing to install."
    )
    table = "".join(line for line in readme.splitlines() if line.startswith("|"))
    manual = sorted(ROOT.glob("docs/*.md"), key=lambda page: table.find(f"docs/{page.name}"))
    contents = ROOT / "tutorials/README.md"
    course = [contents, *NOTEBOOKS, *sorted(set(ROOT.glob("tutorials/*.md")) - {contents})]
    menu = {
        "Course": [publish(page) for page in course] + [PAGES / "download.md"],
        "Method": [publish(file) for file in METHOD],
        "Results": [publish(ROOT / "figures")],
        "Manual": [publish(page) for page in manual],
    }
    parts = [title, adapted(f"{begin}\n{rest}", ROOT)]
    for caption, pages in menu.items():
        names = "\n".join(page.relative_to(PAGES).as_posix() for page in pages)
        parts.append(f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{names}\n```")
    return "\n\n".join(parts)


def download_page():
    run_module("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", SITE, ROOT)
    (wheel,) = SITE.glob("*.whl")
    with ZipFile(SITE / "relpos-notebooks.zip", "w", ZIP_DEFLATED) as archive:
        for path in (*NOTEBOOKS, *ROOT.glob("tutorials/solutions/*.py")):
            archive.write(path, path.relative_to(ROOT / "tutorials"))
    page = read(HERE / "download.md").replace("WHEEL", wheel.name)
    return LINK.sub(r"\g<0>{.external}", page)


def copy_katex():
    target = SITE / "_static/katex"
    shutil.copytree(KATEX / "dist/fonts", target / "fonts")
    for name in ("dist/katex.min.js", "dist/katex.min.css", "LICENSE"):
        shutil.copy(KATEX / name, target)


def adapted(markdown, folder):
    """Publish whatever a page in `folder` links to, and point its links there."""

    def link(match):
        path = (folder / match[1]).resolve()
        if not path.exists():
            return match[0]  # code that only looks like a link, or a mistake that Sphinx reports
        target = publish(path)
        anchor = (match[2] or "").lower()  # links for JupyterLab keep a heading's capitals
        if target.is_relative_to(PAGES):
            return f"](/{target.relative_to(PAGES).as_posix()}{anchor})"
        return f"]({match[1]}){{.external}}"  # so that Sphinx leaves it alone

    return LINK.sub(link, markdown)


def publish(path):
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


def markdown_page(path):
    return adapted(read(path), path.parent)


def folder_page(path):
    names = sorted(p.name for p in path.iterdir() if p.name[0] != "." and p.name != "__pycache__")
    links = "".join(f"- [`{name}`]({name})\n" for name in names)
    return f"{UNLISTED}# `{path.name}/`\n\n{adapted(links, path)}"


def source_page(path):
    copy(path, SITE / path.relative_to(ROOT))
    header = "" if path in METHOD else UNLISTED
    code = fenced(read(path), "python" if path.suffix else "text")
    return f"{header}# `{path.name}`\n\n{download(path, 'this file')}\n\n{code}"


def notebook_page(path):
    copy(path, SITE / path.relative_to(ROOT))
    notebook = nbformat.read(path, as_version=4)
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = adapted(detach_pictures(cell, path), path.parent)
        elif "exercise" in cell.metadata.get("tags", []):
            cell.outputs = []  # they only say that it is not written yet
            cells.append(new_markdown_cell(solution(cell.source, path)))
    offer = f"{download(path, 'this notebook')} and [run it](/download.md) to do the exercises."
    cells[0].source = cells[0].source.replace("\n", f"\n\n{offer}\n", 1)
    notebook.cells = cells
    return nbformat.writes(notebook)


def detach_pictures(cell, notebook):
    """Save a cell's attachments as files, and return its text, which then links to those."""
    folder = PAGES / notebook.relative_to(ROOT).with_suffix("")
    for name, picture in cell.pop("attachments", {}).items():
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(base64.b64decode(picture["image/png"]))
    return cell.source.replace("](attachment:", f"]({folder.name}/")


def solution(exercise, notebook):
    """The answers named as the exercise's functions are, with their imports, behind a click."""
    source = read(notebook.parent / "solutions" / f"{notebook.stem}.py")
    asked = re.findall(r"^(?:def|class) (\w+)", exercise, re.MULTILINE)
    nodes = ast.parse(source).body
    answers = [ast.get_source_segment(source, n) for n in nodes if getattr(n, "name", "") in asked]
    if not answers:
        raise ValueError(f"{notebook.name} has no solution for\n{exercise}")
    words = set(re.findall(r"\w+", " ".join(answers)))
    imports = [
        ast.unparse(node)
        for node in nodes
        if words & {alias.asname or alias.name for alias in getattr(node, "names", [])}
    ]
    code = fenced("\n\n\n".join(["\n".join(imports), *answers]).strip(), "python")
    return f"<details><summary>Show the solution</summary>\n\n{code}\n\n</details>"


def download(path, words):
    return f'<a href="{path.name}" download>Download {words}</a>'


def fenced(code, language):
    return f"``````{language}\n{code}\n``````"


if __name__ == "__main__":
    main()
