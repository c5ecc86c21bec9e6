"""The command line: its flags, and one line on stderr for whatever goes wrong."""

import argparse
import atexit
import gc
import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from . import __version__


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0, or 1 for a failed check, 2 for bad input, 130 after Ctrl-C."""
    argv = sys.argv[1:] if argv is None else argv
    atexit.register(gc.freeze)  # or Python spends 0.3 s on freeing matplotlib's objects as it ends
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    out, errors = redirect_stdout(_Plain(sys.stdout)), redirect_stderr(_Plain(sys.stderr))
    with out, errors, warnings.catch_warnings():
        flags = vars(_parser(argv).parse_args(argv))
        warnings.showwarning = lambda message, *_: _say(message)
        try:
            command = importlib.import_module(f".commands.{flags.pop('command')}", __package__)
            return command.run(**flags) or 0
        except KeyboardInterrupt:
            _say("interrupted; finished files are intact")
            return 130
        except BrokenPipeError:  # the reader has had enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            _say(str(error) or type(error).__name__)
            return 2


def _say(message: object) -> None:
    print("relpos:", " ".join(str(message).split()), file=sys.stderr)


class _Plain:
    """A stream that spells out control codes, except the two that move a progress bar."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> Any:
        codes = r"(?!\A\r|\A\x1b\[A\Z)[\x00-\x08\x0b-\x1f\x7f-\x9f]"
        return self.stream.write(re.sub(codes, lambda code: ascii(code[0])[1:-1], text))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"must be above 0 seconds, got {text}")
    return min(float(text), 1e6)  # the longest wait that every system can time


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="relpos", description="Shaw et al.'s relative position attention.")
    parser.add_argument("--version", action="version", version=f"relpos {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, out: str | None = None) -> Callable[..., Any]:
        flag = commands.add_parser(name, help=purpose, description=purpose).add_argument
        if out:
            flag("--out", type=Path, default=out, metavar="DIR", help=f"default: {out}")
        return flag

    flag = command("check", "check the library's gradients, or diagnose your own implementation")
    flag("attention", nargs="?", metavar="FILE:FUNCTION", help="f(query, key, value, a_k, a_v)")
    flag("--gradients", metavar="FILE:FUNCTION", help="f(query, key, value, a_k, a_v, d_out)")
    flag("--json", dest="as_json", action="store_true", help="print the report as JSON")
    flag = partial(flag, default=argparse.SUPPRESS)
    flag("--intended", nargs="+", metavar="NAME", help="conventions that you mean, such as causal")
    flag("--layer", action="store_true", help="FUNCTION takes heads, and maybe mask and causal")
    flag("--per-head", action="store_true", help="with --layer: each head has its own tables")
    flag("--timeout", type=seconds, metavar="SECONDS", help="give up after it; default: 60")

    flag = command("mark", "mark the course's exercises in students' notebooks, by running them")
    flag("files", nargs="+", metavar="FILE", help="a notebook, a zip, a pattern or a folder")
    flag("--out", type=Path, default="marks.csv", metavar="FILE.csv", help="default: marks.csv")
    flag("--timeout", type=seconds, default=30, metavar="SECONDS", help="for a cell; default: 30")

    flag = command("train", "train a small model on a text or a puzzle, and draw it", "out/train")
    if "train" in argv:
        _train_flags(flag)

    flag = command("inspect", "describe and draw a checkpoint's tables", "out/inspect")
    flag("source", metavar="SOURCE", help="a file, a model folder or a Hugging Face name")
    flag("--text", help="draw the attention on this text (models from `relpos train` only)")
    flag("--max-distance", type=int, nargs=2, metavar=("LEFT", "RIGHT"), help="if no config has it")
    flag = partial(flag, default=argparse.SUPPRESS)
    flag("--a-k", metavar="PATTERN", help="the names of the key-side tables, such as '*.rel_k'")
    flag("--a-v", metavar="PATTERN", help="the names of the value-side tables")
    flag("--beyond", choices=("clip", "zero"), help="what pairs past the tables' reach get")

    flag = command("vectors", "write test vectors for a port to another language")
    flag("--out", type=Path, required=True, metavar="FILE.json")

    flag = command("figures", "redraw the figures", "figures")
    flag("names", nargs="*", metavar="NAME", help="default: all")
    flag("--list", dest="list_only", action="store_true", help="show each one's question and cost")
    flag("--recompute", action="store_true", help="first rerun the studies behind them")
    flag("--setting", action="append", default=[], metavar="S", help="rerun only S; repeatable")
    flag("--format", dest="suffix", type=str.lower, choices=("png", "svg", "pdf"), default="png")
    return parser


def _train_flags(flag: Callable[..., Any]) -> None:
    """These need `relpos.nn`, which the other commands should not have to wait for."""
    from .nn.config import LIMITS, Config
    from .nn.schemes import SCHEMES
    from .nn.tasks import TASKS

    flag("text_file", nargs="?", metavar="TEXT_FILE", help="default: Python's own help topics")
    flag("--seed", type=int, default=0, metavar="N", help="default: 0")
    flag("--task", choices=TASKS, default="fill", help="default: fill")
    flag("--steps", type=int, metavar="N", help="default: the task's own")
    k = Config.max_distance
    flag("--max-distance", type=int, default=k, metavar="K", help=f"default: {k}")
    flag("--positions", choices=SCHEMES, default="shaw", help="default: shaw")
    flag("--reach", type=int, metavar="N", help="t5's buckets widen up to here; default: 8")
    for size, (least, most) in LIMITS.items():
        flag(f"--{size}", type=int, metavar="N", help=f"{least} to {most}; default: the task's own")
    flag("--per-head", action="store_true", help="give each head its own tables")
    flag("--encoding", metavar="NAME", help="of TEXT_FILE; default: detected")
