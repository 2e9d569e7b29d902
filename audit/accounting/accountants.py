"""Four upper bounds on the epsilon of a ledger. Neighbouring data sets differ by adding or removing a row."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, log

import numpy as np

from audit.accounting import gaussian
from audit.core.ledger import Entry
from audit.core.space import Array

RDP_ORDERS = np.array([*(tenths / 10 for tenths in range(11, 110)), *range(11, 65), 128, 256, 512], float)
MOMENT_ORDERS = np.arange(2.0, 34)

# Outside these ranges Opacus's series and grids take minutes, or round towards too small an epsilon.
LEAST_SAMPLED_NOISE, MOST_SAMPLED_NOISE = 0.05, 100.0
SMALLEST_SAMPLE_RATE = 1e-9
ROUNDING = 1e-12  # covers the terms that Opacus's series leaves out, which many steps would multiply
PRV_ERROR = 0.01
SMALLEST_PRV_DELTA = 1e-10
MOST_PRV_POINTS = 1.2e7


@dataclass(frozen=True)
class Bound:
    """`looser` says that the tightest method was out of reach, and a looser one stands in."""

    epsilon: float
    method: str
    looser: bool = False


def tightest(entries: Sequence[Entry], delta: float) -> Bound:
    """Exact without sampling. With it, the least of Opacus's PRV accountant and the other sound bounds."""
    with np.errstate(divide="ignore", over="ignore"):
        mu = float(np.sqrt(sum(e.steps / np.float64(e.noise) ** 2 for e in entries)))
    unsampled = gaussian.epsilon_at(delta, mu)
    if all(entry.sample_rate == 1 for entry in entries) or unsampled == 0:
        return Bound(unsampled, "the exact Gaussian formula")
    numerical = _prv(entries, delta)
    bounds = [
        Bound(numerical, "numerical composition (PRV)"),
        Bound(unsampled, "the Gaussian formula, without credit for sampling"),
        rdp(entries, delta),
        strong(entries, delta),
    ]
    out_of_reach = numerical == inf or any(_in_range(entry) != entry for entry in entries)
    return replace(min(bounds, key=lambda bound: bound.epsilon), looser=out_of_reach)


def _in_range(entry: Entry) -> Entry:
    """Less noise and a higher sample rate can only raise epsilon."""
    if entry.sample_rate == 1:
        return entry
    noise, rate = min(entry.noise, MOST_SAMPLED_NOISE), max(entry.sample_rate, SMALLEST_SAMPLE_RATE)
    return Entry(noise=noise, steps=entry.steps, sample_rate=rate)


def _prv(entries: Sequence[Entry], delta: float) -> float:
    from opacus.accountants import PRVAccountant

    steps = sum(entry.steps for entry in entries)
    if delta < SMALLEST_PRV_DELTA or min(entry.noise for entry in entries) < LEAST_SAMPLED_NOISE:
        return inf
    entries = [_in_range(entry) for entry in entries]
    width = 2 * (rdp(entries, delta / 8000 / steps).epsilon + 3)
    if len(entries) * width * (steps * log(12_000 / delta) / 2) ** 0.5 / PRV_ERROR > MOST_PRV_POINTS:
        return inf
    accountant = PRVAccountant()
    accountant.history = [(e.noise, e.sample_rate, e.steps) for e in entries]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the orders with which it sizes its grid
        try:
            epsilon = float(accountant.get_epsilon(delta, eps_error=PRV_ERROR))
        except (ValueError, RuntimeError, OverflowError):  # how it says that its grid cannot hold the answer
            return inf
    return max(epsilon, 0.0) if np.isfinite(epsilon) else inf


def _divergences(entries: Sequence[Entry], orders: Array) -> Array:
    """The Renyi divergence of all the entries together, at each order."""
    total = np.zeros(len(orders))
    for entry in entries:
        with np.errstate(divide="ignore", over="ignore"):
            each = orders / (2 * np.float64(entry.noise) ** 2)
        if entry.sample_rate < 1 and entry.noise >= LEAST_SAMPLED_NOISE:
            from opacus.accountants.analysis.rdp import compute_rdp

            # Only the series for fractional orders slows down with the noise.
            near = _in_range(entry)
            noises = np.where(orders % 1, near.noise, min(entry.noise, 1e6))
            sampled = [
                compute_rdp(q=near.sample_rate, noise_multiplier=noise, steps=1, orders=order)
                for noise, order in zip(noises.tolist(), orders.tolist(), strict=True)
            ]
            each = np.fmin(each, np.maximum(sampled, 0) + ROUNDING)
        with np.errstate(over="ignore"):
            total += entry.steps * each
    return total


def rdp(entries: Sequence[Entry], delta: float) -> Bound:
    """Converted as in Balle et al. (2020), theorem 21."""
    a = RDP_ORDERS
    epsilons = _divergences(entries, a) + np.log1p(-1 / a) - (log(delta) + np.log(a)) / (a - 1)
    return Bound(max(float(epsilons.min()), 0.0), "Renyi DP")


def moments(entries: Sequence[Entry], delta: float) -> Bound:
    """Abadi et al. (2016)."""
    a = MOMENT_ORDERS
    return Bound(float(np.min(_divergences(entries, a) - log(delta) / (a - 1))), "the moments accountant")


def strong(entries: Sequence[Entry], delta: float) -> Bound:
    """Dwork, Rothblum and Vadhan (2010). Half of delta goes to the composition, and half to the steps."""
    steps = np.array([entry.steps for entry in entries], float)
    each = np.zeros(len(entries))
    with np.errstate(divide="ignore", over="ignore"):
        for index, entry in enumerate(entries):
            own_delta = max(delta / (2 * steps.sum() * entry.sample_rate), 5e-324)
            own = gaussian.epsilon_at(own_delta, float(1 / np.float64(entry.noise)))
            each[index] = np.log1p(entry.sample_rate * np.expm1(own))
        total = np.sqrt(2 * log(2 / delta) * (steps @ each**2)) + steps @ (each * np.expm1(each))
    return Bound(float(total), "strong composition")


ACCOUNTANTS: dict[str, Callable[[Sequence[Entry], float], Bound]] = {
    accountant.__name__: accountant for accountant in (tightest, rdp, moments, strong)
}
