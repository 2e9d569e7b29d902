"""What every torch training loop here needs: seeded weights and shuffled batches."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from audit.core.space import Array


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Draw torch's initial weights and dropout from `rng`, and leave its global state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def batches(rows: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Endless batches of row indices, shuffled again for each epoch."""
    while True:
        yield from np.array_split(rng.permutation(rows), max(rows // size, 1))
