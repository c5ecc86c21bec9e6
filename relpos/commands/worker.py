"""Run someone's code in a process of its own, so that a verdict comes back whatever it does.

This keeps accidents out of the verdict. It is no sandbox: the code can do all that its user can.
"""

import faulthandler
import os
import pickle
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, NoReturn

from ..diagnosis.run_function import Function, describe_error
from . import guard

GRACE = 1  # seconds for interrupted code to stop, before its process is ended
TOO_SLOW = "still running after {:g} s (--timeout); an endless loop?"
Replies = dict[str, list[Any]]  # by kind


class Stopped(KeyboardInterrupt):
    """A step ran out of time, or ended an earlier worker. It acts as Jupyter's stop button does."""


class Worker:
    """What a job is given, to time its steps and to send back what it finds."""

    def __init__(self, timeout: float, fatal: dict[str, str]) -> None:
        self.timeout, self.fatal = timeout, fatal
        self.scratch = Path(tempfile.mkdtemp())  # within the folder that the guard removes
        self.replies = os.fdopen(os.dup(1), "wb", buffering=0)

    def send(self, kind: str, content: object) -> None:
        """Send a "result" or a "note" at once, so that no later crash can lose it."""
        self.replies.write(pickle.dumps((kind, content)))

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Interrupt the block when its time is up. If it does not stop, end the process."""
        if name in self.fatal:
            raise Stopped(self.fatal[name])
        self.send("step", (name, time.time()))
        faulthandler.dump_traceback_later(self.timeout + GRACE, exit=True, file=2)
        self._set_alarm(self.timeout)
        try:
            yield
        finally:
            self._set_alarm(0)

    def _set_alarm(self, seconds: float) -> None:
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, self._interrupt)
            signal.setitimer(signal.ITIMER_REAL, seconds)

    def _interrupt(self, *_: object) -> NoReturn:
        raise Stopped(TOO_SLOW.format(self.timeout))


def describe(error: BaseException) -> str:
    return describe_error(error).removeprefix("raised Stopped: ")


def run_apart(job: Function, timeout: float, quiet: bool = True) -> tuple[list[Any], list[str]]:
    """Return the results and the notes that ``job(worker)`` sends. Any error is the last note.

    If a step ends the worker, a new worker starts again, and that step raises `Stopped` at once.
    """
    replies: Replies = defaultdict(list)
    fatal: dict[str, str] = {}  # each step that ended a worker, and how
    while True:
        replies["step"] = []
        status = _run_once(pickle.dumps((job, timeout, fatal)), quiet, replies)
        if replies["done"]:
            return replies["result"], list(dict.fromkeys(replies["note"]))
        if not replies["step"]:  # so another worker would end in the same way
            return replies["result"], [f"Python ended with status {status} before any code ran"]
        name, started = replies["step"][-1]
        crash = f"the code ended Python itself, with status {status}"
        fatal[name] = TOO_SLOW.format(timeout) if time.time() - started > timeout else crash


def _run_once(request: bytes, quiet: bool, replies: Replies) -> int:
    folder = tempfile.mkdtemp(prefix="relpos-")
    Path(folder, "request").write_bytes(request)
    # The same packages as this process has, and no window for a plot to wait in.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "MPLBACKEND": "Agg"}
    env |= {"TMPDIR": folder, "OPENBLAS_NUM_THREADS": "1"}  # the arrays are tiny
    python, code = [sys.executable, "-B", "-P"], f"from {__name__} import serve; serve()"
    command = [*python, guard.__file__, folder, *python, "-c", code]
    with tempfile.TemporaryFile() as file:
        streams: Any = {"stdin": PIPE, "stdout": file, "stderr": DEVNULL if quiet else PIPE}
        with Popen(command, env=env, start_new_session=True, **streams) as process:
            while process.stderr and (line := process.stderr.readline(2**16)):
                sys.stderr.write(line.decode(errors="replace").replace("\r\n", "\n"))
            status = process.wait()
        file.seek(0)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(file)
                replies[kind].append(content)
    return status


def serve() -> None:
    """The worker's program."""
    job, timeout, fatal = pickle.loads(Path(os.environ["TMPDIR"], "request").read_bytes())
    worker = Worker(timeout, fatal)
    os.dup2(2, 1)  # prints go to stderr, away from the replies
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace")
    try:
        job(worker)
    except BaseException as error:
        cause = describe(error).removeprefix("raised ValueError: ")
        worker.send("note", cause.replace(f"{worker.scratch}{os.sep}", ""))
    worker.send("done", True)
    guard.kill_descendants()  # only on Linux can the guard find them once this process has ended
    os._exit(0)  # without waiting for the job's threads
