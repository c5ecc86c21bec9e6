"""Bring the docs' tables and the gallery into step with the recorded results.

python figures/refresh.py           every table and every figure
python figures/refresh.py NAME ...  every table, and these figures
"""

import shutil
import sys
from pathlib import Path

from generated import refreshed
from playwright.sync_api import sync_playwright

from relpos.commands.figures import DPI
from relpos.commands.pictures import save_figure
from relpos.studies import FIGURES

ROOT = Path(__file__).parents[1]


def screenshot(path):
    """Save a picture of the explorer beside it, pointing at the hidden character."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": 1180, "height": 740})
        tab.goto(path.resolve().as_uri())
        hidden = tab.locator("[data-i]", has_text="_")
        hidden.click()
        tab.click(f"[data-j='{int(hidden.get_attribute('data-i')) - 1}']")  # the key before it
        tab.locator("body").screenshot(path=path.with_suffix(".png"))


if unknown := set(sys.argv[1:]) - FIGURES.keys():
    sys.exit(f"there is no figure {min(unknown)!r}; choose from {', '.join(FIGURES)}")
for page in (ROOT / "README.md", ROOT / "docs/studies.md"):
    page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
for name in sys.argv[1:] or FIGURES:
    path = ROOT / "figures" / f"{name}.{FIGURES[name].suffix or 'png'}"
    save_figure(FIGURES[name].figure(), path, DPI)
    if path.suffix == ".html":
        screenshot(path)
