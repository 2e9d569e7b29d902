"""XGBoost's and LightGBM's own models, as functions."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.core.errors import InputError, needs_extra
from audit.models.outputs import Function


def with_categories(inputs: Any) -> Any:
    """Both libraries store their categories, and code a table's text by them."""
    if not isinstance(inputs, pd.DataFrame):
        return inputs.reshape(len(inputs), -1)
    return inputs.astype(dict.fromkeys(_text_columns(inputs), "category"))


def _text_columns(inputs: Any) -> list[str]:
    return list(inputs.select_dtypes(exclude=["number", "bool"])) if isinstance(inputs, pd.DataFrame) else []


def load_xgboost(content: bytes, path: Path) -> Any:
    with needs_extra("boosting", "An XGBoost model"):
        import xgboost
    # The library reads past the end of a cut-off file, and can crash. A whole one ends with its version.
    if not content.rstrip().endswith(b"}") or b"version" not in content[-200:]:
        raise InputError(f"{path} is not a whole model that XGBoost saved with save_model().")
    try:
        return xgboost.Booster(model_file=bytearray(content))
    except xgboost.core.XGBoostError as error:
        raise InputError(f"{path} is not a model that XGBoost saved with save_model().") from error


def load_lightgbm(content: bytes, path: Path) -> Any:
    with needs_extra("boosting", "A LightGBM model"):
        import lightgbm
    # The library aborts on a cut-off file.
    if not content.startswith(b"tree") or b"end of trees" not in content:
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
        table = with_categories(inputs)
        if table.shape[1] != booster.num_features():
            raise InputError(f"The model takes {booster.num_features()} columns, and gets {table.shape[1]}.")
        if text := [name for name in _text_columns(inputs) if known.get(name) is None]:
            raise InputError(
                f"The model has no categories for '{text[0]}', which is text. Code it as in training."
            )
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
    categorical = [
        names.index(name) for name, info in booster.dump_model(1)["feature_infos"].items() if info["values"]
    ]

    def probabilities(inputs: Any) -> Any:
        table = with_categories(inputs)
        if booster.pandas_categorical and len(categorical) == len(booster.pandas_categorical):
            # Numbers can be categories too.
            table = table.astype(dict.fromkeys(table.columns[categorical], "category"))
        return np.asarray(booster.predict(table))

    return Function(probabilities, names if is_named else None, kind="probabilities")
