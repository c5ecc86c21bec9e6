"""`relpos check`."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from ..diagnosis.write_report import Diagnosis
from .library import check_library
from .marking import Request, mark

TIMEOUT = 60.0  # seconds
LONGEST_TIMEOUT = 1e6  # the longest wait that every system can time


def run(
    attention: str | None,
    gradients: str | None,
    intended: Sequence[str] = (),
    layer: bool = False,
    per_head: bool = False,
    timeout: float | None = None,
    as_json: bool = False,
) -> int:
    if per_head and not layer:
        raise ValueError("--per-head needs --layer")
    if layer and (gradients or not attention):
        raise ValueError("--layer needs a FILE.py:FUNCTION, and does not take --gradients")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"--timeout must be above 0 seconds, got {timeout:g}")
    if attention is None and gradients is None:
        if intended or timeout:
            raise ValueError("--intended and --timeout need a FILE.py:FUNCTION before them")
        return _show(_library(), None, as_json)
    if "" in (attention, gradients):
        raise ValueError("expected FILE.py:FUNCTION, got an empty argument")

    seconds = min(timeout or TIMEOUT, LONGEST_TIMEOUT)
    try:
        report = mark(Request(attention, gradients, list(intended), layer, per_head, seconds))
    except ValueError as error:
        if as_json:  # so that a list of marks has a line for every file
            _show(Diagnosis(False, [], [], [str(error)]), attention or gradients, as_json)
        raise
    return _show(report, attention or gradients, as_json)


def _library() -> Diagnosis:
    verdicts, lines = zip(*check_library(), strict=True)
    summary = "All checks passed." if all(verdicts) else "Some checks FAILED."
    return Diagnosis(all(verdicts), [], [], ["\n".join(lines), summary])


def _show(report: Diagnosis, target: str | None, as_json: bool) -> int:
    print(json.dumps({"target": target} | asdict(report)) if as_json else report)
    return 0 if report else 1
