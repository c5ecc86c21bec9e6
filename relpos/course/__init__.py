"""The checks behind the course's exercises. The files beside this one give the answers away."""

import warnings
from difflib import get_close_matches

from ..diagnosis.run_function import Function
from . import electives, equations, models
from .borrowing import watched
from .feedback import Feedback
from .leftovers import advice_on_raise, advice_on_variables

__all__ = ["check"]

CHECKS = {  # in the order of the course
    "row_of": equations.row_of,
    "pairs_per_row": equations.pairs_per_row,
    "look_one_back": equations.look_one_back,
    "my_attention": equations.my_attention,
    "sum_by_row_with_one_hot": equations.sum_by_row_with_one_hot,
    "cached_index": equations.cached_index,
    "padding_mask": equations.padding_mask,
    "d_a_k_by_loops": equations.d_a_k_by_loops,
    "d_scale": equations.d_scale,
    "d_scores_with_dropout": equations.d_scores_with_dropout,
    "my_gradients": equations.my_gradients,
    "training_step": models.training_step,
    "what_a_k_does": models.what_a_k_does,
    "split_heads": models.split_heads,
    "my_layer": models.my_layer,
    "my_rope": models.my_rope,
    "newest_scores": models.newest_scores,
    "slope": electives.slope,
    "revealing_sizes": electives.revealing_sizes,
    "hunted_gradients": equations.my_gradients,
    "alibi_bias": electives.alibi_bias,
    "sentence_relations": electives.sentence_relations,
    "log_sum_exp": electives.log_sum_exp,
    "narrowest_band": electives.narrowest_band,
    "centred_similarity": electives.centred_similarity,
    "from_bert": electives.from_bert,
    "disguise": electives.disguise,
    "best_rate": electives.best_rate,
    "standard_errors_apart": electives.standard_errors_apart,
}


def check(function: Function) -> Feedback:
    """Mark an exercise, which is known by its function's name.

    The result is true if the answer is correct. Print it to see what is wrong. Its `mark` is
    the one that `relpos mark` records.

    Examples
    --------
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

    answer, borrowed = watched(function)
    try:
        with warnings.catch_warnings(action="ignore"):  # an overflow shows in the result
            problem = CHECKS[name](answer)
    except NotImplementedError:
        return Feedback("not written", f"{name}: not written yet", advice_on_raise(function))
    if problem:
        finding = "\n".join([problem, *advice_on_variables(function)])
        return Feedback("wrong", f"{name}: not right yet", finding)
    if borrowed:
        advice = (
            f"The result is right, but it calls relpos's {borrowed.pop()}. Write that yourself."
        )
        return Feedback("uses relpos", f"{name}: uses relpos", advice)
    return Feedback("correct", f"{name}: correct")
