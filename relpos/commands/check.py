"""`relpos check`."""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..verify.diagnosis import diagnose
from ..verify.library import check_library


def run(attention: str | None, gradients: str | None) -> int:
    if attention is None:
        if gradients is not None:
            raise ValueError("--gradients also needs the FILE.py:FUNCTION of the forward pass")
        verdicts = []
        for ok, line in check_library():
            print(line)
            verdicts.append(ok)
        print("\nAll checks passed." if all(verdicts) else "\nSome checks FAILED.")
        return 0 if all(verdicts) else 1

    files: dict[Path, dict[str, Any]] = {}
    report = diagnose(_find(attention, files), _find(gradients, files) if gradients else None)
    print(report)
    return 0 if report else 1


def _find(target: str, files: dict[Path, dict[str, Any]]) -> Callable[..., Any]:
    """Run the user's file, once, as a module that is not ``__main__``, and take the function."""
    file, _, name = target.rpartition(":")
    if not file or not name.isidentifier():
        raise ValueError(f"expected FILE.py:FUNCTION, got {target}")
    path = Path(file).resolve()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {file}")
    if path not in files:
        sys.path.insert(0, str(path.parent))  # so that it can import its neighbours
        try:
            files[path] = runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            raise ValueError(f"running {file} raised {type(error).__name__}: {error}") from None
    function: Callable[..., Any] | None = files[path].get(name)
    if not callable(function):
        raise ValueError(f"{file} has no function called {name}")
    return function
