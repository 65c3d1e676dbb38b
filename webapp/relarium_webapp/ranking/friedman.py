"""Friedman's test and Nemenyi's critical difference, for several models on the same tasks."""

import math
from functools import cache

import numpy as np

from relarium.metrics import Floats
from relarium_webapp.ranking.paired import LEVEL


def task_ranks(errors: Floats) -> Floats:
    """Ranks within each row of [tasks, models], from the lowest. Ties share their mean rank."""
    mine, theirs = errors[:, :, None], errors[:, None, :]
    ranks: Floats = (theirs < mine).sum(2) + ((theirs == mine).sum(2) + 1) / 2
    return ranks


def friedman_p_value(ranks: Floats) -> float:
    """By the chi-squared approximation, corrected for ties."""
    models = ranks.shape[1]
    centred = ranks - (models + 1) / 2
    if not centred.any():
        return 1.0
    statistic = (models - 1) * (centred.sum(0) ** 2).sum() / (centred**2).sum()
    return _chi_squared_tail(float(statistic), models - 1)


def critical_difference(models: int, tasks: int) -> float:
    """Two mean ranks that lie further apart than this differ at the 5% level."""
    return _range_quantile(models) * math.sqrt(models * (models + 1) / (12 * tasks))


def _chi_squared_tail(statistic: float, freedom: int) -> float:
    """Two more degrees of freedom add one term to the tail, which is known for none and for one."""
    half, odd = statistic / 2, freedom % 2
    powers = (step + odd / 2 for step in range(freedom // 2))
    terms = sum(half**power / math.gamma(power + 1) for power in powers)
    return min(1.0, odd * math.erfc(math.sqrt(half)) + math.exp(-half) * terms)


@cache
def _range_quantile(count: int) -> float:
    """The range that `count` standard normal draws exceed with probability `LEVEL`."""
    step = 0.1
    lowest = np.arange(-8, 8, step)
    density = np.exp(-(lowest**2) / 2) / math.sqrt(2 * math.pi)

    def below(points: Floats) -> Floats:
        return np.array([math.erfc(-point / math.sqrt(2)) / 2 for point in points])

    low, high, floor = 0.0, 10.0, below(lowest)
    while high - low > 1e-9:
        width = (low + high) / 2
        within = count * step * (density * (below(lowest + width) - floor) ** (count - 1)).sum()
        low, high = (width, high) if within < 1 - LEVEL else (low, width)
    return high
