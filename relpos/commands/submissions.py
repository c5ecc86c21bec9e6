"""Find what was handed in, and the files that each submission holds."""

import glob
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePath, PureWindowsPath

MOST_MEGABYTES, MOST_FILES = 200, 10_000  # in a zip, once unpacked
LEFT_BY_TOOLS = ("__MACOSX", "__pycache__", "site-packages")
Files = dict[PurePath, Path | zipfile.Path]  # with folders, by their names in the submission


def expand(name: str) -> list[Path]:
    """The paths that a name stands for. On Windows, a pattern arrives as it was typed."""
    matches = [name] if os.path.lexists(name) else sorted(glob.glob(name, recursive=True))
    if not matches:
        raise FileNotFoundError(f"there is no file {name}")
    return [Path(match) for match in matches]


def lying_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not _is_clutter(path.name)]


def files_of(submission: Path) -> Files:
    if submission.is_dir():
        return {path.relative_to(submission): path for path in _below(submission)}
    if submission.suffix.lower() == ".zip":
        return _in_zip(zipfile.ZipFile(submission))
    return {PurePath(submission.name): submission}


def copy(submission: Path, folder: Path, needed: PurePath) -> None:
    """Copy or unpack it. A file that cannot be read is left out, unless it is the `needed` one."""
    for name, file in files_of(submission).items():
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if file.is_dir():
                (folder / name).mkdir(exist_ok=True)
            elif file.is_file():
                (folder / name).write_bytes(file.read_bytes())
        except Exception as error:  # a damaged zip raises errors of many kinds
            if name == needed:
                raise ValueError(f"cannot read {name}: {error}") from None


def _below(folder: Path) -> Iterator[Path]:
    for path in lying_in(folder):
        yield path
        if path.is_dir() and not path.is_symlink():
            yield from _below(path)


def _in_zip(archive: zipfile.ZipFile) -> Files:
    files: Files = {}
    size = 0
    for entry in archive.infolist():
        name = PureWindowsPath(entry.filename)  # which knows both slashes, and drives
        if name.anchor or ".." in name.parts:
            raise ValueError(f"not unpacked: {entry.filename} points outside the zip")
        if not any(map(_is_clutter, name.parts)):
            files[PurePath(*name.parts)] = zipfile.Path(archive, entry.filename)
            size += entry.file_size
    if size > MOST_MEGABYTES * 10**6 or len(files) > MOST_FILES:
        raise ValueError(
            f"not unpacked: too large (over {MOST_MEGABYTES} MB or {MOST_FILES} files)"
        )
    return files


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in LEFT_BY_TOOLS
