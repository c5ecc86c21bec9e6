"""Notebooks 6 and 10: training the tables, reading them, and measuring what they gain."""

from typing import Any

import numpy as np

from ..arguments import Array
from ..attention.api import backward, forward
from .equations import SIZES, attend, attention_cases
from .feedback import Answers, Function, compare, draw, judge, wrong_form


def training_step(yours: Function) -> str:
    def answers(
        query: Array, key: Array, value: Array, a_k: Array, a_v: Array, target: Array, rate: float
    ) -> Answers:
        out, cache = forward(query, key, value, a_k, a_v)
        grads = backward((out - target) / len(out), cache)

        def step(size: float) -> tuple[Array, Array]:
            return a_k - size * np.asarray(grads.a_k), a_v - size * np.asarray(grads.a_v)

        return step(rate), [
            (step(-rate), "That climbs the loss. Step against the gradient."),
            (step(rate * len(out)), "The loss is a mean over the n positions, so divide by n."),
            (step(rate / out.shape[1]), "Divide by the number of positions, not of entries."),
            (step(2 * rate), "The 2 from the square cancels the 1/2 in the loss."),
            (step(1), "Multiply the gradients by the learning rate."),
        ]

    cases = [(*case, rate) for case, rate in zip(attention_cases(), [0.5, 0.1, 0.3], strict=True)]
    return compare(yours, cases, answers)


def what_a_k_does(yours: Function) -> str:
    def answers(query: Array, a_k: Array) -> Answers:
        scale = query.shape[1] ** -0.5
        terms = scale * query @ a_k.T
        right = terms - terms.mean(axis=1, keepdims=True)
        own_mean = "Each query has its own mean, which is taken over the table rows."
        return right, [
            (terms, "Now subtract each query's mean."),
            (right / scale, "The scale, 1 / sqrt(d_k), is missing."),
            (terms - terms.mean(axis=0), own_mean),
            (terms - terms.mean(), own_mean),
        ]

    return compare(yours, [tuple(draw((n, d), (2 * k + 1, d))) for n, k, d, _ in SIZES], answers)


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


EXERCISES = [training_step, what_a_k_does, disguise, best_rate, standard_errors_apart]
