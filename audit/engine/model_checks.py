"""Signs that a user's model is being fed or read otherwise than its makers meant."""

from collections.abc import Callable

import numpy as np

from audit.core.errors import InputError, listed
from audit.core.plugins import Model
from audit.core.rows import Dataset
from audit.core.space import Array
from audit.engine.own_model import OwnModel, refusing
from audit.stats.classification import auc

ROWS_CHECKED = 2000
MOST_ROWS_TRIED = 200_000
WEAKEST_PLAUSIBLE_AUC = 0.55


def check_fitted(own: OwnModel, model: Model, data: Dataset, warn: Callable[[str], None]) -> None:
    if not own.is_module:
        for held_out in (data.tuning, data.evaluation):  # so that a row which it refuses stops the audit now
            refusing(model.predict, held_out.x[:MOST_ROWS_TRIED])
    rows = data.training[
        np.linspace(0, len(data.training) - 1, min(len(data.training), ROWS_CHECKED)).astype(int)
    ]
    output, classes = refusing(model.predict, rows.x), np.unique(rows.y).tolist()
    if not np.allclose(np.exp(output), np.exp(model.predict(rows.x)), atol=1e-4):
        warn("The model answers the same rows differently each time. Was it saved in training mode?")
    if len(classes) > 1 and auc(output, rows.y, classes).value < WEAKEST_PLAUSIBLE_AUC:
        warn(
            "The model does no better than chance. Check the order of its classes (--classes) and "
            "columns, its --weights and --normalize, and how categories are spelt."
        )
    names_classes = own.classes or own.is_estimator or (own.function and own.function.classes)
    if not names_classes and list(data.classes) != sorted(data.classes):
        warn(f"The model's outputs were taken in the order {listed(data.classes)}. If not, give --classes.")
    if data.decide.threshold is not None:
        if not model.gives_scores or (own.is_estimator and not hasattr(own.given, "predict_proba")):
            raise InputError("--threshold applies to a probability, and this model gives none.")
    elif own.is_estimator:
        _check_own_rule(own, output, rows.x, data, warn)


def _check_own_rule(
    own: OwnModel, output: Array, x: Array, data: Dataset, warn: Callable[[str], None]
) -> None:
    decided = np.asarray(refusing(own.given.predict, own.present(data, x))).ravel()
    differing = np.mean(
        decided
        != np.asarray(own.given.classes_)[
            output[:, own.places(own.given.classes_, data, are_named=True)].argmax(axis=1)
        ]
    )
    if differing > 0.005:
        message = (
            f"The model's predict() differs from its highest score in {differing:.0%} of rows. "
            "Give its decision rule with --threshold."
        )
        if "Threshold" in type(own.given).__name__:
            raise InputError(message)
        warn(message)
