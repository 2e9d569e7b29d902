"""Cloak, from Mireshghallah et al., "Not All Features Are Equal" (WWW 2021)."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from audit.core.channel import GaussianChannel
from audit.core.plugins import Defense, Model
from audit.core.rows import Rows
from audit.core.space import Space

TARGETS = ("accuracy_loss", "auc_loss", "suppress")


class Cloak(Defense):
    """Learns which features the model needs, adds noise to those, and replaces the rest by constants."""

    name = "cloak"
    strength = "accuracy_loss"
    needs_gradients = True
    provides = frozenset({"gaussian_channel"})

    accuracy_loss: float | None = Field(
        None, ge=0, lt=1, description="The accuracy to give up, as a fraction. Default: 0.01, one point."
    )
    auc_loss: float | None = Field(
        None, ge=0, lt=0.5, description="Or the task's AUC to give up. Use it when one class is rare."
    )
    suppress: float | None = Field(
        None, ge=0, le=1, description="Or the share of pixels, or of a table's columns, to suppress."
    )
    scheme: Literal["learned", "zero", "noise"] = Field(
        "learned", description="Suppressed features become learned constants, or zero; noise suppresses none."
    )
    steps: int = Field(1200, ge=20, description="Gradient steps of the longest stage.")

    @model_validator(mode="before")
    @classmethod
    def _default_target(cls, options: dict[str, Any]) -> dict[str, Any]:
        has_target = any(options.get(target) is not None for target in TARGETS)
        return options if has_target else {**options, "accuracy_loss": 0.01}

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if sum(getattr(self, target) is not None for target in TARGETS) > 1:
            raise ValueError(f"give only one of {', '.join(TARGETS)}")
        if self.suppress is not None and self.scheme == "noise":
            raise ValueError("scheme=noise suppresses nothing; give accuracy_loss or auc_loss")
        return self

    def fit(self, model: Model, space: Space, rows: Rows, rng: np.random.Generator) -> GaussianChannel:
        from audit.defenses.cloak import fitting  # loads torch, which listing the options does not need

        if self.suppress is not None:
            return fitting.fit_to_suppression(model, space, rows, self.scheme, self.suppress, self.steps, rng)
        if self.auc_loss is not None:
            return fitting.fit_to_loss(model, space, rows, self.scheme, "auc", self.auc_loss, self.steps, rng)
        target = self.accuracy_loss or 0
        return fitting.fit_to_loss(model, space, rows, self.scheme, "accuracy", target, self.steps, rng)
