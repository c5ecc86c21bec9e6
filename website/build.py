"""Build the course, the gallery and the manual as one static site, in build/site.

The pages are the project's own Markdown files and notebooks. Each is copied to build/pages and
adapted for the site's reader, and Sphinx does the rest. What only the site says is in pages/.
`make site` installs what this needs, and runs it.
"""

import shutil
from pathlib import Path

from . import downloads, fetch, live
from .places import BUILD, HERE, NOTEBOOKS, PAGES, ROOT, SITE, copy, empty, read, run_module, write
from .publish import FOR_A_CLONE, METHOD, adapted, publish

CONTENTS = ROOT / "tutorials/README.md"
TEACHING = ROOT / "tutorials/teaching.md"
GALLERY = ROOT / "figures/README.md"
SERVE = "python3 -m http.server --bind 127.0.0.1 --directory build/site"


def main() -> None:
    empty(SITE)
    fetch.npm_packages()
    downloads.source()
    downloads.figures()
    downloads.licences()
    build_pages(wheel=downloads.wheel())
    live.build()
    print("The site is in build/site. Serve it with this, and open the address that it prints:")
    print(f"\n    {SERVE}\n")


def build_pages(wheel: str) -> None:
    empty(PAGES)
    write(PAGES / "index.md", first_page() + menu())
    write(PAGES / "download.md", own_text("download").replace("WHEEL", wheel))
    write(PAGES / "playground.md", own_text("playground"))
    contents = publish(CONTENTS)
    write(contents, "\n".join([read(contents), own_text("progress"), live.script("progress")]))
    extend(TEACHING, own_text("teaching"))
    extend(GALLERY, own_text("gallery"))
    copy_katex()
    options = ["--quiet", "--fail-on-warning", "--fresh-env"]
    doctrees = BUILD / "doctrees"
    run_module("sphinx", *options, "--conf-dir", HERE, "--doctree-dir", doctrees, PAGES, SITE)


def own_text(name: str) -> str:
    return read(HERE / "pages" / f"{name}.md")


def first_page() -> str:
    """The README, with the site's own ways to start in place of a clone's."""
    readme = FOR_A_CLONE.sub(own_text("own_computer"), read(ROOT / "README.md"), count=1)
    title, introduction, rest = readme.split("\n\n", 2)
    start = own_text("start").replace("FIRST", NOTEBOOKS[0].name)
    return adapted("\n\n".join([title, introduction, start, rest]), ROOT)


def extend(source: Path, markdown: str) -> None:
    """Add to a page, after its introduction."""
    page = publish(source)
    introduction, heading, rest = read(page).partition("\n## ")
    write(page, f"{introduction}\n\n{markdown}\n{heading}{rest}")


def menu() -> str:
    table = "".join(line for line in read(ROOT / "README.md").splitlines() if line.startswith("|"))
    manual = sorted(ROOT.glob("docs/*.md"), key=lambda page: table.find(f"docs/{page.name}"))
    others = sorted(set(ROOT.glob("tutorials/*.md")) - {CONTENTS, TEACHING})
    parts = {
        "Course": [entry(page) for page in (CONTENTS, *NOTEBOOKS, *others)],
        "Use it": ["playground", entry(TEACHING), "download"],
        "Method": [f"{title} <{entry(file)}>" for file, title in METHOD.items()],
        "Results": [entry(GALLERY)],
        "Manual": [entry(page) for page in (*manual, ROOT / "CHANGELOG.md")],
    }
    trees = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```"])
        for caption, entries in parts.items()
    ]
    return "\n\n".join(["", *trees])


def entry(source: Path) -> str:
    return publish(source).relative_to(PAGES).as_posix()


def copy_katex() -> None:
    katex, target = fetch.NODE_MODULES / "katex", SITE / "_static/katex"
    shutil.copytree(katex / "dist/fonts", target / "fonts", dirs_exist_ok=True)
    for name in ("dist/katex.min.js", "dist/katex.min.css", "LICENSE"):
        copy(katex / name, target / Path(name).name)


if __name__ == "__main__":
    main()
