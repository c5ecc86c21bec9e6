"""`relpos vectors`."""

from pathlib import Path

from ..files import writable_folder, write_json
from .vector_cases import vectors


def run(out: Path) -> None:
    writable_folder(out.parent, out.name)
    content = vectors()
    write_json(out, content)
    print(f"Wrote {len(content['cases'])} cases to {out}")
