"""Write files whole or not at all."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block finishes."""
    path, target = Path(path), Path(os.path.realpath(path))  # a link is written through
    if path.exists() and not path.is_file():
        raise IsADirectoryError(f"cannot write {path}: a folder has that name, or a device")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    draft = target.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        draft.replace(target)
    except Exception as error:  # after a failed write, a library may fail again as it tidies up
        cause = error if isinstance(error, OSError) else error.__context__
        if isinstance(cause, OSError) and cause.errno and Path(cause.filename or draft) == draft:
            raise OSError(cause.errno, cause.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: str | Path, content: object) -> None:
    """Write strict JSON, without NaN or infinity, and with each flat list on one line."""
    text = json.dumps(content, indent=1, allow_nan=False)
    text = re.sub(r"\[\n[^][{}]*\n *\]", lambda flat: re.sub(r"\n *", "", flat[0]), text)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def writable_folder(path: str | Path, *names: str) -> Path:
    """Make the folder, and find out now, before any long work, whether `names` can go in it."""
    probe = Path(os.path.realpath(path), f".{os.getpid()}.probe")
    try:
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()  # on Windows, tempfile would retry for hours
        probe.unlink()
    except FileExistsError:
        raise OSError(f"cannot write in {path}: it is a file, not a folder") from None
    except OSError as error:
        raise OSError(f"cannot write in {path}: {error.strerror}") from None
    for name in names:
        if Path(path, name).is_dir():
            raise OSError(f"cannot write {Path(path, name)}: a folder has that name")
    return Path(path)
