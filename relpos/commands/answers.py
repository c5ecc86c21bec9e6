"""Run a notebook, and take the verdict on each exercise where the student took it."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

import psutil

from .. import course
from ..course import CHECKS, check
from ..course.feedback import Feedback
from ..diagnosis.run_function import Function
from .notebook import Cell, Shell, read_cells
from .submissions import copy
from .worker import Stopped, Worker, describe

MOST_MEMORY = 4 * 2**30  # bytes for one notebook
WORST_TO_BEST = ["not written", "wrong", "uses relpos", "correct"]
TRAINS = r"\b(nn\.train|compare_schemes)\("
Verdict = tuple[str, Feedback]  # on the exercise of that name


def best(verdicts: Iterable[Verdict]) -> dict[str, Feedback]:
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
    cells = read_cells(path)
    if not _exercises_in(*cells):
        return
    marker = _Marker(Shell.instance(path, worker))
    course.check = marker.check  # for the notebook to import
    quick = [cell for cell in cells if not _is_slow(cell)]
    marker.run(quick)
    findings = [feedback.finding for feedback in best(marker.verdicts).values()]
    if quick != cells and "NameError" in "".join(findings):  # an answer may need a slow cell
        marker.run(cells)


def _exercises_in(*cells: Cell) -> list[str]:
    words = {word for cell in cells for word in re.findall(r"\w+", cell.source)}
    return [name for name in CHECKS if name in words]


def _is_slow(cell: Cell) -> bool:
    """Scripts and older notebooks have no tags. There, a slow cell trains and defines nothing."""
    only_trains = re.search(TRAINS, cell.source) and "def " not in cell.source
    return bool(cell.slow or only_trains) and not _exercises_in(cell)


class _Marker:
    def __init__(self, shell: Shell) -> None:
        self.shell, self.worker = shell, shell.worker
        self.verdicts: list[Verdict] = []
        self.stopped: list[object] = []  # answers that are not worth another wait

    def run(self, cells: list[Cell]) -> None:
        """Run the cells in order, until every exercise is correct."""
        unsettled = set(_exercises_in(*cells))
        for cell in cells:
            self._run_cell(cell)
            unsettled -= {name for name, feedback in self.verdicts if feedback.ok}
            if not unsettled:
                return
        for name in sorted(unsettled):
            self._check_by_name(name, "the last cell")

    def check(self, function: Function) -> Feedback:
        """`course.check` as the notebook calls it, with a record of the verdict."""
        name = getattr(function, "__name__", "")
        try:
            return self._record(name, check(function))
        except Stopped as error:
            self._fail(name, error)
            raise

    def _run_cell(self, cell: Cell) -> None:
        before, exercises = dict(self.shell.user_ns), _exercises_in(cell)
        error = self.shell.run(cell)
        # The lesson's own cells miss names whenever a slow cell has been skipped.
        if error and (exercises or not isinstance(error, NameError)):
            self.worker.send("note", f"{cell.name} {describe(error)}")
        for name in exercises:
            answer = self.shell.user_ns.get(name)
            has_def = re.search(rf"(?m)^def {name}\b", cell.source)
            if has_def and error and answer is before.get(name):  # it failed above the def
                self._fail(name, error)
            elif has_def and answer is not None and not callable(answer):  # the name was reused
                self._record(name, check(answer))
            else:
                self._check_by_name(name, cell.name)

    def _check_by_name(self, name: str, after: str) -> None:
        function = self.shell.user_ns.get(name)
        if callable(function) and function not in self.stopped:
            try:
                with self.worker.step(f"{name} after {after}"):
                    self._record(name, check(function))
            except BaseException as error:
                self._fail(name, error)

    def _fail(self, name: str, error: BaseException) -> None:
        if isinstance(error, Stopped):
            self.stopped.append(self.shell.user_ns.get(name))
        self._record(name, Feedback("wrong", f"{name}: not right yet", describe(error)))

    def _record(self, name: str, feedback: Feedback) -> Feedback:
        if name in CHECKS:
            self.verdicts.append((name, feedback))
            self.worker.send("result", (name, feedback))
        return feedback
