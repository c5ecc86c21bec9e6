"""A Sphinx extension that gives headings and pictures their words, and typesets a^K and a^V."""

import re

from docutils import nodes
from sphinx.application import Sphinx

from relpos.studies import FIGURES

from .markup import download

TABLE = re.compile(r"(\ba\^[KV]\b)")


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", polish, priority=400)  # before the headings go into the menus


def polish(app: Sphinx, page: nodes.document) -> None:
    if app.env.docname == "figures/README":
        present_figures(page)
    if app.env.docname in ("docs/studies", "docs/site", "docs/pictures"):
        capitalise_headings(page)
    describe_pictures(page)
    typeset_tables(page)


def present_figures(gallery: nodes.document) -> None:
    """Head each figure by its question, not its file's name, and offer it as PDF."""
    for section in gallery.findall(nodes.section):
        heading = section.next_node(nodes.title)
        name = heading.astext()
        if name not in FIGURES:
            continue
        heading[:] = [nodes.Text(FIGURES[name].question)]
        if not FIGURES[name].suffix:
            link = download(f"{name}.pdf", "Download as PDF")
            section += nodes.raw("", f"<p>{link}</p>", format="html")


def capitalise_headings(page: nodes.document) -> None:
    """Some are in lower case, or a study's bare name, so that JupyterLab can link to them."""
    for heading in page.findall(nodes.title):
        name = heading.astext()
        if name in FIGURES:
            heading[:] = [nodes.Text("The study "), nodes.literal(name, name)]
        elif isinstance(heading[0], nodes.Text):
            heading[0] = nodes.Text(heading[0][0].upper() + heading[0][1:])


def describe_pictures(page: nodes.document) -> None:
    """Give a cell's pictures the `alt` of its metadata: one text for all, or a list."""
    for cell in page.findall(nodes.container):
        if words := cell.get("cell_metadata", {}).get("alt"):
            for number, picture in enumerate(cell.findall(nodes.image)):
                picture["alt"] = words if isinstance(words, str) else words[number]


def typeset_tables(page: nodes.document) -> None:
    verbatim = (nodes.literal, nodes.math, nodes.FixedTextElement, nodes.raw)
    for text in list(page.findall(nodes.Text)):
        if TABLE.search(text) and not isinstance(text.parent, verbatim):
            pieces = [
                nodes.math(piece, piece) if TABLE.fullmatch(piece) else nodes.Text(piece)
                for piece in TABLE.split(text)
            ]
            text.parent.replace(text, pieces)
