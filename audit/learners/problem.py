"""What a learner is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from audit.core.space import Array
from audit.data.kinds.kind import FLAT_ATTACKERS

Classifier = Callable[[Array], Array]
"""Maps observations to log-probabilities, (n, classes)."""

SAMPLE_ROWS = 30_000
SAMPLE_VALUES = 25_000_000
MOST_REPEATS = 10
VALUES_PER_BLOCK = 65_536  # so that each fits in the processor's cache


@dataclass(frozen=True)
class Problem:
    """Predict `labels`, of which each of 0 .. classes - 1 occurs, from what `observe` shows.

    `observe(index)` returns an observation of each of those training rows, with fresh noise if
    `noisy`. The validation rows decide when to stop and which learner to keep. `attackers` names the
    learners that can read an observation, and `ignored` holds the places of features that they pass over.
    """

    observe: Callable[[Array], Array]
    labels: Array
    validation: Array
    validation_labels: Array
    classes: int
    noisy: bool
    attackers: tuple[str, ...] = FLAT_ATTACKERS
    ignored: tuple[int, ...] = ()

    @cached_property
    def sample(self) -> tuple[Array, Array]:
        """A fixed training set for learners that cannot draw as they go.

        Few noisy rows are observed several times each. Of many wide rows, as many as fit are taken.
        """
        rows = len(self.labels)
        repeats = min(ceil(SAMPLE_ROWS / rows), MOST_REPEATS) if self.noisy else 1
        index = np.tile(np.arange(rows), repeats)
        room = max(SAMPLE_VALUES // self.validation[0].size, 2000)
        if len(index) > room:
            index = np.union1d(np.arange(room), np.unique(self.labels, return_index=True)[1]) % rows
        return self.observe(index), self.labels[index]

    @cached_property
    def scaler(self) -> "Scaler":
        return Scaler(self.sample[0], self.ignored)


class Scaler:
    """Flattens observations, leaves out the features that never vary, and standardises the rest."""

    # A rare category or a long tail would otherwise swamp every other feature.
    LIMIT = 10

    def __init__(self, observations: Array, ignored: tuple[int, ...] = ()) -> None:
        flat = observations.reshape(len(observations), -1)
        self.varying = np.setdiff1d(np.flatnonzero(flat.min(axis=0) < flat.max(axis=0)), ignored)
        mean = flat.mean(axis=0, dtype=np.float64)
        squares = np.zeros(len(self.varying))
        for block in np.array_split(flat, min(flat.size // VALUES_PER_BLOCK + 1, len(flat))):
            centred = block.take(self.varying, axis=1) - mean[self.varying]
            squares += np.einsum("ij,ij->j", centred, centred)
        self.mean, self.deviation = mean.astype(np.float32), np.zeros(len(mean), np.float32)
        self.deviation[self.varying] = np.maximum(np.sqrt(squares / len(flat)), 1e-30)

    def __call__(self, observations: Array) -> Array:
        features = observations.reshape(len(observations), -1).take(self.varying, axis=1)
        features -= self.mean[self.varying]
        features /= self.deviation[self.varying]
        return features.clip(-self.LIMIT, self.LIMIT, out=features)
