"""An upper bound on what one release through Gaussian noise tells about its input."""

import numpy as np

from audit.core.channel import VALUES_PER_BLOCK
from audit.core.measurement import Estimate
from audit.core.space import Array
from audit.stats.intervals import clipped, count_people, mean

MOST_FEATURES_TOGETHER = 1024  # separate blocks give a looser bound, and still a bound
MOST_VALUES = 20_000_000
FOLDS = 10


def upper_bound(x: Array, sigma: Array, unit: Array) -> Estimate:
    """0.5 log2 det(I + S^-1 C S^-1) for the kept features `x`, (n, features), with noise `sigma`.

    With C from a sample that formula reads low, and far too low with few rows. So each row is coded with a
    Gaussian fitted to other people's rows: any code's length bounds the entropy from above.
    """
    varies = np.ptp(x, axis=0) > 0
    if not varies.any():
        return Estimate.exact(0, n=len(x))
    if (sigma[varies] == 0).any():
        return Estimate(
            status="infinite", reason="A feature is sent without noise, so nothing bounds it.", n=len(x)
        )
    rows = slice(max(MOST_VALUES // varies.sum(), 2000))
    scaled = x[rows, varies] / sigma[varies].astype(np.float64)
    scaled -= scaled.mean(axis=0)
    blocks = np.array_split(scaled, -(-scaled.shape[1] // MOST_FEATURES_TOGETHER), axis=1)
    unit = unit[rows]
    if (people := count_people(unit)) < 2:
        return Estimate.undefined("All the rows belong to one person.", n=len(unit))

    def codes(block: Array) -> tuple[Array, Array]:
        return (_together(block), _one_by_one(block)) if people == len(unit) else _by_folds(block, unit)

    nats = sum(min(codes(block), key=np.mean) for block in blocks)
    return clipped(mean(np.asarray(nats) / np.log(2), unit, unseen=(0, 0)), 0, np.inf)


def _separately(squares: Array, variance: Array) -> Array:
    """Each row's nats, from its squared distances to the code's centre."""
    return (np.log1p(variance) + (squares - variance) / (1 + variance)).sum(axis=1) / 2


def _one_by_one(x: Array) -> Array:
    """Each row's nats if the features are coded separately, which few rows estimate well."""
    n, squares = len(x), x * x
    total = squares.sum(axis=0)

    def nats(own: Array) -> Array:
        left = (total - own * n / (n - 1)).clip(0)
        return _separately(own * (n / (n - 1)) ** 2, left / max(n - 2, 1))

    return np.concatenate([nats(own) for own in np.array_split(squares, x.size // VALUES_PER_BLOCK + 1)])


def _by_folds(x: Array, unit: Array) -> tuple[Array, Array]:
    """Together and one by one, where a person's other rows would give each of theirs away."""
    fold, scatter = np.unique(unit, return_inverse=True)[1] % FOLDS, x.T @ x
    together, one_by_one = np.zeros((2, len(x)))
    for rows in (fold == number for number in np.unique(fold)):
        own, others = x[rows], np.sum(~rows)
        centre = -own.sum(axis=0) / others
        covariance = (scatter - own.T @ own) / others - np.outer(centre, centre)
        values, vectors = np.linalg.eigh(covariance)
        together[rows] = _separately(((own - centre) @ vectors) ** 2, values.clip(0))
        one_by_one[rows] = _separately((own - centre) ** 2, covariance.diagonal().clip(0))
    return together, one_by_one


def _together(x: Array) -> Array:
    """Each row's nats under the others' mean and covariance, by a rank-one downdate."""
    n, weight = len(x), len(x) / (len(x) - 1) ** 2
    values, vectors = np.linalg.eigh(x.T @ x / (n - 1))
    values, squares = 1 + values.clip(0), (x @ vectors) ** 2
    near, nearer = squares @ (1 / values), squares @ values**-2
    left = 1 - weight * near
    if left.min() < 1e-6:  # some row is alone in its direction, and rounding decides the rest
        return np.full(n, np.inf)
    spread = (n / (n - 1)) ** 2 * near / left + np.sum(1 / values) + weight * nearer / left
    return (np.log(values).sum() + np.log(left) + spread - len(values)) / 2
