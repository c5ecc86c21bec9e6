"""Notebooks 8 to 12: the electives."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.positions import relative_index
from .equations import attend, my_gradients
from .feedback import Answers, Function, as_numbers, compare, draw, judge, wrong_form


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


def hunted_gradients(yours: Function) -> str:
    return my_gradients(yours)


def alibi_bias(yours: Function) -> str:
    def answers(n: int, slope: float) -> Answers:
        offset = np.arange(n) - np.arange(n)[:, None]
        right = -slope * np.abs(offset)
        return right, [
            (np.where(offset > 0, -np.inf, right), "Leave the mask out: treat both sides alike."),
            (-right, "Distance should lower a score."),
            (-slope * offset, "Use the distance, |j - i|."),
            (slope * offset, "Use the distance, |j - i|."),
        ]

    return compare(yours, [(3, 0.5), (4, 2.0), (6, 0.125)], answers)


def sentence_relations(yours: Function) -> str:
    def answers(sentence: Array, k: int) -> Answers:
        together = sentence[:, None] == sentence
        index, extra = relative_index(len(sentence), len(sentence), k), 2 * k + 1
        return np.where(together, index, extra), [
            (index, "Pairs in different sentences need the extra table row, 2k + 1."),
            (np.where(together, index, 2 * k), "Table row 2k is taken: it serves far keys ahead."),
            (np.where(together, extra, index), "The extra table row is for pairs that span two."),
            (np.where(together, index.T, extra), "That uses i - j. The offset is j - i."),
        ]

    lengths = [([3, 1], 1), ([1, 4, 1], 2), ([2, 5, 1, 2], 3)]
    cases = [(np.repeat(np.arange(len(words)), words), k) for words, k in lengths]
    return compare(yours, cases, answers, indices=True)


def log_sum_exp(yours: Function) -> str:
    def shifted(scores: Array, by: Array | float) -> Array:
        return np.asarray(by + np.log(np.exp(scores.T - by).sum(axis=0)))

    def answers(scores: Array) -> Answers:
        largest = scores.max(axis=1)
        right = shifted(scores, largest)
        return right, [
            (shifted(scores, 0), "exp overflowed. Subtract each query's largest score first."),
            (shifted(scores, largest.max()), "Each query needs its own largest score."),
            (right - largest, "Add the largest score back at the end."),
            (right[:, None], "Drop the last axis, which has size 1."),
        ]

    small, wide, tall = draw((2, 3), (3, 5), (4, 2))
    extremes = np.array([[1000], [-1000], [0]])
    return compare(yours, [(small,), (wide + extremes,), (tall - 1000,)], answers)


def narrowest_band(yours: Function) -> str:
    def answers(first: int, last: int, k: int, n: int) -> Answers:
        low, high = first - k + 1, last + k
        left, right = max(low, 0), min(high, n)
        wide_left, wide_right = max(low - 1, 0), min(high + 1, n)
        too_wide = "That is too wide: an offset of exactly -k or +k uses an end row too."
        return (left, right), [
            ((wide_left, wide_right), too_wide),
            ((wide_left, right), too_wide),
            ((left, wide_right), too_wide),
            ((low, high), "Keep the band within the keys, from 0 to n."),
            ((left, min(high, n - 1)), "The key at high is outside the band, so high may be n."),
        ]

    cases = [(10, 13, 3, 30), (0, 5, 2, 17), (16, 23, 4, 24), (7, 8, 1, 12)]
    return compare(yours, cases, answers, indices=True)


def centred_similarity(yours: Function) -> str:
    def cosines(table: Array) -> Array:
        directions = table / np.linalg.norm(table, axis=1, keepdims=True)
        return np.asarray(directions @ directions.T)

    def answers(table: Array) -> Answers:
        centred, mean_row = table - table.mean(axis=0), "The mean row is a mean over axis 0."
        return cosines(centred), [
            (cosines(table), "Subtract the mean row first."),
            (cosines(table - table.mean(axis=1, keepdims=True)), mean_row),
            (cosines(table - table.mean()), mean_row),
            (centred @ centred.T, "Those are dot products. Divide by the lengths of both rows."),
        ]

    return compare(yours, [(table + 1,) for table in draw((3, 2), (5, 4), (7, 9))], answers)


def disguise(yours: Function) -> str:
    def fault(result: Any, query: Array, key: Array, a_k: Array) -> str:
        if problem := wrong_form(result, (query, key, a_k)):
            return problem
        new_query, new_key, new_a_k = arrays = [np.asarray(part, float) for part in result]
        if not all(np.isfinite(array).all() for array in arrays):
            return "The result holds NaN or infinity."
        identity = np.eye(len(key))  # as the values, it makes the output the weights
        before = attend(query, key, identity, a_k)
        if not np.allclose(attend(new_query, new_key, identity, new_a_k), before):
            if np.array_equal(new_query, query):
                return "The weights changed.\nHint: The table meets the query, so change both."
            if np.array_equal(new_key, key):
                return "The weights changed.\nHint: The query meets the key too, so change both."
            return "The weights changed."
        correlation = np.corrcoef(new_a_k.ravel(), a_k.ravel())[0, 1]
        if abs(correlation) > 0.5:
            return f"The weights are the same, but the tables correlate at {correlation:.2f}."
        return ""

    sizes = [(4, 9, 6), (5, 7, 8), (3, 11, 10)]
    return judge(yours, [tuple(draw((n, d), (n, d), (rows, d))) for n, rows, d in sizes], fault)


def from_bert(yours: Function) -> str:
    def answers(table: Array, k: int) -> Answers:
        middle = len(table) // 2
        window = table[middle - k : middle + k + 1]
        return window[::-1], [
            (window, "Those are the right table rows, but they still run by i - j."),
            (np.flip(window), "That reverses the columns too. Reverse only the table rows."),
            (table[::-1], "Keep only the 2k + 1 table rows around the middle."),
        ]

    sizes = [(7, 2, 1), (9, 4, 2), (7, 5, 3)]
    return compare(
        yours, [(np.arange(rows * d).reshape(rows, d), k) for rows, d, k in sizes], answers
    )


def best_rate(yours: Function) -> str:
    def loss(run: dict[str, Any]) -> float:
        return float(run["validation_loss"])

    def answers(tuning: list[dict[str, Any]], setting: str) -> Answers:
        runs = [run for run in tuning if run["setting"] == setting]
        return min(runs, key=loss)["rate"], [
            (min(tuning, key=loss)["rate"], "Look only at this setting's runs."),
            (max(runs, key=loss)["rate"], "A lower loss is better."),
            (min(map(loss, runs)), "That is the loss. Return the learning rate that gave it."),
        ]

    runs = [("a", 0.1, 2.5), ("a", 0.2, 1.5), ("b", 0.1, 3.0), ("b", 0.2, 4.0), ("a", 0.4, 1.8)]
    runs += [("ab", 0.8, 1.2), ("b", 0.05, 3.5), ("ab", 0.4, 1.9)]
    tuning = [dict(zip(["setting", "rate", "validation_loss"], run, strict=True)) for run in runs]
    cases = [(tuning[:4], "b"), (tuning[:6], "a"), (tuning[:7], "b"), (tuning, "ab")]
    return compare(yours, cases, answers)


def standard_errors_apart(yours: Function) -> str:
    def answers(a: Array, b: Array) -> Answers:
        gap, var_a, var_b = a.mean() - b.mean(), a.var(ddof=1), b.var(ddof=1)
        variance = var_a / len(a) + var_b / len(b)
        return gap / np.sqrt(variance), [
            (gap / np.sqrt(a.var() / len(a) + b.var() / len(b)), "Use sample variances: ddof=1."),
            (gap / np.sqrt(var_a + var_b), "Divide each variance by its number of seeds."),
            (gap / variance, "The standard error is the square root of that variance."),
            (abs(gap) / np.sqrt(variance), "Keep the sign, which says who is ahead."),
        ]

    scores = [([3, 4, 6], [1, 2, 4, 1]), ([2, 1, 2, 3, 1], [4, 7]), ([5, 9], [1, 3, 2, 6, 4, 4])]
    return compare(yours, [(np.array(a, float), np.array(b, float)) for a, b in scores], answers)


EXERCISES = [
    slope,
    revealing_sizes,
    hunted_gradients,
    alibi_bias,
    sentence_relations,
    log_sum_exp,
    narrowest_band,
    centred_similarity,
    disguise,
    from_bert,
    best_rate,
    standard_errors_apart,
]
