"""Means of clustered values, with 95% intervals that hold for few and unequal groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Estimate(NamedTuple):
    value: float
    se: float | None
    low: float
    high: float


def clustered_mean(values: ArrayLike, groups: ArrayLike) -> Estimate:
    y = np.asarray(values, float)
    codes = np.unique(groups, return_inverse=True)[1]
    count, mean = codes.max() + 1, float(y.mean())
    if count < 2:
        return Estimate(mean, None, 0, 1)
    se = float(np.sqrt((np.bincount(codes, y - mean) ** 2).sum() * count / (count - 1)) / len(y))
    half = float(stdtrit(count - 1, 0.975)) * se
    return Estimate(mean, se, max(0, mean - half), min(1, mean + half))
