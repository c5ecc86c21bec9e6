"""Check a file in a process of its own, so that a verdict comes back whatever the file does.

This keeps accidents out of the verdict. It is no sandbox: the code can do all that its user can.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import traceback
from dataclasses import asdict, dataclass
from pathlib import Path

from ..diagnosis.head import diagnose, diagnose_gradients
from ..diagnosis.layer import diagnose_layer
from ..diagnosis.run_function import users_line
from ..diagnosis.write_report import Diagnosis, paragraph
from .loading import load

GRACE = 10  # seconds for the process to start, and to say where it was when its time ran out


@dataclass(frozen=True)
class Request:
    attention: str | None  # FILE:FUNCTION
    gradients: str | None
    intended: list[str]
    layer: bool
    per_head: bool
    timeout: float


def mark(request: Request) -> Diagnosis:
    """Raises ValueError if a function cannot be loaded. What the file prints goes to stderr."""
    # The same imports as this process has, and no window for a plot to wait in.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "MPLBACKEND": "Agg"}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        try:
            status = subprocess.run(
                [sys.executable, "-u", "-P", "-m", __name__],
                input=json.dumps([str(answer), asdict(request)]).encode(),
                stdout=2,
                env=environment,
                timeout=request.timeout + GRACE,
            ).returncode
        except subprocess.TimeoutExpired:
            return _out_of_time(request)
        if not answer.exists():
            return _no_verdict(f"the code ended Python itself, with status {status}")
        fields = json.loads(answer.read_text())
    if "error" in fields:
        raise ValueError(fields["error"])
    return Diagnosis(**fields)


def _no_verdict(*cause: str) -> Diagnosis:
    return Diagnosis(False, [], [], [f"no verdict: {paragraph(*cause)}"])


def _out_of_time(request: Request, line: str = "") -> Diagnosis:
    return _no_verdict(
        f"still running after {request.timeout:g} s (--timeout); an endless loop?", line
    )


def _check(request: Request) -> Diagnosis:
    functions, notes = load([target for target in (request.attention, request.gradients) if target])
    if request.layer:
        report = diagnose_layer(*functions, intended=request.intended, per_head=request.per_head)
    elif request.attention:
        report = diagnose(*functions, intended=request.intended)
    else:
        report = diagnose_gradients(*functions, intended=request.intended)
    report.notes.extend(notes)
    return report


def _serve() -> None:
    """The other process: read a request, write one answer, and end."""
    path, fields = json.load(sys.stdin)
    request, once, main = Request(**fields), threading.Lock(), threading.get_ident()

    def finish(answer: dict[str, object]) -> None:
        with once:
            Path(path).write_text(json.dumps(answer))
            os._exit(0)  # without waiting for any threads that the file started

    def give_up() -> None:
        stack = list(traceback.walk_stack(sys._current_frames()[main]))
        finish(asdict(_out_of_time(request, users_line(reversed(stack)))))

    timer = threading.Timer(request.timeout, give_up)
    timer.daemon = True
    timer.start()
    try:
        finish(asdict(_check(request)))
    except (ValueError, OSError, ImportError) as error:
        finish({"error": str(error)})
    except KeyboardInterrupt:
        os._exit(130)  # the first process reports it


if __name__ == "__main__":
    _serve()
