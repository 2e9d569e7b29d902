"""How Cloak reaches a target: shrink the mask a little at a time, then settle noise and constants."""

from math import ceil
from typing import Literal

import numpy as np

from audit.core.channel import GaussianChannel
from audit.core.plugins import Model
from audit.core.rows import Rows
from audit.core.space import Array, Space
from audit.defenses.cloak.perturbation import Perturbation
from audit.models.cost import Cost

SHARE_CUT_PER_STAGE = 0.14
SHARE_OF_LOSS_FOR_MASK = 0.6  # the rest of the target is spent on noise
MOST_COLUMNS_TRIED_SINGLY = 60
ROWS_PER_TRIAL = 6000


def fit_to_suppression(
    model: Model, space: Space, rows: Rows, scheme: str, share: float, steps: int, rng: np.random.Generator
) -> GaussianChannel:
    cloak = Perturbation(model, space, rows, scheme, rng)
    parts = len(_kept_parts(cloak))
    wanted = parts - ceil(round(share * parts, 6))
    if not _tries_columns(cloak):
        cloak.learn_noise(steps // 4)
    while len(_kept_parts(cloak)) > wanted:
        _shrink(cloak, wanted, steps)
    cloak.adapt(steps // 3, decay=True)
    return cloak.channel()


def fit_to_loss(
    model: Model,
    space: Space,
    rows: Rows,
    scheme: str,
    measure: Literal["accuracy", "auc"],
    target: float,
    steps: int,
    rng: np.random.Generator,
) -> GaussianChannel:
    # With few rows per feature the constants overfit, and the loss must be read on other rows.
    # With very few rows, giving some up would cost more than that.
    learning, checking = (
        rows.divide(len(rows) * 3 // 5, rng) if 1000 < len(rows) < 20 * space.size else (rows, rows)
    )
    if min(len(learning), len(checking)) < len(rows) / 5:  # a few people own nearly all the rows
        learning = checking = rows
    cloak = Perturbation(model, space, learning, scheme, rng)
    cost = Cost(model, checking, measure, rng)
    if scheme == "noise":
        cloak.learn_noise(steps, target=target)
        return cost.spend(cloak.channel(), target)

    if not _tries_columns(cloak):
        cloak.learn_noise(steps // 4)
    while cloak.keep.any():
        before = cloak.snapshot()
        _shrink(cloak, 0, steps)
        if cost.of(cloak.channel().scaled(0)) > SHARE_OF_LOSS_FOR_MASK * target:
            cloak.rewind(before)
            break
    cloak.learn_noise(steps // 4, target=target)
    cloak.learn_constants(steps // 6)
    return cost.spend(cloak.channel(), target)


def _kept_parts(cloak: Perturbation) -> Array:
    return np.unique(cloak.space.parts[cloak.keep])


def _tries_columns(cloak: Perturbation) -> bool:
    """A narrow table's columns are ranked by leaving each out. Otherwise phase 1 ranks the features."""
    return 0 < len(cloak.space.columns) <= MOST_COLUMNS_TRIED_SINGLY


def _shrink(cloak: Perturbation, fewest: int, steps: int) -> None:
    """Suppress the least useful of the kept parts."""
    parts, kept = cloak.space.parts, _kept_parts(cloak)
    if _tries_columns(cloak):
        usefulness = _cross_entropy_without(cloak, kept)
    else:
        usefulness = np.bincount(parts, weights=cloak.signal_to_noise() ** 2)[kept]
    cut = min(max(int(SHARE_CUT_PER_STAGE * len(kept)), 1), len(kept) - fewest)
    cloak.keep = np.isin(parts, kept[np.argsort(usefulness, kind="stable")[cut:]])
    if not _tries_columns(cloak):
        cloak.adapt(ceil(steps / 30), decay=False)


def _cross_entropy_without(cloak: Perturbation, columns: Array) -> Array:
    """The model's cross-entropy with each of these columns suppressed in turn."""
    rows = cloak.rows[:ROWS_PER_TRIAL]
    z = np.where(cloak.keep, rows.x, 0) + cloak.channel().offset
    outputs = (cloak.model.predict(np.where(cloak.space.parts == c, cloak.constants, z)) for c in columns)
    return np.array([-output[np.arange(len(rows)), rows.y].mean() for output in outputs])
