"""What a reader can take away: the source, the wheel, the figures as PDF, and the licences."""

import json
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

from .fetch import NODE_MODULES
from .places import BUILD, ROOT, SITE, copy, empty, read, run_module, write

LISTING = "FILES.txt"  # in the source's zip, which has no git to say what belongs to the project


def source() -> None:
    """Only the project's own files: its folder may also hold a class's notebooks and marks."""
    if (ROOT / LISTING).exists():
        listing = read(ROOT / LISTING)
    elif (ROOT / ".git").exists():
        command = ["git", "-c", "core.quotePath=false", "ls-files"]
        listing = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    else:
        sys.exit("git tells the site which files to offer as the source. Run: git init; git add .")
    with ZipFile(SITE / "relpos-source.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"relpos/{LISTING}", listing)
        for name in listing.splitlines():
            if name != LISTING and (ROOT / name).is_file():
                archive.write(ROOT / name, f"relpos/{name}")


def wheel() -> str:
    """Build it, and return its name."""
    run_module("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", SITE, ROOT)
    return next(SITE.glob("*.whl")).name


def figures() -> None:
    """Each beside the gallery, and all in one zip."""
    folder = empty(BUILD / "pdf")
    run_module("relpos", "figures", "--format", "pdf", "--out", folder, quiet=True)
    with ZipFile(SITE / "relpos-figures.zip", "w", ZIP_DEFLATED) as archive:
        for path in sorted(folder.glob("*.pdf")):
            archive.write(path, f"relpos-figures/{path.name}")
            copy(path, SITE / "figures" / path.name)


def licences() -> None:
    """The notices of the npm packages, since a minified script has lost them."""
    notices = []
    for folder in sorted([*NODE_MODULES.glob("[a-z]*"), *NODE_MODULES.glob("@*/*")]):
        package = json.loads(read(folder / "package.json"))
        heading = "{name} {version} ({license})".format_map(package)
        notices += [heading, *map(read, folder.glob("LICENSE*"))]
    write(SITE / "licences.txt", "\n\n".join(notices))
