"""What a release costs the model, and how much noise fits in a given cost."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, TypeVar

import numpy as np

from audit.core.channel import GaussianChannel
from audit.core.decision import Rule
from audit.core.errors import InputError
from audit.core.plugins import FittedDefense, Model, checked_release
from audit.core.rows import Rows
from audit.core.space import Array
from audit.stats.classification import auc
from audit.stats.repeats import releases_to_average

MOST_ROWS = 30_000
WIDEST_FACTOR = 1000.0
BISECTIONS = 11


class Scalable(FittedDefense, Protocol):
    def scaled(self, factor: float) -> Self: ...


Noise = TypeVar("Noise", bound=Scalable)


@dataclass(frozen=True)
class Ruled:
    """A model with its decision rule, so that a defense spends the accuracy that counts."""

    model: Model
    rule: Rule

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "model"), name)


class Cost:
    """The loss of accuracy or AUC on tuning rows.

    Every call uses the same random draws, so that two settings differ by the setting alone.
    """

    def __init__(
        self, model: Model, rows: Rows, measure: Literal["accuracy", "auc"], rng: np.random.Generator
    ) -> None:
        self._model, self._measure = model, measure
        self._rows = rows[rng.permutation(len(rows))[:MOST_ROWS]]
        self._decide = model.rule if isinstance(model, Ruled) else Rule()
        self._seed = rng.integers(2**63)
        self._classes = np.unique(self._rows.y).tolist()
        if measure == "auc" and len(self._classes) < 2:
            raise InputError("An AUC loss cannot be measured: the tuning rows hold only one class.")
        self._clean = self._score(self._rows.x)

    def _score(self, z: Array) -> float:
        output = self._model.predict(z)
        if self._measure == "auc":
            return auc(output, self._rows.y, self._classes).value
        return float(np.mean(self._decide(output) == self._rows.y))

    def of(self, defense: FittedDefense) -> float:
        rng, x = np.random.default_rng(self._seed), self._rows.x
        noiseless = isinstance(defense, GaussianChannel) and not defense.sigma.any()
        draws = 1 if noiseless else releases_to_average(x)
        scores = [self._score(checked_release(defense, x, rng)) for _ in range(draws)]
        return self._clean - float(np.mean(scores))

    def spend(self, channel: Noise, target: float) -> Noise:
        """Scale the channel's noise to the most that costs no more than `target`."""
        low, high = 1 / WIDEST_FACTOR, WIDEST_FACTOR
        for _ in range(BISECTIONS):
            factor = (low * high) ** 0.5
            if self.of(channel.scaled(factor)) <= target:
                low = factor
            else:
                high = factor
        return channel.scaled(low)
