"""Write files whole or not at all. A command also keeps any file that was there before."""

import filecmp
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREVIOUS = "previous"  # the folder, beside a command's output, that holds the earlier files


def check_output(*paths: Path, suffix: str = "", inputs: Collection[str | Path] = ()) -> None:
    """Make each output's folder, and refuse now, before any work, what must not be written."""
    for path in paths:
        if suffix and path.suffix.lower() != suffix:
            raise ValueError(f"cannot write {path}: the name must end in {suffix}")
        writable_folder(path.parent)
        if (target := _target(path)).exists():
            if any(os.path.exists(given) and target.samefile(given) for given in inputs):
                raise ValueError(f"cannot write {path}: it is one of the inputs")
            if os.path.lexists(previous := target.with_name(PREVIOUS)):
                writable_folder(previous)


@contextmanager
def writing(*paths: Path, outdated: Iterable[Path] = ()) -> Iterator[dict[str, Path]]:
    """Yield a draft for each of a command's outputs, by file name. No file is destroyed.

    Nothing changes unless the block finishes. Then each file that differs from its draft moves
    to ``previous/``, and the draft takes its place. An `outdated` file with no draft moves too.
    """
    with ExitStack() as stack:
        drafts = {path.name: stack.enter_context(replacing(path)) for path in paths}
        yield drafts
        taken = [path for path in paths if path.is_file()]
        earlier = [path for path in taken if not filecmp.cmp(path, drafts[path.name], False)]
        earlier += [path for path in outdated if path not in paths and path.is_file()]
        if earlier:
            _set_aside([_target(path) for path in earlier])
    print("Wrote", *paths, sep="\n  " if len(paths) > 1 else " ")


def _set_aside(files: list[Path]) -> None:
    """Move each to ``previous/STEM.N.SUFFIX``. They share N, which is above every earlier one."""
    folders = sorted({file.with_name(PREVIOUS) for file in files})
    names = [name for folder in folders for name in os.listdir(writable_folder(folder))]
    numbers = [int(part) for name in names for part in name.split(".") if part.isdecimal()]
    number = max(numbers, default=0) + 1
    kept = {file: file.with_name(PREVIOUS) / f"{file.stem}.{number}{file.suffix}" for file in files}
    for file, place in kept.items():
        place.touch(exist_ok=False)  # in case another run has just chosen the same number
        file.replace(place)
    new_names = ", ".join(place.name for place in kept.values())
    print(f"Moved what was there before to {' and '.join(map(str, folders))}: {new_names}")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft, which takes the place and the permissions of `path` if the block finishes."""
    path = Path(path)
    target = _target(path)
    old = target.stat() if target.exists() else None
    draft = target.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        if old:
            draft.touch(0o600)  # the old file may be private
        yield draft
        if old:
            with suppress(AttributeError, OSError):  # Windows has no groups; we may not be in it
                os.chown(draft, -1, old.st_gid)
            draft.chmod(old.st_mode)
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


def writable_folder(path: str | Path) -> Path:
    """Make the folder, and find out now, before any long work, whether files can go in it."""
    probe = Path(os.path.realpath(path), f".{os.getpid()}.probe")
    try:
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()  # on Windows, tempfile would retry for hours
        probe.unlink()
    except FileExistsError:
        raise OSError(f"cannot write in {path}: it is a file, not a folder") from None
    except OSError as error:
        raise OSError(f"cannot write in {path}: {error.strerror}") from None
    return Path(path)


def _target(path: Path) -> Path:
    """The file that writing to `path` changes, since a link is written through."""
    target = Path(os.path.realpath(path))
    if path.exists() and not path.is_file():
        raise IsADirectoryError(f"cannot write {path}: a folder has that name, or a device")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    return target
