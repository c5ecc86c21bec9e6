"""Solutions for tutorial 10."""

import numpy as np


def best_rate(tuning, setting):
    # Choosing by the test set would fit the choice to it, and flatter the score that we report.
    runs = [run for run in tuning if run["setting"] == setting]
    return min(runs, key=lambda run: run["validation_loss"])["rate"]


def standard_errors_apart(a, b):
    # In translation, only "k=0" and "value-only" are more than 3 from "shaw". With "greedy_bleu"
    # in place of "bleu", only "k=0" is: a verdict near the line can turn on how you score.
    return (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
