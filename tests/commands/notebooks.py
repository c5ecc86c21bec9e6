import json


def write_notebook(path, *sources, encoding="utf-8"):
    """A heading, and then a code cell for each source, so that the first of those is cell 2.

    A source that starts with "# slow" gets that tag.
    """
    cells = [{"cell_type": "markdown", "source": "# Homework"}]
    for source in sources:
        metadata = {"tags": ["slow"] if source.startswith("# slow") else []}
        lines = source.splitlines(keepends=True)
        cells.append({"cell_type": "code", "metadata": metadata, "source": lines})
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"nbformat": 4, "cells": cells}, indent=1, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    return path
