"""XGBoost's and LightGBM's own models, as functions."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.core.errors import InputError, needs_extra
from audit.models.outputs import Function


def _with_categories(inputs: Any) -> Any:
    """Both libraries store their categories, and code a table's text by them."""
    if not isinstance(inputs, pd.DataFrame):
        return inputs.reshape(len(inputs), -1)
    text = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    return inputs.astype(dict.fromkeys(text, "category"))


def load_xgboost(content: bytes, path: Path) -> Any:
    with needs_extra("boosting", "An XGBoost model"):
        import xgboost
    try:
        return xgboost.Booster(model_file=bytearray(content))
    except xgboost.core.XGBoostError as error:
        raise InputError(f"{path} is not a model that XGBoost saved with save_model().") from error


def load_lightgbm(content: bytes, path: Path) -> Any:
    with needs_extra("boosting", "A LightGBM model"):
        import lightgbm
    if (
        not content.startswith(b"tree") or b"end of trees" not in content
    ):  # the library aborts on a cut-off file
        raise InputError(f"{path} is not a whole model that LightGBM saved with save_model().")
    try:
        return lightgbm.Booster(model_str=content.decode())
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise InputError(f"{path} is not a readable LightGBM model: {error}") from error


def from_xgboost(booster: Any) -> Function:

    import xgboost

    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if not objective.startswith(("binary:log", "multi:", "reg:logistic")):
        raise InputError(f"The XGBoost model is no classifier with scores: its objective is {objective}.")
    rounds = (0, int(booster.attr("best_iteration") or -1) + 1)  # as its scikit-learn wrapper predicts
    known = (
        dict(booster.get_categories(export_to_arrow=True).to_arrow())
        if "c" in (booster.feature_types or ())
        else {}
    )

    def margins(inputs: Any) -> Any:
        table = _with_categories(inputs)
        for name, categories in known.items():
            if categories is not None:  # one that it never saw is missing
                values = categories.to_pandas()
                table[name] = pd.Categorical.from_codes(
                    pd.Index(values).get_indexer(table[name].astype(object)), values
                )
        matrix = xgboost.DMatrix(table, enable_categorical=True)
        return booster.predict(matrix, output_margin=True, iteration_range=rounds, validate_features=False)

    return Function(margins, booster.feature_names, kind="logits")


def from_lightgbm(booster: Any) -> Function:
    objective = str(booster.params.get("objective"))
    if not objective.startswith(("binary", "multiclass", "cross_entropy")):
        raise InputError(f"The LightGBM model is no classifier: its objective is {objective}.")
    names = booster.feature_name()
    is_named = names != [f"Column_{index}" for index in range(len(names))]
    return Function(
        lambda inputs: np.asarray(booster.predict(_with_categories(inputs))),
        names if is_named else None,
        kind="probabilities",
    )
