"""Mutual information between two columns of codes."""

import numpy as np
from scipy import special, stats

from audit.core.measurement import Estimate
from audit.core.space import Array
from audit.stats.intervals import ALPHA, mean

PERMUTATIONS = 999


def discrete_information(
    a: Array, b: Array, unit: Array, rng: np.random.Generator
) -> tuple[Estimate, Estimate]:
    """The plug-in estimate, and what it would read under shuffling, with that null's 95% range.

    The plug-in reads high, so the lower end is moved down by the null's mean. It is 0 unless the estimate
    stands out from the null.
    """
    import dit  # takes a second to load

    a, b = (np.unique(codes, return_inverse=True)[1] for codes in (a, b))
    table, n = stats.contingency.crosstab(a, b).count, len(a)
    if min(table.shape) == 1:
        return Estimate.exact(0, n=n), Estimate.exact(0, n=n)
    value = max(
        float(dit.shannon.mutual_information(dit.Distribution.from_ndarray(table / n), [0], [1])), 0.0
    )
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    expected = np.outer(rows, columns) / n
    shuffled = stats.random_table(rows, columns, seed=rng)
    null = (
        np.array([special.rel_entr(shuffled.rvs(), expected).sum() for _ in range(PERMUTATIONS)])
        / n
        / np.log(2)
    )
    bias, (least, most) = float(null.mean()), np.quantile(null, [ALPHA / 2, 1 - ALPHA / 2])
    chance = Estimate(value=bias, low=min(least, bias), high=max(most, bias), n=n)
    pointwise = mean(np.log2(table[a, b] / expected[a, b]), unit)
    if pointwise.low is None or pointwise.high is None:
        return pointwise, chance
    low = float(np.clip(pointwise.low - bias, 0, value)) if value > most else 0.0
    return Estimate(value=value, low=low, high=max(pointwise.high + bias, value), n=n), chance
