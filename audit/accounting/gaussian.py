"""The exact trade-off of Gaussian noise without sampling (Balle and Wang 2018; Dong, Roth and Su 2022).

Releases with noise multipliers s_i compose to one with mu = sqrt(sum 1 / s_i^2).
"""

from collections.abc import Callable
from math import exp, expm1, inf, log

from scipy import special

LARGEST_MU = 1e7  # past this, float64 cannot tell the formula's two terms apart


def delta_at(epsilon: float, mu: float) -> float:
    first, second = special.log_ndtr([mu / 2 - epsilon / mu, -mu / 2 - epsilon / mu])
    return exp(first) * -expm1(min(epsilon + second - first, 0)) if first > -inf else 0.0


def smallest(holds: Callable[[float], bool], low: float, high: float, precision: float = 1e-12) -> float:
    """The smallest value for which `holds`, from above: unlike a root finder's, the answer always holds."""
    while high > low * (1 + precision):
        middle = low**0.5 * high**0.5
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def epsilon_at(delta: float, mu: float) -> float:
    if mu == 0 or delta >= 1:
        return 0.0
    enough = mu * mu / 2 + mu * (2 * -log(delta)) ** 0.5
    if mu > LARGEST_MU:
        return enough
    if special.erf(mu / 8**0.5) <= delta:
        return 0.0
    return smallest(lambda epsilon: delta_at(epsilon, mu) <= delta, enough * 1e-12, enough)
