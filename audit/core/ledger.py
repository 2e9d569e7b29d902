"""The record of every noisy use of the training rows, from which an epsilon is proven."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from audit.core.measurement import Record
from audit.core.space import Array


class Entry(Record):
    """`steps` Gaussian releases, each over a Poisson sample of the rows.

    `noise` is the standard deviation over the sensitivity: the most that adding or removing one row
    can move the released value, in Euclidean norm.
    """

    noise: float = Field(ge=0)
    steps: int = Field(1, ge=1)
    sample_rate: float = Field(1.0, gt=0, le=1)


class Ledger(BaseModel):
    """Set `complete` only if the training rows reach the model through these entries and in no other way."""

    complete: bool = False
    entries: list[Entry] = []

    def release(self, value: Array, *, sensitivity: float, noise: float, rng: np.random.Generator) -> Array:
        """Add Gaussian noise of deviation `noise * sensitivity` to `value`, and record that."""
        if not (0 < sensitivity < np.inf and np.isfinite(value).all()):
            raise ValueError("A release needs finite values and a finite, positive sensitivity.")
        self.record(noise=noise)
        return value + rng.normal(0, noise * sensitivity, np.shape(value))

    def record(
        self,
        *,
        noise: float,
        steps: int = 1,
        sample_rate: float = 1.0,
        sampling: Literal["poisson", "shuffled"] | None = None,
    ) -> None:
        """Record releases whose noise was added elsewhere.

        Only Poisson sampling earns credit. Among shuffled batches, one more row can push another out
        of every batch, so each step is charged as a release of all rows at twice the sensitivity.
        """
        if sampling == "shuffled":
            noise, sample_rate = noise / 2, 1.0
        elif sample_rate != 1 and sampling != "poisson":
            raise ValueError("Say how the batches were drawn: sampling='poisson' or sampling='shuffled'.")
        entry = Entry(noise=noise, steps=steps, sample_rate=sample_rate)
        last = self.entries[-1] if self.entries else None
        if last and (last.noise, last.sample_rate) == (noise, sample_rate):
            entry = Entry(noise=noise, steps=self.entries.pop().steps + steps, sample_rate=sample_rate)
        self.entries.append(entry)
