"""Small pieces of Markdown."""


def fenced(code: str, language: str) -> str:
    return f"``````{language}\n{code}\n``````"


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def download(address: str, words: str) -> str:
    return f'<a href="{address}" download>{words}</a>'
