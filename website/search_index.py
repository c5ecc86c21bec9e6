"""A Sphinx extension that writes every section's text for search.js.

Sphinx's own search finds only whole pages, does not count a word's uses, and cannot read a^K.
"""

import json
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from .places import SITE, write

Section = dict[str, Any]


def setup(app: Sphinx) -> None:
    app.connect("build-finished", write_index)


def write_index(app: Sphinx, failure: Exception | None) -> None:
    if failure:
        return
    pages = [
        name for name in sorted(app.env.found_docs) if "nosearch" not in app.env.metadata[name]
    ]
    found = [section for name in pages for section in sections(name, app.env.get_doctree(name))]
    write(SITE / "_static/sections.js", f"const SECTIONS = {json.dumps(found)};")


def sections(name: str, page: nodes.document) -> Iterator[Section]:
    for section in page.findall(nodes.section):
        parts = list(in_sight(section))
        is_top = section.parent is page
        yield {
            "address": f"{name}.html" if is_top else f"{name}.html#{section['ids'][0]}",
            "page": words(page.next_node(nodes.title)),
            "heading": words(section.next_node(nodes.title)),
            "paragraphs": [words(text) for part in parts for text in part.findall(nodes.paragraph)],
            "code": [code.astext() for part in parts for code in part.findall(nodes.literal_block)],
        }


def in_sight(section: nodes.section) -> Iterator[nodes.Node]:
    """A section's own parts, without the answers and solutions that are folded away."""
    folds = 0
    for part in section.children:
        if isinstance(part, nodes.raw):
            folds += part.astext().count("<details") - part.astext().count("</details")
        elif not folds and not isinstance(part, nodes.section):
            yield part


def words(node: nodes.Node) -> str:
    """Its text, with each formula between \\( and \\)."""
    if isinstance(node, nodes.math):
        return rf"\({node.astext()}\)"
    if isinstance(node, nodes.raw):
        return ""
    return str(node) if isinstance(node, nodes.Text) else "".join(map(words, node.children))
