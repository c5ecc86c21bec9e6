"""The Python end of worker.js. A page's module talks to its page with `send`."""

import json
import linecache
import sys
import traceback
from types import ModuleType
from typing import Any

from worker import post  # type: ignore[import-not-found]


def send(message: Any) -> None:
    """Hand `message` to the `onMessage` of the call that is running."""
    post(_as_json(message))


def remember_source(code: str, name: str) -> None:
    """Let tracebacks and `inspect` show the lines of code that is compiled under `name`."""
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)


def load(source: str) -> None:
    """Run the page's module."""
    module = sys.modules["main"] = ModuleType("main")
    remember_source(source, "main.py")
    exec(compile(source, "main.py", "exec"), vars(module))


def call(name: str, arguments: str) -> str:
    """Call a function of the page's module. The arguments and the reply are JSON."""
    try:
        function = getattr(sys.modules["main"], name)
        return _as_json({"result": function(**json.loads(arguments))})
    except BaseException as error:  # even exit() ends only this call
        summary = "".join(traceback.format_exception_only(error)).strip()
        return _as_json({"error": summary, "traceback": traceback.format_exc()})
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _as_json(value: Any) -> str:
    """Arrays become lists. JSON has no NaN or infinity, so those become null."""
    text = json.dumps(value, default=lambda array: array.tolist())
    return json.dumps(json.loads(text, parse_constant=lambda _: None))
