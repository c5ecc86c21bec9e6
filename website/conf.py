"""Sphinx's settings. `build.py` prepares the pages that it reads."""

from sphinx.application import Sphinx

import relpos
from website.live import EDITION

project = html_title = "relpos"
release = relpos.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.githubpages",  # without it, GitHub Pages leaves out _static
    "website.polish",
    "website.search_index",
]

nb_execution_mode = "off"  # show the stored outputs
myst_enable_extensions = ["dollarmath", "attrs_inline"]
myst_heading_anchors = 6
highlight_language = "text"
smartquotes = False  # it would make a dash of the -- in a flag

html_theme = "furo"
templates_path = ["templates"]
html_context = {"edition": EDITION}
html_static_path = ["static"]
html_css_files = ["katex/katex.min.css", "site.css"]
html_js_files = ["site.js"]
html_copy_source = html_show_copyright = html_use_index = False

# Sphinx marks up formulas for MathJax, and loads this script. site.js then calls KaTeX.
mathjax_path = "katex/katex.min.js"
myst_update_mathjax = False


def setup(app: Sphinx) -> None:
    app.set_html_assets_policy("always")  # a title in the menu may hold a formula
