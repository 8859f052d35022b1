"""Estimates with their 95% intervals, from independent samples such as episodes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

TAIL = 0.025
LEAST_SKEWED = 0.05  # an interval that is narrower, as a share of its mean, is as good as symmetric


class Estimate(NamedTuple):
    """Holds a mean and the ends of its interval, which are NaN where there are too few samples."""

    mean: float
    low: float = math.nan
    high: float = math.nan

    @property
    def margin(self) -> float:
        """The distance to the further end."""
        return max(self.mean - self.low, self.high - self.mean)

    @property
    def is_symmetric(self) -> bool:
        return not abs(self.low + self.high - 2 * self.mean) > 1e-9 * (self.high - self.low)


def of_mean(samples: ArrayLike) -> Estimate:
    """Gives Student's interval. Samples that are NaN are left out, here and below."""
    values = _known(samples)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    return _around(values.mean(), values.var(ddof=1) / len(values), len(values) - 1)


def of_metric(samples: ArrayLike) -> Estimate:
    """Gives Student's interval, but for an amount that is never negative, such as a cost, a higher upper end.

    A few episodes often make most of such a mean, and samples that missed them also look less spread. So the upper end
    is that of a gamma distribution, whose spread grows with its mean. It nears Student's as the interval narrows.
    """
    values = _known(samples)
    student = of_mean(values)
    if not student.margin > LEAST_SKEWED * student.mean or (values < 0).any():
        return student
    shape = max(1, (stats.norm.ppf(TAIL) * student.mean / student.margin) ** 2)
    return Estimate(student.mean, max(student.low, 0), student.mean * shape / float(stats.gamma.ppf(TAIL, shape)))


def of_share(samples: ArrayLike) -> Estimate:
    """Gives the interval of a mean of samples from 0 to 1. Where each is 0 or 1, it is Clopper and Pearson's.

    Otherwise it is the same for as many coin tosses as would have the mean's variance, after Korn and Graubard. One
    more sample at the further bound counts toward that variance, since a rare bad episode may not have been seen yet.
    """
    values = _known(samples)
    if not len(values):
        return Estimate(math.nan)
    mean = float(values.mean())
    tosses = float(len(values))
    if not np.isin(values, (0, 1)).all() and len(values) > 1:
        variance = np.append(values, float(mean < 0.5)).var(ddof=1)
        few = (stats.norm.ppf(TAIL) / stats.t.ppf(TAIL, len(values) - 1)) ** 2
        tosses = max(tosses, few * len(values) * mean * (1 - mean) / variance)
    heads = mean * tosses
    return Estimate(mean, least_share(heads, tosses, TAIL), 1 - least_share(tosses - heads, tosses, TAIL))


def least_share(successes: float, trials: float, tail: float) -> float:
    """Gives the exact lower confidence limit of a share: a true one below it has a chance of at most `tail`."""
    return float(stats.beta.ppf(tail, successes, trials - successes + 1)) if successes > 0 else 0.0


def of_share_difference(differences: ArrayLike) -> Estimate:
    """Gives the interval of a paired difference of shares. Student's would have no width while no pair differs.

    After Bonett and Price, one made-up pair that differs each way counts toward the variance. The pairs differ by 1
    unless the shares are fractions, and then by the most that any real pair does.
    """
    values = _known(differences)
    if len(values) < 2:
        return of_mean(values)
    size = abs(values).max() or 1.0
    padded = np.append(values, [-size, size])
    mean, low, high = _around(values.mean(), padded.var(ddof=1) / len(padded), len(values) - 1)
    return Estimate(mean, max(low, -1.0), min(high, 1.0))


def of_overlapping_difference(first: ArrayLike, second: ArrayLike, shared: int) -> Estimate:
    """Gives the mean of `first` less that of `second`, whose first `shared` samples are pairs and the rest are not."""
    one, other = np.asarray(first, float), np.asarray(second, float)
    if len(one) == len(other) == shared:
        return of_mean(one - other)
    if min(len(one), len(other)) < 2:
        return Estimate(float(one.mean() - other.mean()))
    variance = one.var(ddof=1) / len(one) + other.var(ddof=1) / len(other)
    if shared > 2 and one[:shared].std() > 0 and other[:shared].std() > 0:
        covariance = np.corrcoef(one[:shared], other[:shared])[0, 1] * one.std(ddof=1) * other.std(ddof=1)
        variance -= 2 * shared * covariance / (len(one) * len(other))
    return _around(one.mean() - other.mean(), max(variance, 0), min(len(one), len(other)) - 1)


def _around(mean: float, variance: float, freedom: int) -> Estimate:
    margin = stats.t.isf(TAIL, freedom) * math.sqrt(variance)
    return Estimate(float(mean), float(mean - margin), float(mean + margin))


def _known(samples: ArrayLike) -> np.ndarray:
    values = np.asarray(samples, float)
    return values[~np.isnan(values)]
