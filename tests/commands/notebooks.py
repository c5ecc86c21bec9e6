import json


def write_notebook(path, *sources, encoding="utf-8"):
    """A heading, and then a code cell for each source, so that the first of those is cell 2."""
    cells = [{"cell_type": "markdown", "source": "# Homework"}]
    cells += [{"cell_type": "code", "source": text.splitlines(keepends=True)} for text in sources]
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"nbformat": 4, "cells": cells}, indent=1, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    return path
