"""The estimator of Kraskov, Stoegbauer and Grassberger (2004). Past a few dimensions it tends to 0."""

import numpy as np
from scipy import spatial, special

from audit.core.measurement import Estimate
from audit.core.space import Array
from audit.stats.intervals import mean

K = 4
WIDENING = 1.3  # neighbours share their errors, which the spread over rows leaves out


def _normal_scores(columns: Array, rng: np.random.Generator) -> Array:
    """Ranks with ties broken at random: that changes no information, and leaves no scale or outlier."""
    orders = [np.lexsort((rng.random(len(column)), column)) for column in columns.T]
    ranks = np.column_stack([order.argsort() for order in orders])
    return special.ndtri((ranks + rng.uniform(0.45, 0.55, ranks.shape)) / len(ranks))


def ceiling(rows: int) -> float:
    """The most bits that so many rows can show."""
    return float((special.digamma(rows) - special.digamma(K)) / np.log(2))


def ksg_information(x: Array, z: Array, rng: np.random.Generator) -> Estimate:
    """Each is (n, dimensions). The interval covers sampling, and not the estimator's bias."""
    sides = [_normal_scores(side, rng) for side in (x, z)]
    joint = np.hstack(sides)
    radius = np.nextafter(spatial.KDTree(joint).query(joint, [K + 1], p=np.inf)[0][:, 0], 0)
    inside = [spatial.KDTree(s).query_ball_point(s, radius, p=np.inf, return_length=True) for s in sides]
    bits = (special.digamma(K) + special.digamma(len(x)) - special.digamma(inside).sum(axis=0)) / np.log(2)
    found = mean(bits.mean() + WIDENING * (bits - bits.mean()), np.arange(len(x)))
    value, low, high = (max(figure or 0, 0) for figure in (found.value, found.low, found.high))
    return Estimate(value=value, low=low, high=high, n=len(x))
