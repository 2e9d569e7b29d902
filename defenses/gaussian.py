"""The baseline that a learned defense has to beat."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from audit.core.channel import GaussianChannel
from audit.core.plugins import Defense, Model
from audit.core.rows import Rows
from audit.core.space import Space
from audit.models.cost import Cost


class Gaussian(Defense):
    """Adds the same amount of Gaussian noise to every feature."""

    name = "gaussian"
    strength = "accuracy_loss"
    provides = frozenset({"gaussian_channel"})

    accuracy_loss: float | None = Field(
        None, ge=0, lt=1, description="The accuracy to give up, as a fraction. Default: 0.01, one point."
    )
    sigma: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="Or the noise itself: in standard deviations for a number, "
        "and on a scale of 0 to 1 for a pixel or a category.",
    )

    @model_validator(mode="before")
    @classmethod
    def _default_target(cls, options: dict[str, Any]) -> dict[str, Any]:
        return options if any(value is not None for value in options.values()) else {"accuracy_loss": 0.01}

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.accuracy_loss is not None and self.sigma is not None:
            raise ValueError("give accuracy_loss or sigma, not both")
        return self

    def fit(self, model: Model, space: Space, rows: Rows, rng: np.random.Generator) -> GaussianChannel:
        sigma = np.array(space.scale) * (space.is_number if space.raw else 1)
        unit_noise = GaussianChannel(np.ones(space.size, bool), sigma, np.zeros(space.size))
        if self.accuracy_loss is not None:
            return Cost(model, rows, "accuracy", rng).spend(unit_noise, self.accuracy_loss)
        return unit_noise.scaled(self.sigma or 0)
