"""How many noisy releases a mean is taken over."""

import numpy as np

from audit.core.space import Array


def releases_to_average(x: Array) -> int:
    """How often to release these rows so that the luck of the noise hardly moves a mean over them."""
    return int(np.clip(min(100_000 / len(x), 10_000_000 / x.size), 1, 20))
