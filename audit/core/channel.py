"""The form that every built-in release takes: keep or suppress, add noise, add a constant."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from audit.core.space import Array


@dataclass(frozen=True)
class GaussianChannel:
    """z = keep * gain * (x + sigma * e) + offset, with e ~ N(0, I) drawn afresh for each release.

    Each array has one entry per flattened feature; `sigma` and `offset` are in the feature's unit. `gain`
    is 1 if not given. It hides nothing, since an attacker can divide by it.
    """

    keep: Array
    sigma: Array
    offset: Array
    gain: Array | None = None

    def __post_init__(self) -> None:
        # As integers, a mask of 0s and 1s would be taken for a list of positions.
        object.__setattr__(self, "keep", np.asarray(self.keep, bool))
        if {self.keep.shape, self.sigma.shape, self.offset.shape} != {(self.keep.size,)}:
            raise ValueError("keep, sigma and offset must be flat arrays of one length")

    @classmethod
    def identity(cls, size: int) -> "GaussianChannel":
        return cls(np.ones(size, bool), np.zeros(size), np.zeros(size))

    def scaled(self, factor: float) -> Self:
        """The same channel with `factor` times the noise."""
        return replace(self, sigma=self.sigma * factor)

    def release(self, x: Array, rng: np.random.Generator) -> Array:
        flat = x.reshape(len(x), len(self.keep))
        kept = flat if self.keep.all() else flat[:, self.keep]
        sigma, offset = self.sigma[self.keep].astype(np.float32), self.offset.astype(np.float32)
        sent = kept.astype(np.float32)
        if sigma.any():
            noise = rng.standard_normal(kept.shape, dtype=np.float32)
            noise *= sigma
            sent += noise
        if self.gain is not None:
            sent *= self.gain[self.keep].astype(np.float32)
        sent += offset[self.keep]
        if kept is flat:
            return sent.reshape(x.shape)
        z = np.tile(offset, (len(x), 1))
        z[:, self.keep] = sent
        return z.reshape(x.shape)

    def state(self) -> dict[str, Array]:
        return {"keep": self.keep, "sigma": self.sigma, "offset": self.offset} | (
            {} if self.gain is None else {"gain": self.gain}
        )
