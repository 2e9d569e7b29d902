"""Centring and whitening, paid for from the privacy budget."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from audit.core.space import Array
from audit.models.private.images import unit

Release = Callable[[Array, float, float], Array]
"""Takes a sum over the rows, its sensitivity and its share of the budget, and returns it with noise."""

BIAS = 0.2  # the constant feature
MEAN_ERROR = 0.1  # the norm of the noise that the mean may carry, where rows have norm 1
SHARE_OF_MEAN = (0.01, 0.1)
SHARE_OF_COVARIANCE = 0.12
MOST_FEATURES_WHITENED = 2500
MOST_DIRECTIONS = 400


@dataclass(frozen=True)
class Whitening:
    """An empty `mean` or `projection` skips that step."""

    mean: Array
    projection: Array

    def __call__(self, features: Array) -> Array:
        return _projected(_centred(features, self.mean), self.projection)


def _centred(features: Array, mean: Array) -> Array:
    return unit(features - mean) if mean.size else features


def _projected(centred: Array, projection: Array) -> Array:
    """Rows of norm at most 1, ending in the constant feature."""
    rows = unit(centred @ projection) if projection.size else centred
    return np.column_stack([rows * (1 - BIAS**2) ** 0.5, np.full(len(rows), BIAS, np.float32)])


def whiten(
    features: Array, rows: int, mu: float, release: Release, *, centre: bool, decorrelate: bool
) -> tuple[Whitening, Array, float]:
    """The fitted transform, the rows after it, and the share of the budget `mu` that it spent.

    Each of `features` has norm at most 1, so one row moves their sum, and the sum of their outer
    products, by at most 1.
    """
    width, spent = features.shape[1], 0.0
    mean = projection = np.zeros(0, np.float32)
    if centre:
        spent = float(np.clip(width / (MEAN_ERROR * mu * rows) ** 2, *SHARE_OF_MEAN))
        mean = (release(features.sum(axis=0, dtype=np.float64), 1, spent) / rows).astype(np.float32)
    centred = _centred(features, mean)
    noise_floor = (2 * width / SHARE_OF_COVARIANCE) ** 0.5 / mu  # the largest eigenvalue of the noise alone
    if decorrelate and width <= MOST_FEATURES_WHITENED and noise_floor < rows:
        spent += SHARE_OF_COVARIANCE
        gram = release(centred.T @ centred, 1, SHARE_OF_COVARIANCE)
        values, vectors = np.linalg.eigh((gram + gram.T) / 2)
        scaled = vectors / np.sqrt(np.maximum(values, 0) + noise_floor)
        projection = scaled[:, -MOST_DIRECTIONS:].astype(np.float32, order="C")
    return Whitening(mean, projection), _projected(centred, projection), spent
