"""A model that the user passed as an object: a torch module, or a scikit-learn estimator or pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from audit.core.errors import InputError, listed
from audit.core.plugins import Model
from audit.core.rows import Dataset
from audit.core.space import Array
from audit.data import cells
from audit.data.dataset import Wants

T = TypeVar("T")


@dataclass(frozen=True)
class OwnModel:
    """An estimator that is not fitted yet is trained like a recipe."""

    given: Any

    def __post_init__(self) -> None:
        if not self.is_estimator and not hasattr(self.given, "state_dict"):
            raise InputError(
                "The model must be a recipe's name, a scikit-learn classifier or a torch module, "
                f"not {type(self.given).__name__}."
            )

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.given, "predict") and not hasattr(self.given, "state_dict")

    @property
    def has_gradients(self) -> bool:
        return not self.is_estimator

    @property
    def is_fitted(self) -> bool:
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        if not self.is_estimator or hasattr(self.given, "classes_"):
            return True
        try:
            check_is_fitted(self.given)
        except NotFittedError:
            return False
        raise InputError(f"The model is no classifier: {type(self.given).__name__} has no classes_.")

    @property
    def wants(self) -> Wants:
        """A bare estimator that we fit gets encoded features. A pipeline or a fitted one gets raw columns."""
        names = getattr(self.given, "feature_names_in_", None)
        parts = self.given.get_params().values() if hasattr(self.given, "get_params") else ()
        has_pipeline = any(hasattr(part, "steps") for part in (self.given, *parts))
        as_is = self.is_estimator and (self.is_fitted or has_pipeline)
        return Wants(as_is=as_is, inputs=None if names is None else tuple(names), holdout=self.is_fitted)

    def prepare(self, data: Dataset) -> Callable[[np.random.Generator], Model]:
        """Refuse a model that does not fit the data, and return the step that gives the model."""
        if not self.is_estimator:
            from audit.models.torch_model import adapt

            module = adapt(self.given, data)
            return lambda rng: module
        from sklearn.base import clone, is_regressor

        from audit.models.estimator import EstimatorModel, EstimatorTrainer

        if self.is_fitted and len(data.space.shape) > 1:
            raise InputError("Pass 'x' as the two-dimensional array that the estimator was fitted on.")
        present = partial(_present, data.decode, self.wants.inputs, hasattr(self.given, "n_features_in_"))
        template = (
            clone(self.given) if hasattr(self.given, "get_params") and hasattr(self.given, "fit") else None
        )
        if not self.is_fitted:
            if is_regressor(self.given):
                raise InputError(f"The model is no classifier: {type(self.given).__name__} is a regressor.")
            return partial(
                _refusing,
                partial(EstimatorTrainer(template, _as_given(data.classes), present).model, data.training),
            )
        trainer = EstimatorTrainer(template, _own_labels(self.given.classes_, data), present)
        model = _refusing(EstimatorModel, self.given, trainer, data.training.x)
        _refusing(model.predict, data.tuning.x[:16])
        return lambda rng: model


def _refusing(step: Callable[..., T], *arguments: object) -> T:
    try:
        return step(*arguments)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"The model does not take this data: {error}") from error


def _present(
    decode: Callable[[Array], Any] | None, names: tuple[str, ...] | None, counted: bool, x: Array
) -> Any:
    """An estimator that has `counted` its inputs but has no `names` for them was fitted on an array."""
    given = decode(x) if decode else x
    if not isinstance(given, pd.DataFrame):
        return given.reshape(len(x), -1)
    if names is not None:
        return given.set_axis(list(names), axis="columns")
    return given.to_numpy() if counted else given


def _as_given(classes: tuple[str, ...]) -> Array:
    """Whole numbers as numbers, so that an option such as class_weight={1: 5} finds its class."""
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
    return np.array(classes).astype(int) if whole else np.array(classes, dtype=object)


def _own_labels(own: Array, data: Dataset) -> Array:
    """The estimator's name for each class of the data."""
    own = np.asarray(own)
    by_key = dict(zip(map(cells.label_key, cells.labels(pd.Series(own))), own, strict=True))
    keys = [cells.label_key(name) for name in data.classes]
    if not set(by_key) <= set(keys):
        raise InputError(
            f"The model's classes ({listed(map(str, own))}) are not those of '{data.target}' "
            f"({listed(data.classes)}). Give the target in the model's coding."
        )
    fallback = _as_given(data.classes)
    return np.array([by_key.get(key, other) for key, other in zip(keys, fallback, strict=True)])
