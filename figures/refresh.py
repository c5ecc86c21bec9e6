"""Bring the docs' tables and the gallery into step with the recorded results.

python figures/refresh.py           every table and every figure
python figures/refresh.py NAME ...  every table, and these figures
"""

import sys
from pathlib import Path

from relpos.commands.pictures import save_figure
from relpos.gallery.contents import FIGURES
from relpos.gallery.explorer import screenshot
from relpos.gallery.markdown import refreshed

ROOT = Path(__file__).parents[1]

if unknown := set(sys.argv[1:]) - FIGURES.keys():
    sys.exit(f"there is no figure {min(unknown)!r}; choose from {', '.join(FIGURES)}")
for page in (ROOT / "README.md", ROOT / "docs/studies.md"):
    page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
for name in sys.argv[1:] or FIGURES:
    path = ROOT / "figures" / f"{name}.{FIGURES[name].suffix or 'png'}"
    save_figure(FIGURES[name].figure(), path)
    if path.suffix == ".html":
        screenshot(path)
