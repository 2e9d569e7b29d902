"""Intervals for rates and means that count people, not rows.

Each estimate is written as a sum of small terms, one per row: its influence. Summing those terms
within each person and squaring gives the variance that resampling people would give, without the
draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from audit.core.measurement import Estimate
from audit.core.space import Array

ALPHA = 0.05


@dataclass(frozen=True)
class Rate:
    """A value in [0, 1] from `n` rows, as precise as a proportion of `effective` independent ones."""

    value: float
    n: int
    effective: float

    @classmethod
    def behind(cls, estimate: Estimate) -> "Rate | None":
        """The rate that gave this estimate. Its effective size is read from the width of the interval."""
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return None
        value, n, width = estimate.value, estimate.n, estimate.high - estimate.low

        def excess(effective: float) -> float:
            low, high = cls(value, n, effective).limits()
            return high - low - width

        fewest = 1e-3
        if excess(n) > -1e-12 or excess(fewest) <= 0:
            return cls(value, n, n if excess(n) > -1e-12 else fewest)
        return cls(value, n, optimize.brentq(excess, fewest, n))

    def limits(self, alpha: float = ALPHA) -> tuple[float, float]:
        """The Clopper-Pearson interval at the effective size (Korn and Graubard, 1998)."""
        hits, misses = self.value * self.effective, (1 - self.value) * self.effective
        low = special.betaincinv(hits, misses + 1, alpha / 2) if hits > 0 else 0.0
        high = special.betaincinv(hits + 1, misses, 1 - alpha / 2) if misses > 0 else 1.0
        return min(float(low), self.value), max(float(high), self.value)

    def estimate(self) -> Estimate:
        low, high = self.limits()
        return Estimate(value=self.value, low=low, high=high, n=self.n)


def count_people(unit: Array) -> int:
    return len(unit) if (np.diff(unit) > 0).all() else len(np.unique(unit))


def mean_influence(values: Array) -> Array:
    """Each row's influence on the mean of `values`."""
    return (values - values.mean()) / len(values)


def variance(influence: Array, unit: Array) -> float:
    """The variance of an estimate whose error is the sum of `influence`, under resampling of people."""
    totals = np.bincount(np.unique(unit, return_inverse=True)[1], weights=influence)
    return float(totals @ totals) * len(totals) / max(len(totals) - 1, 1)


def t_quantile(people: float) -> float:
    return float(special.stdtrit(max(people - 1, 1), 1 - ALPHA / 2))


def rate_from_influence(value: float, influence: Array, unit: Array, *, people: float) -> Rate:
    """`people` is the effective size in the worst case, where each of them scores 0 or 1.

    The variance is raised by what one more of them could change. Otherwise a sample without a single
    mistake would pass for certainty.
    """
    value = float(np.clip(value, 0, 1))
    effective = (value * (1 - value) + 1 / people) / (variance(influence, unit) + 1 / people**2)
    return Rate(value, len(unit), effective * float(special.ndtri(1 - ALPHA / 2) / t_quantile(people)) ** 2)


def proportion(hits: Array, unit: Array) -> Rate:
    """The mean of `hits`, each in [0, 1]. Exact Clopper-Pearson when each row is its own person."""
    n, value, people = len(hits), float(np.mean(hits)), count_people(unit)
    if people == n:
        return Rate(value, n, n)
    clustered = rate_from_influence(value, mean_influence(hits), unit, people=people)
    return Rate(value, n, min(clustered.effective, n))


def mean(values: Array, unit: Array) -> Estimate:
    """The mean with a Student interval."""
    value = float(np.mean(values))
    return _student(value, variance(mean_influence(values), unit), unit, np.inf)


def difference(value: float, influence: Array, unit: Array) -> Estimate:
    """A paired difference between two rates, given the difference of their influences.

    The variance is raised as if two more people had disagreed (after Bonett and Price, 2012), so that
    a small sample in which nobody disagrees does not pass for an exact zero.
    """
    return _student(value, variance(influence, unit) + 2 / count_people(unit) ** 2, unit, 1.0)


def share_removed(errors: Array, baseline: Array, unit: Array) -> Estimate:
    """1 - sum(errors) / sum(baseline)."""
    total = float(baseline.sum(dtype=np.float64))
    if total == 0:
        return Estimate.undefined("It does not vary among these rows.", n=len(unit))
    ratio = float(errors.sum(dtype=np.float64)) / total
    found = _student(1 - ratio, variance((errors - ratio * baseline) / total, unit), unit, np.inf)
    return found if found.high is None else found.model_copy(update={"high": min(found.high, 1.0)})


def _student(value: float, spread: float, unit: Array, bound: float) -> Estimate:
    people = count_people(unit)
    if people < 2:
        return Estimate.undefined("All the rows belong to one person.", n=len(unit))
    margin = t_quantile(people) * spread**0.5
    return Estimate(
        value=value, low=max(value - margin, -bound), high=min(value + margin, bound), n=len(unit)
    )
