"""`relpos mark`: one CSV of marks for a class's notebooks, by the course's own checks."""

import csv
import glob
import os
import re
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from textwrap import shorten
from types import FrameType

from tqdm import tqdm

from ..course import CHECKS, check
from ..diagnosis.run_function import Function, users_line
from ..files import replacing, writable_folder
from ..studies.workers import cores
from .check import is_notebook
from .worker import check_setup, run_apart

BUILT_BY = {  # a function of relpos, and the exercises whose task is to build it
    "relative_index": ["row_of", "cached_index"],
    "forward": ["my_attention"],
    "sum_by_row": ["sum_by_row_with_one_hot", "d_a_k_by_loops"],
    "backward": ["my_gradients", "hunted_gradients"],
    "split_heads": ["split_heads"],
    "rotate": ["my_rope"],
    "alibi_bias": ["alibi_bias"],
}
MOST_MEMORY = 4 * 2**30  # bytes for one file


def run(files: list[str], out: Path, timeout: float) -> None:
    check_setup(timeout, ipython=True)
    if out.suffix.lower() in (".ipynb", ".py"):
        raise ValueError(f"--out names the CSV to write, and must not replace {out}")
    paths = list({path.absolute(): path for name in files for path in _find(name)}.values())
    if not paths:
        raise ValueError(f"there is no notebook in {', '.join(files)}")
    writable_folder(out.parent, out.name)
    with ThreadPool(cores()) as pool:  # each thread only waits for a worker
        marked = pool.imap(partial(_row, timeout=timeout), paths)
        rows = list(tqdm(marked, "marking", len(paths), unit="file"))
    exercises = [name for name in CHECKS if any(row.get(name) for row in rows)]
    with replacing(out) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.DictWriter(file, ["file", *exercises, "notes"], extrasaction="ignore")
        table.writeheader()
        table.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)
    counts = Counter(row[name] for row in rows for name in exercises if row.get(name))
    summary = ", ".join(f"{count} {mark}" for mark, count in counts.most_common())
    print(f"Wrote {out}: {summary or 'no exercise was found'}.")
    print(f"{sum(bool(row['notes']) for row in rows)} of its {len(rows)} rows have notes.")


def _find(name: str) -> Iterator[Path]:
    """The files that a name stands for. On Windows, a pattern arrives as it was typed."""
    matches = [name] if os.path.lexists(name) else sorted(glob.glob(name, recursive=True))
    if not matches:
        raise FileNotFoundError(f"there is no file {name}")
    for match in matches:
        if not os.path.isdir(match):
            yield Path(match)
            continue
        for inside in sorted(glob.glob("**/*.*", root_dir=match, recursive=True)):  # none hidden
            suffix = (path := Path(match, inside)).suffix.lower()
            if suffix == ".ipynb" or (suffix == ".py" and path.is_file() and is_notebook(path)):
                yield path


def _row(path: Path, timeout: float) -> dict[str, str]:
    """Mark one file. If an answer stops the worker, a new worker goes on with the next answer."""
    marks: dict[str, str] = {}
    notes: list[str] = []
    while True:
        job = partial(_mark_answers, path.absolute(), done=list(marks))
        replies, failure = run_apart(job, timeout, ipython=True, quiet=True)
        if not replies:
            notes.append(failure.removeprefix("raised ValueError:"))
            break
        (todo, on_opening), *answers = replies
        notes += on_opening
        if len(answers) < len(todo):
            answers.append(("wrong", [f"{todo[len(answers)]}: {failure}"]))
        for name, (mark, on_answer) in zip(todo, answers, strict=False):
            marks[name] = mark
            notes += on_answer
        if len(answers) == len(todo):
            break
    summary = "; ".join(dict.fromkeys(shorten(note, 300) for note in notes))
    return {"file": str(path), **marks, "notes": shorten(summary, 5000)}


def _mark_answers(path: Path, done: list[str]) -> Iterator[tuple[object, list[str]]]:
    """In the worker: yield the exercises to mark, and then each one's mark, with the notes."""
    from .notebook import Notebook

    with suppress(ImportError, ValueError):  # Windows has no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    notebook = Notebook(path, notes := list[str]())
    # The text has the definitions that Python cannot read, and `functions` those from `%run`.
    defined = Counter(re.findall(r"(?m)^def (\w+)", notebook.text))
    named = {*defined, *notebook.functions()}.union(*(s.sets for s in notebook.statements))
    todo = [name for name in CHECKS if name in named and name not in done]
    yield todo, notes if todo else [*notes, "no exercise was found"]
    for name in todo:
        if defined[name] > 1:
            notes.append(f"{name} is defined {defined[name]} times; the last that ran is marked")
        if function := notebook.functions(name).get(name):
            yield _mark(name, function), notes
        else:  # its cell failed, or else it is only a variable with an exercise's name
            yield "wrong" if name in defined else "", notes


def _mark(name: str, function: Function) -> str:
    borrowed = [str(getattr(function, "__module__", "")).startswith("relpos.")]  # only renamed

    def watch(frame: FrameType, *_: object) -> None:
        """Told of every call. The checks call relpos too, but not from a student's line."""
        is_task = name in BUILT_BY.get(frame.f_code.co_name, ())
        if is_task and frame.f_globals.get("__name__", "").startswith("relpos."):
            borrowed.append(bool(users_line(traceback.walk_stack(frame))))

    with suppress(AttributeError):
        function.__name__ = name  # by which `check` knows the exercise; it may be a lambda
    sys.settrace(watch)
    feedback = check(function)
    sys.settrace(None)
    if feedback.ok:
        return "uses relpos" if any(borrowed) else "correct"
    return "wrong" if feedback.written else "not written"


def _as_text(cell: str) -> str:
    """Spell out what cannot be printed, and keep a spreadsheet from seeing a formula."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
