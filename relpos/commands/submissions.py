"""Find what was handed in, and the files that each submission holds."""

import glob
import os
import zipfile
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
    entries = folder.iterdir() if folder.is_dir() else []
    return sorted(path for path in entries if not _is_clutter(PurePath(path.name)))


def files_of(submission: Path) -> Files:
    if submission.is_dir():
        names = sorted(path.relative_to(submission) for path in submission.rglob("*"))
        return {name: submission / name for name in names if not _is_clutter(name)}
    if submission.suffix.lower() == ".zip":
        return _in_zip(zipfile.ZipFile(submission))
    return {PurePath(submission.name): submission}


def copy(submission: Path, folder: Path, needed: PurePath) -> None:
    """Copy or unpack it. A file that cannot be read is left out, unless it is the `needed` one."""
    for name, file in files_of(submission).items():
        try:
            if file.is_dir():
                (folder / name).mkdir(parents=True, exist_ok=True)
            elif file.is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(file.read_bytes())
        except Exception as error:  # a damaged zip raises errors of many kinds
            if name == needed:
                raise ValueError(f"cannot read {name}: {error}") from None


def _in_zip(archive: zipfile.ZipFile) -> Files:
    files: Files = {}
    size = 0
    for entry in archive.infolist():
        name = PureWindowsPath(entry.filename)  # which knows both slashes, and drives
        if name.anchor or ".." in name.parts:
            raise ValueError(f"not unpacked: {entry.filename} points outside the zip")
        if not _is_clutter(name):
            files[PurePath(*name.parts)] = zipfile.Path(archive, entry.filename)
            size += entry.file_size
    if size > MOST_MEGABYTES * 10**6 or len(files) > MOST_FILES:
        raise ValueError(f"too large to unpack: over {MOST_MEGABYTES} MB or {MOST_FILES} files")
    return files


def _is_clutter(name: PurePath) -> bool:
    return any(part.startswith(".") or part in LEFT_BY_TOOLS for part in name.parts)
