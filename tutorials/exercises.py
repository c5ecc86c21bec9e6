"""`check(function)` marks an exercise, which it knows by the function's name. Spoilers below."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from feedback import Feedback, Function, judge, like

import relpos
from relpos import relative_index as rows_of


def check(function: Function) -> Any:
    """Return feedback, which is true if the exercise is right."""
    if function.__name__ not in CHECKS:
        raise ValueError(f"no exercise is called {function.__name__}; keep the name it was given")
    return CHECKS[function.__name__](function)


def draw(*shape: int) -> Any:
    return np.random.default_rng(shape).normal(size=shape).round(1)


def offsets(n: int) -> Any:
    return np.arange(n) - np.arange(n)[:, None]


def attend(*arrays: Any) -> Any:
    return relpos.forward(*arrays)[0]


def diagnose_gradients(gradients: Function) -> Feedback:
    report = relpos.diagnose(attend, gradients)
    return Feedback(report.ok, "\n\n".join(report.findings[1:]))  # the first is about `attend`


def table_fault(a_k: Any, k: int, query: Any) -> str:
    if np.shape(a_k) != (2 * k + 1, len(query)):
        return f"the table has shape {np.shape(a_k)}, but should have {(2 * k + 1, len(query))}"
    blank = np.zeros((9, len(query)))
    weights = relpos.forward(blank + query, blank, blank, a_k)[1].weights[4]
    if weights[3] > 0.9:
        return ""
    if weights.argmax() == 3 and weights[3] > 1 / 8:
        return f"the right key, but with weight {weights[3]:.2f}: make its row longer"
    return f"query 4 gives weights {weights.round(2)}; key 3 should win, and offset -1 is row k - 1"


def slope_fault(slope: float, f: Function, x: float) -> str:
    error = abs(slope / {np.exp: np.exp, np.sin: np.cos, np.log: np.reciprocal}[f](x) - 1)
    advice = "take a complex step far smaller than x, such as 1e-30, and divide by it"
    return "" if error < 1e-14 else f"the relative error is {error:.0e}: {advice}"


def sizes_fault(sizes: tuple[int, int, int]) -> str:
    n, k, d = sizes
    if k >= n - 1:
        return f"with n = {n} and k = {k} no pair is clipped, so dropped clipping would not show"
    if k == 0:
        return "with k = 0 there is one row, so a flipped sign would not show"
    if d == 1:
        return "with d = 1 the scale is 1, so a missing scale would not show"
    if len({n, 2 * k + 1, d}) < 3:
        return f"n, rows and d are {n}, {2 * k + 1} and {d}; equal sizes let swapped axes through"
    return ""


def disguise_fault(changed: Any, query: Any, key: Any, a_k: Any) -> str:
    new_query, new_key, new_a_k = changed
    identity = np.eye(len(key))
    if not np.allclose(
        attend(new_query, new_key, identity, new_a_k), attend(query, key, identity, a_k)
    ):
        return "the weights changed: what you do to a_k's columns, do to the query's and the key's"
    correlation = np.corrcoef(np.ravel(new_a_k), a_k.ravel())[0, 1]
    return f"the tables still correlate at {correlation:.2f}" if abs(correlation) > 0.5 else ""


def through_scale(d_scores: Any, query: Any, key: Any, a_k: Any, index: Any) -> Any:
    return np.einsum("ij,id,ijd->", d_scores, query, key + a_k[index])


def table_gradient(d_scores: Any, query: Any, index: Any, rows: int) -> Any:
    return relpos.sum_by_row(d_scores, index, rows).T @ query / np.sqrt(query.shape[1])


def last_only(d_scores: Any, query: Any, index: Any, rows: int) -> Any:
    d_a_k = np.zeros((rows, query.shape[1]))
    d_a_k[index] += d_scores[..., None] * query[:, None] / np.sqrt(query.shape[1])
    return d_a_k


def cosines(table: Any) -> Any:
    return table @ table.T / np.outer(*[np.linalg.norm(table, axis=1)] * 2)


def band(first: int, last: int, k: int, n: int) -> tuple[int, int]:
    return max(first - k + 1, 0), min(last + k, n)


def pick(choose: Function, tuning: list[dict[str, Any]], setting: str | None) -> Any:
    runs = [run for run in tuning if setting in (None, run["setting"])]
    return choose(runs, key=lambda run: run["validation_loss"])["rate"]


TUNING = [
    {"setting": setting, "rate": rate, "validation_loss": loss}
    for setting, rate, loss in [("a", 0.1, 2.0), ("a", 0.2, 1.0), ("b", 0.1, 3.0), ("b", 0.2, 4.0)]
]
CHECKS: dict[str, Callable[[Function], Any]] = {
    # 1. Why positions?
    "row_of": like(
        lambda i, j, k: np.clip(j - i, -k, k) + k,
        [(3, 2, 2), (0, 6, 2), (6, 0, 2), (4, 4, 1), (1, 5, 0)],
        {
            "That is i - j. The offset is the key's position minus the query's.": lambda i, j, k: (
                np.clip(i - j, -k, k) + k
            ),
            "That is the clipped offset. Add k, so that the rows count from 0.": lambda i, j, k: (
                np.clip(j - i, -k, k)
            ),
            "The table has only 2k + 1 rows: clip the offset first.": lambda i, j, k: j - i + k,
        },
    ),
    "pairs_per_row": like(
        lambda n, k: np.bincount(rows_of(n, n, k).ravel(), minlength=2 * k + 1),
        [(4, 1), (6, 2), (2, 3)],
        {
            "The end rows also serve every pair beyond k.": lambda n, k: np.maximum(
                n - np.abs(np.arange(-k, k + 1)), 0
            ),
            "Rows that no pair uses still need their 0.": lambda n, k: np.bincount(
                rows_of(n, n, k).ravel()
            ),
        },
    ),
    # 2. The equations in loops
    "look_one_back": partial(
        judge, cases=[(2, np.array([1.0, 0.0])), (3, np.array([0.5, -1, 0]))], fault=table_fault
    ),
    "my_attention": relpos.diagnose,
    # 3. From loops to arrays
    "sum_by_row_with_one_hot": like(
        relpos.sum_by_row,
        [(draw(2, 4), rows_of(2, 4, 1), 3), (draw(3, 3), rows_of(3, 3, 3), 7)],
        {
            "Sum over the keys j, and keep the queries i apart.": lambda *case: relpos.sum_by_row(
                *case
            ).sum(axis=0)
        },
    ),
    "cached_index": like(
        rows_of,
        [(1, 3, 2), (2, 5, 1), (3, 3, 1)],
        {
            "Your first query sits at position 0. It should sit at n_k - n_q.": partial(
                rows_of, query_start=0
            )
        },
    ),
    "padding_mask": like(
        lambda lengths, n: np.arange(n) < lengths[:, None, None, None],
        [(np.array([3, 1]), 4)],
        {
            "That hides queries. Keys are on the last axis.": lambda lengths, n: (
                np.arange(n)[:, None] < lengths[:, None, None, None]
            ),
            "True means 'may attend'.": lambda lengths, n: (
                np.arange(n) >= lengths[:, None, None, None]
            ),
        },
    ),
    # 4. The backward pass
    "d_a_k_by_loops": like(
        table_gradient,
        [(draw(3, 3), draw(3, 2), rows_of(3, 3, 1), 3)],
        {
            "The scale is missing.": lambda d_scores, query, *rest: (
                table_gradient(d_scores, query, *rest) * np.sqrt(query.shape[1])
            ),
            "Each row kept only its last pair. Add them all up.": last_only,
        },
    ),
    "d_scale": like(
        through_scale,
        [(draw(3, 3), draw(3, 2), draw(3, 2)[::-1], draw(5, 2), rows_of(3, 3, 2))],
        {
            "The scale multiplies the position term too.": lambda d_scores, query, key, *_: np.sum(
                d_scores * (query @ key.T)
            )
        },
    ),
    "my_gradients": diagnose_gradients,
    # 5. Trusting a gradient
    "slope": partial(
        judge, cases=[(np.exp, 1.0), (np.sin, 1e3), (np.log, 1e-9)], fault=slope_fault
    ),
    "revealing_sizes": partial(judge, cases=[()], fault=sizes_fault),
    "hunted_gradients": diagnose_gradients,
    # 6. Watching the tables learn
    "what_a_k_does": like(
        lambda query, a_k: query @ (a_k - a_k.mean(axis=0)).T / np.sqrt(query.shape[1]),
        [(draw(2, 4), draw(3, 4))],
        {
            "Now centre it: take each query's mean away.": lambda query, a_k: query @ a_k.T / 2,
            "The scale is missing.": lambda query, a_k: query @ (a_k - a_k.mean(axis=0)).T,
            "Centre over the table's rows, not over the queries.": lambda query, a_k: (
                (query - query.mean(axis=0)) @ a_k.T / 2
            ),
        },
    ),
    "disguise": partial(
        judge, cases=[(draw(4, 6), draw(4, 6)[::-1], draw(9, 6))], fault=disguise_fault
    ),
    # 7. Relatives
    "alibi_bias": like(
        lambda n, slope: -slope * np.abs(offsets(n)),
        [(3, 0.5), (4, 2.0)],
        {
            "Leave the causal mask out: treat both sides alike.": lambda n, slope: np.where(
                offsets(n) > 0, -np.inf, slope * offsets(n)
            ),
            "Distance should lower a score.": lambda n, slope: slope * np.abs(offsets(n)),
            "Use the distance, |j - i|.": lambda n, slope: -slope * offsets(n),
        },
    ),
    "sentence_relations": like(
        lambda sentence, k: np.where(
            sentence[:, None] == sentence, rows_of(len(sentence), len(sentence), k), 2 * k + 1
        ),
        [(np.array([0, 0, 0, 1, 1]), 1)],
        {
            "Pairs in different sentences need the extra row, 2k + 1.": lambda sentence, k: rows_of(
                len(sentence), len(sentence), k
            )
        },
    ),
    # 8. Attention without the n × n matrix
    "log_sum_exp": like(
        lambda scores: np.logaddexp.reduce(scores, axis=1),
        [(draw(2, 3),), (draw(2, 3) + np.array([[1000], [-1000]]),)],
        {
            "exp overflowed. Take each row's largest score out first.": lambda scores: np.log(
                np.exp(scores).sum(axis=1)
            ),
            "Add the largest score back at the end.": lambda scores: (
                np.logaddexp.reduce(scores, axis=1) - scores.max(axis=1)
            ),
        },
    ),
    "narrowest_band": like(
        band,
        [(10, 13, 3, 30), (0, 3, 3, 30), (26, 29, 3, 30)],
        {
            "Too wide: an offset of exactly k uses an end row too.": lambda first, last, k, n: band(
                first, last, k + 1, n
            ),
            "Keep it within the keys, 0 to n.": lambda first, last, k, n: (first - k + 1, last + k),
        },
    ),
    # 9. Tables in the wild
    "centred_similarity": like(
        lambda table: cosines(table - table.mean(axis=0)),
        [(draw(3, 2),), (draw(5, 4) + 3,)],
        {
            "Take the mean row away first.": cosines,
            "Centre over the rows, axis 0.": lambda table: cosines(
                table - table.mean(axis=1, keepdims=True)
            ),
        },
    ),
    "from_bert": like(
        lambda table, k: table[::-1][len(table) // 2 - k : len(table) // 2 + k + 1],
        [(np.arange(7)[:, None], 1), (np.arange(5)[:, None], 2)],
        {
            "The right rows, but they still run by i - j.": lambda table, k: table[
                len(table) // 2 - k : len(table) // 2 + k + 1
            ]
        },
    ),
    # 10. Does it do what they say?
    "best_rate": like(
        partial(pick, min),
        [(TUNING, "a"), (TUNING, "b")],
        {
            "Look only at this setting's runs.": lambda tuning, setting: pick(min, tuning, None),
            "A lower loss is better.": partial(pick, max),
        },
    ),
    "standard_errors_apart": like(
        lambda a, b: (
            (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
        ),
        [(np.array([3.0, 4, 5]), np.array([1.0, 2, 4, 1]))],
        {
            "Use the sample variance: ddof=1.": lambda a, b: (
                (a.mean() - b.mean()) / np.sqrt(a.var() / len(a) + b.var() / len(b))
            ),
            "Divide each variance by its number of seeds.": lambda a, b: (
                (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) + b.var(ddof=1))
            ),
        },
    ),
}
