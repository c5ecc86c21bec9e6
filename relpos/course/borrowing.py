"""Notice an answer that calls the function of relpos that it was meant to build."""

import sys
from functools import wraps
from types import FrameType
from typing import Any

from ..diagnosis.run_function import Function

BUILT_BY = {  # a function of relpos, and the exercises whose task is to build it
    "relative_index": ["row_of", "cached_index"],
    "forward": ["my_attention"],
    "sum_by_row": ["sum_by_row_with_one_hot", "d_a_k_by_loops"],
    "backward": ["my_gradients", "hunted_gradients"],
    "split_heads": ["split_heads"],
    "rotate": ["my_rope"],
    "alibi_bias": ["alibi_bias"],
}


def watched(function: Function) -> tuple[Function, set[str]]:
    """Return the answer with a watch on it, and a set that fills with the names that it borrows."""
    borrowed = set()

    def on_call(frame: FrameType, *_: object) -> None:
        called, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
        if function.__name__ in BUILT_BY.get(called, []) and module.startswith("relpos."):
            borrowed.add(called)

    @wraps(function)
    def answer(*arguments: Any) -> Any:
        previous = sys.gettrace()
        sys.settrace(on_call)
        try:
            return function(*arguments)
        finally:
            sys.settrace(previous)

    return answer, borrowed
