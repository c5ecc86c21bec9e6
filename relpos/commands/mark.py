"""`relpos mark`: one CSV of marks for a class's notebooks, by the course's own checks."""

import csv
import re
from collections import Counter
from functools import partial
from pathlib import Path, PurePath
from textwrap import shorten
from zipfile import BadZipFile

from joblib import Parallel, delayed
from tqdm import tqdm

from ..course import CHECKS
from ..extras import require
from ..files import PREVIOUS, check_output, writing
from .submissions import expand, files_of, lying_in
from .worker import run_apart

MOST_FAILURES = 10  # of a notebook's cells, in its notes
EXCEL = "utf-8-sig"  # it needs the byte order mark
Row = dict[str, str]


def run(files: list[str], out: Path, timeout: float) -> None:
    require("IPython", "tutorials")
    given = [path for name in files for path in expand(name)]
    check_output(out, suffix=".csv", inputs=given)
    found = [entry for path in given for entry in lying_in(path) or [path]]
    ours = [out.resolve(), out.resolve().with_name(PREVIOUS)]
    submissions = {path.absolute(): path for path in found if path.resolve() not in ours}
    if all(path.is_dir() and not lying_in(path) for path in submissions.values()):
        raise ValueError(f"there is no notebook in {', '.join(files)}")

    threads = Parallel(-1, "threading", return_as="generator")  # each only waits for a worker
    marked = threads(delayed(_rows)(path, timeout) for path in submissions.values())
    _write([row for rows in tqdm(marked, "marking", len(submissions)) for row in rows], out)


def _write(rows: list[Row], out: Path) -> None:
    exercises = [name for name in CHECKS if any(name in row for row in rows)]
    with writing(out) as drafts, open(drafts[out.name], "w", encoding=EXCEL, newline="") as file:
        table = csv.DictWriter(file, ["file", *exercises, "notes"])
        table.writeheader()
        table.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)
    counts = Counter(row[name] for row in rows for name in exercises if name in row)
    print(f"{len(rows)} rows", *(f"{count} {mark}" for mark, count in counts.items()), sep=", ")


def _rows(submission: Path, timeout: float) -> list[Row]:
    """A row for each file that holds an exercise or cannot be read, and at least one."""
    try:
        files = files_of(submission)
    except (OSError, ValueError, BadZipFile, NotImplementedError) as error:
        return [{"file": str(submission), "notes": str(error)}]
    rows = []
    for name, file in files.items():
        place = submission if file == submission else submission / name
        if name.suffix.lower() in (".ipynb", ".py") and not file.is_dir():
            if any((row := _mark(submission, name, timeout)).values()):
                rows.append({"file": str(place), **row})
        elif name.suffix.lower() == ".zip" and place.is_file():
            rows += _rows(place, timeout)
        elif name.suffix.lower() == ".zip":
            rows.append({"file": str(place), "notes": "a zip within a zip is not unpacked"})
    return rows or [{"file": str(submission), "notes": "no exercise was found in a .ipynb or .py"}]


def _mark(submission: Path, name: PurePath, timeout: float) -> Row:
    """The marks and the notes of one file: none, if it holds no exercise."""
    from .answers import best, mark_copy

    verdicts, failures = run_apart(partial(mark_copy, submission.absolute(), name), timeout)
    feedback = best(verdicts)
    marks: Row = {exercise: found.mark for exercise, found in feedback.items()}
    notes = [f"{key}: {found.finding}" for key, found in feedback.items() if found.finding]
    notes += failures[:MOST_FAILURES]
    return marks | {"notes": "; ".join(shorten(note, 500) for note in notes)}


def _as_text(cell: str) -> str:
    """Spell out what cannot be printed, and keep a spreadsheet from seeing a formula."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
