"""Solutions for tutorial 12."""

import numpy as np


def best_rate(tuning, setting):
    # Choosing by the test set would fit the choice to it, and make the score
    # that we report too high.
    runs = [run for run in tuning if run["setting"] == setting]
    return min(runs, key=lambda run: run["validation_loss"])["rate"]


def standard_errors_apart(a, b):
    variance = a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b)
    return (a.mean() - b.mean()) / np.sqrt(variance)
