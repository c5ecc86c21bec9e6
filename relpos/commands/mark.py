"""`relpos mark`: one CSV of marks for a class's notebooks, by the course's own checks."""

import csv
import io
import re
from collections import Counter
from functools import partial
from itertools import chain
from multiprocessing.pool import ThreadPool
from pathlib import Path, PurePath
from textwrap import shorten
from zipfile import BadZipFile

from joblib import cpu_count
from tqdm import tqdm

from ..course import CHECKS
from ..files import PREVIOUS, check_output, writing
from .submissions import expand, files_of, lying_in
from .worker import check_setup, run_apart

MOST_FAILURES = 10  # of a notebook's cells, in its notes
Row = dict[str, str]


def run(files: list[str], out: Path, timeout: float) -> None:
    check_setup(timeout, ipython=True)
    given = [path for name in files for path in expand(name)]
    check_output(out, suffix=".csv", inputs=given)
    found = []
    for path in given:
        inside = lying_in(path) if path.is_dir() else []
        found += inside or [path]
    ours = [out.resolve(), out.resolve().with_name(PREVIOUS)]
    submissions = {path.absolute(): path for path in found if path.resolve() not in ours}
    if all(path.is_dir() and not lying_in(path) for path in submissions.values()):
        raise ValueError(f"there is no notebook in {', '.join(files)}")

    with ThreadPool(cpu_count()) as pool:  # each thread only waits for a worker
        marked = pool.imap(partial(_rows, timeout=timeout), submissions.values())
        progress = tqdm(marked, "marking", len(submissions), unit="submission")
        rows = list(chain.from_iterable(progress))
    _write(rows, out)


def _write(rows: list[Row], out: Path) -> None:
    exercises = [name for name in CHECKS if any(name in row for row in rows)]
    table = csv.DictWriter(text := io.StringIO(), ["file", *exercises, "notes"])
    table.writeheader()
    table.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)
    with writing(out) as drafts:
        drafts[out.name].write_bytes(text.getvalue().encode("utf-8-sig"))  # as Excel wants it
    counts = Counter(row[name] for row in rows for name in exercises if name in row)
    summary = ", ".join(f"{count} {mark}" for mark, count in counts.most_common())
    print(f"Wrote {out}: {summary or 'no exercise was found'}.")
    print(f"{sum(bool(row['notes']) for row in rows)} of its {len(rows)} rows have notes.")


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
            if row := _mark(submission, name, timeout):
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
    row: Row = {}
    notes = []
    for exercise, feedback in best(verdicts).items():
        row[exercise] = feedback.mark
        if feedback.finding:
            notes.append(f"{exercise}: {feedback.finding}")
    if row or failures:
        row["notes"] = "; ".join(shorten(note, 500) for note in notes + failures[:MOST_FAILURES])
    return row


def _as_text(cell: str) -> str:
    """Spell out what cannot be printed, and keep a spreadsheet from seeing a formula."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
