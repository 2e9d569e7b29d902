"""The least noise that keeps the tightest accountant at or under an epsilon."""

from functools import lru_cache

from audit.accounting import gaussian
from audit.accounting.accountants import tightest
from audit.core.errors import InputError
from audit.core.ledger import Entry

LEAST_NOISE, MOST_NOISE = 1e-6, 1e15
MARGIN = 1 + 1e-9  # so that rounding, when a budget is split and summed again, cannot pass the claim


@lru_cache(256)  # an audit trains the same mechanism thousands of times
def noise_for(
    epsilon: float, delta: float, *, steps: int = 1, sample_rate: float = 1.0, spent: tuple[Entry, ...] = ()
) -> float:
    """The noise multiplier for `steps` more releases after those `spent`."""

    def enough(noise: float) -> bool:
        entry = Entry(noise=noise, steps=steps, sample_rate=sample_rate)
        return tightest([*spent, entry], delta).epsilon <= epsilon

    if not enough(MOST_NOISE):
        raise InputError(f"No amount of noise proves epsilon {epsilon:g} at delta {delta:g}.")
    if sample_rate == 1:
        return gaussian.smallest(enough, LEAST_NOISE, MOST_NOISE) * MARGIN
    # Each numerical composition takes a moment, so start from the central limit's guess.
    low = high = max(sample_rate * noise_for(epsilon, delta, steps=steps), 1.0)
    while not enough(high):
        low, high = high, high * (2 if high < 1000 else 100)
    if low == high:
        while enough(low := high / 1.5) and low > LEAST_NOISE:
            high = low
    return gaussian.smallest(enough, low, high, precision=1e-3)
