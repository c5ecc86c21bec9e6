"""Run someone's code in a process of its own, so that a verdict comes back whatever it does.

This keeps accidents out of the verdict. It is no sandbox: the code can do all that its user can.
"""

import faulthandler
import importlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from subprocess import DEVNULL, PIPE
from typing import IO, Any, NoReturn

from ..diagnosis.run_function import describe_error, users_line
from ..extras import require

GRACE = 1  # seconds for the worker to say where it was when its time ran out
LONGEST = 1e6  # seconds: the longest wait that every system can time
TOO_SLOW = "still running after {:g} s (--timeout); an endless loop?"
# Shell commands: wait for the end of stdin; kill a process and all that it started.
WAIT, KILL = "read line; ", "kill -9 -{}"
if sys.platform == "win32":
    WAIT, KILL = "more > NUL & ", "taskkill /F /T /PID {} > NUL 2>&1"


def check_setup(timeout: float, ipython: bool) -> None:
    if not timeout > 0:
        raise ValueError(f"--timeout must be above 0 seconds, got {timeout:g}")
    if ipython:
        require("IPython", "tutorials")


def run_apart(
    job: Callable[[], Iterator[Any]], timeout: float, ipython: bool, quiet: bool = False
) -> tuple[list[Any], str]:
    """Return what `job` yields, by way of JSON, and why it stopped early, if it did.

    Each item has `timeout` seconds, once relpos and IPython are imported. Prints go to stderr.
    """
    # The same packages as this process has, and no window for a plot to wait in.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "MPLBACKEND": "Agg"}
    env["OPENBLAS_NUM_THREADS"] = "1"  # the arrays are tiny
    command = [sys.executable, "-B", "-P", "-u", "-m", __name__]
    with tempfile.TemporaryFile() as replies:
        streams: dict[str, Any] = {"stdin": PIPE, "stdout": replies, "stderr": PIPE}
        worker: Any = subprocess.Popen(command, env=env, start_new_session=True, **streams)
        relay = threading.Thread(target=_relay, args=[worker.stderr, quiet], daemon=True)
        with worker.stdin:  # the worker's guard kills whatever is left when this closes
            relay.start()
            pickle.dump((job, min(timeout, LONGEST), ipython), worker.stdin)
            worker.stdin.flush()
            status = worker.wait()
        relay.join(GRACE)
        replies.seek(0)
        items: list[Any] = []
        for line in replies:  # any that is not JSON comes from faulthandler
            reply = json.loads(line) if line[:1] == b"{" else {"end": TOO_SLOW.format(timeout)}
            if "end" in reply:
                return items, reply["end"]
            items.append(reply["item"])
    return items, f"the code ended Python itself, with status {status}"


def _relay(prints: IO[bytes], quiet: bool) -> None:
    with prints:
        while chunk := prints.readline(2**16):
            if not quiet:
                sys.stderr.write(chunk.decode(errors="replace").replace("\r\n", "\n"))


def _serve() -> None:
    """The worker. Its stdout is kept for the replies, and its stdin for the guard."""
    job, timeout, ipython = pickle.load(sys.stdin.buffer)
    kill, main = KILL.format(os.getpid()), threading.get_ident()
    subprocess.Popen(WAIT + kill, shell=True, stdout=DEVNULL)  # acts even if we crash or hang
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace")

    def end(cause: str) -> NoReturn:
        replies.write(json.dumps({"end": cause}) + "\n")
        subprocess.run(kill, shell=True)
        os._exit(0)

    def give_up() -> None:
        stack = list(traceback.walk_stack(sys._current_frames()[main]))
        end(f"{TOO_SLOW.format(timeout)}\n{users_line(reversed(stack))}".strip())

    if ipython:
        importlib.import_module(".notebook", __package__)
    items = job()
    while True:
        timer = threading.Timer(timeout, give_up)
        timer.start()
        # A timer needs the interpreter, which a line such as 9**9**9 never lets go. This does not.
        faulthandler.dump_traceback_later(timeout + GRACE, exit=True, file=replies)
        try:
            replies.write(json.dumps({"item": next(items)}) + "\n")
        except BaseException as error:
            end("" if isinstance(error, StopIteration) else describe_error(error))
        timer.cancel()


if __name__ == "__main__":
    _serve()
