"""The checks behind the course's exercises. The files beside this one give the answers away."""

import warnings
from difflib import get_close_matches

from ..diagnosis.run_function import Function
from . import electives, equations, models
from .feedback import Feedback
from .reading import advice_on_code, advice_on_raise
from .running import Answer

__all__ = ["check"]

NOTEBOOKS = [  # for each, the file that has its checks, and its exercises
    (equations, ["row_of", "pairs_per_row"]),
    (equations, ["look_one_back", "my_attention"]),
    (equations, ["sum_by_row_with_one_hot", "cached_index", "padding_mask"]),
    (equations, ["d_a_k_by_loops", "d_scale", "d_scores_with_dropout", "my_gradients"]),
    (models, ["training_step", "what_a_k_does"]),
    (models, ["split_heads", "my_layer"]),
    (models, ["my_rope", "newest_scores"]),
    (electives, ["slope", "revealing_sizes", "hunted_gradients"]),
    (electives, ["alibi_bias", "sentence_relations"]),
    (electives, ["log_sum_exp", "narrowest_band"]),
    (electives, ["centred_similarity", "from_bert", "disguise"]),
    (electives, ["best_rate", "standard_errors_apart"]),
]
CHECKS = {name: getattr(file, name) for file, names in NOTEBOOKS for name in names}
BUILT_BY = {  # a function of relpos, and the exercises whose task is to build it
    "relative_index": ["row_of", "cached_index"],
    "forward": ["my_attention"],
    "sum_by_row": ["sum_by_row_with_one_hot", "d_a_k_by_loops"],
    "backward": ["my_gradients", "hunted_gradients"],
    "split_heads": ["split_heads"],
    "rotate": ["my_rope"],
    "alibi_bias": ["alibi_bias"],
}


def check(function: Function) -> Feedback:
    """Mark an exercise, which is known by its function's name.

    The result is true if the answer is correct. Print it to see what is wrong. Its `mark` is
    the one that `relpos mark` records.

    >>> def row_of(i, j, k):
    ...     return max(-k, min(k, i - j)) + k
    >>> check(row_of)  # doctest: +ELLIPSIS
    row_of: not right yet
    Hint: That uses i - j. The offset is the key's position minus the query's.
    ...
    """
    if not callable(function):
        advice = "Write check(name), with no brackets after the name."
        return Feedback("wrong", "check needs the function itself, not its result.", advice)
    name = getattr(function, "__name__", type(function).__name__)
    if name not in CHECKS:
        advice = "Write yours with def, and keep the name that it was given."
        if near := get_close_matches(name, CHECKS):
            advice += f" Did you mean {near[0]}?"
        return Feedback("wrong", f"No exercise is called {name}.", advice)

    answer = Answer(function)
    try:
        with warnings.catch_warnings(action="ignore"):  # an overflow shows in the result
            problem = CHECKS[name](answer)
    except NotImplementedError:
        return Feedback("not written", f"{name}: not written yet", advice_on_raise(function))
    if problem:
        finding = "\n".join([*advice_on_code(function), problem])
        return Feedback("wrong", f"{name}: not right yet", finding)
    for called in answer.library_calls:
        if name in BUILT_BY.get(called, []):
            advice = f"The result is right, but it calls relpos's {called}. Write that yourself."
            return Feedback("uses relpos", f"{name}: uses relpos", advice)
    return Feedback("correct", f"{name}: correct")
