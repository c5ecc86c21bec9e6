"""Notebooks 4 and 5: the backward pass, and checking it."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from ..attention.positions import gather, relative_index, sum_by_row
from ..diagnosis.head import diagnose
from .equations import SIZES, attend, attention_cases
from .feedback import Answers, Function, as_numbers, compare, draw, judge, wrong_form


def d_a_k_by_loops(yours: Function) -> str:
    def answers(d_scores: Array, query: Array, index: Array, rows: int) -> Answers:
        scale = query.shape[1] ** -0.5
        right = scale * sum_by_row(d_scores, index, rows).T @ query
        by_key = scale * sum_by_row(d_scores.T, index.T, rows).T @ query
        last_only = np.zeros_like(right)
        last_only[index] = scale * d_scores[..., None] * query[:, None]
        return right, [
            (right / scale, "The scale, 1 / sqrt(d_k), is missing."),
            (last_only, "Each table row kept only its last pair. Add them all up."),
            (by_key, "Score (i, j) multiplies query i, not query j."),
            (right[::-1], "The table is upside down. The pair (i, j) uses index[i, j]."),
        ]

    cases = [(*draw((n, n), (n, d)), relative_index(n, n, k), 2 * k + 1) for n, k, d, _ in SIZES]
    return compare(yours, cases, answers)


def d_scale(yours: Function) -> str:
    def answers(d_scores: Array, query: Array, key: Array, a_k: Array, index: Array) -> Answers:
        content, position = d_scores * (query @ key.T), d_scores * gather(query @ a_k.T, index)
        right = np.sum(content + position)
        return right, [
            (content.sum(), "The scale multiplies the position term too."),
            (position.sum(), "The scale multiplies the content term too."),
            (
                right / np.sqrt(query.shape[1]),
                "The derivative of s * x by s is x, with no s in it.",
            ),
            (content + position, "The scale feeds every score, so add them all up."),
        ]

    cases = [
        (*draw((n, n), (n, d), (n, d), (2 * k + 1, d)), relative_index(n, n, k))
        for n, k, d, _ in SIZES
    ]
    return compare(yours, cases, answers)


def d_scores_with_dropout(yours: Function) -> str:
    def through_softmax(d_weights: Array, weights: Array) -> Array:
        return np.asarray(weights * (d_weights - (weights * d_weights).sum(axis=1, keepdims=True)))

    def answers(d_dropped: Array, weights: Array, keep: Array, p: float) -> Answers:
        factor = keep / (1 - p)
        right, undropped = (through_softmax(d, weights) for d in (d_dropped * factor, d_dropped))
        after_dropout = "The softmax's gradient needs its own output: the weights before dropout."
        return right, [
            (
                right * (1 - p),
                "The kept weights were divided by 1 - p, so their gradients are too.",
            ),
            (undropped / (1 - p), "A dropped weight feeds nothing, so its gradient is 0."),
            (undropped * factor, "Go in reverse: through the dropout first, then the softmax."),
            (right * keep, "A dropped pair's score still moves the other weights in its row."),
            (d_dropped * factor, "That is d_weights. Now go back through the softmax."),
            (through_softmax(d_dropped * factor, weights * factor), after_dropout),
            (through_softmax(d_dropped, weights * factor), after_dropout),
        ]

    cases = []
    for n, p in [(3, 0.2), (4, 0.4), (6, 0.25)]:
        d_dropped, scores, chance = draw((n, n), (n, n), (n, n))
        weights = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        cases.append((d_dropped, weights, chance > np.quantile(chance, p), p))
    return compare(yours, cases, answers)


def my_gradients(yours: Function) -> str:
    def answers(
        query: Array, key: Array, value: Array, a_k: Array, a_v: Array, d_out: Array
    ) -> Answers:
        return backward(d_out, forward(query, key, value, a_k, a_v)[1])[:5], []

    problem = compare(yours, attention_cases(), answers)
    report = diagnose(attend, yours)
    return problem if report.ok else "\n\n".join(report.findings[1:])  # the first is on `attend`


def hunted_gradients(yours: Function) -> str:
    return my_gradients(yours)


def slope(yours: Function) -> str:
    points: list[complex] = []  # where the answer has called f

    def watched(function: Function) -> Function:
        def f(x: Any) -> Any:
            points.extend(np.ravel(x))
            return function(x)

        f.__name__ = function.__name__
        return f

    def fault(result: Any, f: Function, x: float) -> str:
        step = max(np.imag(points), default=0)
        there, right = f(x + 1j * step), f(x + 1e-100j).imag / 1e-100
        points.clear()
        problem = wrong_form(result, right)
        if not problem and abs(result / right - 1) < 1e-14:
            return ""
        problem = problem or f"yours:    {result:.16g}\nexpected: {right:.16g}"
        return problem + _slope_hint(as_numbers(result), right, there, step)

    cases = [(watched(np.exp), 1.0), (watched(np.sin), 1e3), (watched(np.log), 1e-9)]
    return judge(yours, cases, fault)


def _slope_hint(result: Array | None, right: float, there: complex, step: float) -> str:
    """`there` is the value of f at the imaginary `step` that the answer took."""
    if result is None or result.ndim:
        return ""
    if not step:
        is_close = abs(result / right - 1) < 1e-2
        return "\nHint: A difference loses digits. Take an imaginary step." if is_close else ""
    if np.iscomplexobj(result):
        return "\nHint: Keep only the imaginary part."
    for wrong, hint in [
        (there.imag / step, "That is the method. Now make the step far smaller, such as 1e-30."),
        (there.real / step, "The slope is in the imaginary part, not the real part."),
        (there.imag, "Divide by the step."),
    ]:
        if np.isclose(result, wrong, rtol=1e-12, atol=0):
            return f"\nHint: {hint}"
    return ""


def revealing_sizes(yours: Function) -> str:
    def fault(result: Any) -> str:
        if problem := wrong_form(result, (0, 0, 0)):
            return problem
        n, k, d = result
        if np.asarray(result).dtype.kind not in "iu" or min(n, k + 1, d) < 1:
            return "Sizes are integers: n and d are at least 1, and k is at least 0."
        if k >= n - 1:
            return f"Hint: With n = {n} and k = {k} nothing is clipped, so clipping is not tested."
        if k == 0:
            return "Hint: With k = 0 there is one table row, so a flipped sign would not show."
        if d == 1:
            return "Hint: With d = 1 the scale is 1, so a missing scale would not show."
        if len({n, 2 * k + 1, d}) < 3:
            return f"Hint: n, 2k + 1 and d are {n}, {2 * k + 1} and {d}. Equal sizes hide a swap."
        return ""

    return judge(yours, [()], fault)


EXERCISES = [
    d_a_k_by_loops,
    d_scale,
    d_scores_with_dropout,
    my_gradients,
    slope,
    revealing_sizes,
    hunted_gradients,
]
