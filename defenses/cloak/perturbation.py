"""Cloak's trainable noise and constants, and its two phases of gradient descent."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from audit.core.channel import GaussianChannel
from audit.core.plugins import Model
from audit.core.rows import Rows
from audit.core.space import Array, Space
from audit.models.training import batches

SMALLEST_SIGMA = 1e-4
# The paper starts at -10, where the float32 gradient is exactly 0.
FIRST_RHO = -2.0
FIRST_WEIGHT = 0.03


class Perturbation:
    """z = keep * (x + sigma * e) + mu around a frozen model, in units of `space.scale`.

    A suppressed feature starts at its training mean. The `zero` scheme leaves it there, or at
    black for a pixel.
    """

    def __init__(self, model: Model, space: Space, rows: Rows, scheme: str, rng: np.random.Generator) -> None:
        self.model, self.space, self.rows, self._rng = model, space, rows, rng
        image = space.kind == "image"
        self._largest_sigma, self._batch = (1.5, 64) if image else (5.0, 256)
        self._mu_rate = {"learned": 0.03, "noise": 0.002, "zero": 0.0}[scheme]
        self._shifts = scheme == "noise"
        self._x = torch.from_numpy(rows.x).flatten(1)
        self._scale = torch.tensor(space.scale)
        self._fill = torch.zeros(space.size) if image and scheme == "zero" else torch.tensor(space.center)
        self._spread = (self._x.std(dim=0) / self._scale).numpy()
        self.keep = np.ones(space.size, bool)
        self._rho = nn.Parameter(torch.full((space.size,), FIRST_RHO))
        self._mu = nn.Parameter(torch.zeros(space.size))

    def _sigma(self) -> Tensor:
        return SMALLEST_SIGMA + (self._largest_sigma - SMALLEST_SIGMA) * torch.sigmoid(2 * self._rho)

    def _shift(self) -> Tensor:
        """Only the noise scheme moves the features that it sends."""
        return self._mu * self._scale * self._shifts

    def signal_to_noise(self) -> Array:
        """Each feature's spread over the noise it tolerates. The noise alone would favour empty ones."""
        return self._spread / self._sigma().detach().numpy()

    @property
    def constants(self) -> Array:
        """What each feature would be replaced by."""
        return (self._fill + self._mu * self._scale).detach().numpy()

    def channel(self) -> GaussianChannel:
        sigma = (self._sigma() * self._scale).detach().numpy()
        offset = np.where(self.keep, self._shift().detach().numpy(), self.constants)
        return GaussianChannel(self.keep.copy(), np.where(self.keep, sigma, 0), offset)

    def snapshot(self) -> tuple[Array, Tensor, Tensor]:
        return self.keep.copy(), self._rho.detach().clone(), self._mu.detach().clone()

    def rewind(self, snapshot: tuple[Array, Tensor, Tensor]) -> None:
        self.keep, self._rho.data, self._mu.data = snapshot

    def learn_noise(self, steps: int, *, target: float | None = None) -> None:
        """Phase 1: minimise cross-entropy - c log mean(sigma).

        Given a `target` accuracy loss, c is steered towards it as training goes.
        """
        weight = FIRST_WEIGHT
        clean = torch.from_numpy(self.model.predict(self.rows.x).argmax(axis=1) == self.rows.y)

        def reward(sigma: Tensor, batch: Array, correct: Tensor, rate: float) -> Tensor:
            nonlocal weight
            if target is not None:
                lost = float(clean[batch].float().mean() - correct.float().mean())
                weight *= np.exp(0.04 * rate * np.clip((target - lost) / max(target, 0.01), -5, 5))
                weight = float(np.clip(weight, 1e-4, 100))
            return weight * sigma.mean().log()

        self._descend(steps, reward, mu_rate=min(self._mu_rate, 0.002))

    def learn_constants(self, steps: int) -> None:
        """Phase 2: with mask and noise fixed, learn mu."""
        if self._mu_rate:
            self._descend(steps, lambda *_: torch.zeros(()), self._mu_rate, rho_rate=0)

    def adapt(self, steps: int, *, decay: bool) -> None:
        """Both phases at once, for a mask that is still shrinking.

        The reward is mean(log sigma): with few features left, log mean(sigma) would put all the noise
        on one of them.
        """
        self._descend(steps, lambda sigma, *_: 0.02 * sigma.log().mean(), self._mu_rate, decay=decay)

    def _descend(
        self,
        steps: int,
        reward: Callable[[Tensor, Array, Tensor, float], Tensor],
        mu_rate: float,
        *,
        rho_rate: float = 0.05,
        decay: bool = True,
    ) -> None:
        optimizer = torch.optim.Adam([{"params": [self._rho]}, {"params": [self._mu]}], fused=True)
        keep, y = torch.from_numpy(self.keep), torch.from_numpy(self.rows.y)
        for step, batch in enumerate(islice(batches(len(y), self._batch, self._rng), steps)):
            rate = min(1.0, 2 * (1 - step / steps)) if decay else 1.0
            optimizer.param_groups[0]["lr"], optimizer.param_groups[1]["lr"] = rho_rate * rate, mu_rate * rate
            sigma, x = self._sigma(), self._x[batch]
            noise = torch.from_numpy(self._rng.standard_normal(x.shape, dtype=np.float32))
            z = torch.where(
                keep, x + sigma * self._scale * noise + self._shift(), self._fill + self._mu * self._scale
            )
            logits = self.model.logits(z.reshape(-1, *self.space.shape))
            loss = nn.functional.cross_entropy(logits, y[batch])
            if keep.any():
                loss = loss - reward(sigma[keep], batch, logits.argmax(dim=1) == y[batch], rate)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
