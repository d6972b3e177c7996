"""Estimate the average treatment effect from observational data, by inverse propensity weighting."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale


def weighted_effect(table, treatment, outcome, confounders):
    """`treatment` is a column of 0 and 1."""
    treated, covariates = table[treatment] == 1, scale(table[confounders])
    chance = LogisticRegression().fit(covariates, treated).predict_proba(covariates)[:, 1].clip(0.01, 0.99)
    with_it = np.average(table[outcome], weights=treated / chance)
    without_it = np.average(table[outcome], weights=~treated / (1 - chance))
    return with_it - without_it


if __name__ == "__main__":
    import pandas as pd

    print(weighted_effect(pd.read_csv("study.csv"), "treated", "score", ["age", "income"]))
