"""Run a notebook, and take the verdict on each exercise where the student took it."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePath

import psutil

from .. import course
from ..course import check
from ..course.feedback import Feedback
from ..diagnosis.run_function import Function
from .notebook import Cell, Shell, exercises_in, read_cells
from .submissions import copy
from .worker import Worker, describe

MOST_MEMORY = 4 * 2**30  # bytes for one notebook
WORST_TO_BEST = ["not written", "wrong", "uses relpos", "correct"]


def best(verdicts: Iterable[tuple[str, Feedback]]) -> dict[str, Feedback]:
    """Each exercise's best verdict, or the last of several that are as good."""
    return dict(sorted(verdicts, key=lambda verdict: WORST_TO_BEST.index(verdict[1].mark)))


def mark_copy(submission: Path, name: PurePath, worker: Worker) -> None:
    """A job: take the verdicts of one file, in a scratch copy of its submission."""
    copy(submission, worker.scratch, needed=name)
    # `python -m relpos` opens the marker's folder to imports, and the solutions may be there.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path.cwd()]
    with suppress(AttributeError, psutil.Error):  # only Linux has it, and it may be lower already
        psutil.Process().rlimit(psutil.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    take_verdicts(worker.scratch / name, worker)


def take_verdicts(path: Path, worker: Worker) -> None:
    """A job: run the file's cells, and send each verdict."""
    cells, marker = read_cells(path), _Marker.instance(path, worker)
    course.check = marker.check  # for the notebook to import
    marker.unsettled = {name for cell in cells for name in exercises_in(cell.source)}
    marker.run_all([cell for cell in cells if not cell.slow])
    lacking = set(re.findall(r"name '(\w+)' is not defined", marker.findings))
    if any(lacking.intersection(re.findall(r"\w+", cell.source)) for cell in cells if cell.slow):
        marker.run_all(cells)


class _Marker(Shell):
    unsettled: set[str]  # the exercises that are not correct yet
    findings = ""

    def run_all(self, cells: list[Cell]) -> None:
        for cell in takewhile(lambda _: self.unsettled, cells):
            self.run_and_check(cell)
        for name in sorted(self.unsettled):
            self.check_by_name(name)

    def check(self, function: Function) -> Feedback:
        """`course.check` as the notebook calls it, with a record of the verdict."""
        return self._record(getattr(function, "__name__", ""), check(function))

    def run_and_check(self, cell: Cell) -> None:
        before = dict(self.user_ns)
        error = self.run(cell)
        for name in exercises_in(cell.source):
            answer, has_def = self.user_ns.get(name), re.search(rf"(?m)^def {name}\b", cell.source)
            if has_def and error and answer is before.get(name):  # it failed above the def
                self._fail(name, error)
            elif has_def and answer is not None and not callable(answer):  # the name was reused
                self._record(name, check(answer))
            self.check_by_name(name)

    def check_by_name(self, name: str) -> None:
        if name in self.unsettled and callable(function := self.user_ns.get(name)):
            try:
                with self.worker.step(f"{name} after {self.cell}"):
                    self._record(name, check(function))
            except BaseException as error:
                self._fail(name, error)

    def _fail(self, name: str, error: BaseException) -> None:
        self._record(name, Feedback("wrong", f"{name}: not right yet", describe(error)))

    def _record(self, name: str, feedback: Feedback) -> Feedback:
        if name in course.CHECKS:
            self.worker.send("result", (name, feedback))
        self.findings += feedback.finding
        if feedback:
            self.unsettled.discard(name)
        return feedback
