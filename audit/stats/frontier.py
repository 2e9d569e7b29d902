"""Reads a defense's leakage at a given accuracy loss, from the settings on either side of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.core.measurement import Estimate


@dataclass(frozen=True)
class Point:
    """Both must have values."""

    loss: Estimate
    leakage: Estimate


def _margin(estimate: Estimate) -> float:
    return float(np.diff(np.array([estimate.low, estimate.value, estimate.high], float)).max())


def leakage_at(points: Sequence[Point], loss: float) -> tuple[float, float] | None:
    """The straight line's value and 95% margin, or None outside the losses that were measured.

    The margin includes what the error of the losses does along the line. It takes the two ends' errors as
    one, as they come from the same rows.
    """
    ordered = sorted(points, key=lambda point: point.loss.value or 0)
    losses, leaks = np.array([(p.loss.value, p.leakage.value) for p in ordered], float).reshape(-1, 2).T
    if len(ordered) < 2 or not losses[0] <= loss <= losses[-1]:
        return None
    own, of_loss = (
        np.interp(loss, losses, [_margin(getattr(p, part)) for p in ordered]) for part in ("leakage", "loss")
    )
    value = float(np.interp(loss, losses, leaks))
    along = np.abs(np.interp([loss - of_loss, loss + of_loss], losses, leaks) - value).max()
    return value, float(np.hypot(own, along))


def difference_at(first: Sequence[Point], second: Sequence[Point], loss: float) -> Estimate:
    """The first's leakage less the second's. Taking their errors as independent widens the interval."""
    a, b = leakage_at(first, loss), leakage_at(second, loss)
    n = min((point.leakage.n for point in (*first, *second)), default=0)
    if a is None or b is None:
        return Estimate.undefined(
            "Each defense needs a setting with a smaller and one with a larger loss.", n=n
        )
    value, margin = a[0] - b[0], float(np.hypot(a[1], b[1]))
    return Estimate(value=value, low=value - margin, high=value + margin, n=n)
