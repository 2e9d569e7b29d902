"""The categories that a fitted scikit-learn model knows."""

from collections.abc import Iterator, Sequence
from typing import Any


def known_categories(estimator: Any) -> dict[str, Sequence[Any]]:
    """By input column."""
    return dict(_encoded(estimator, getattr(estimator, "feature_names_in_", ())))


def _encoded(step: Any, columns: Sequence[Any]) -> Iterator[tuple[str, Sequence[Any]]]:
    """`columns` are those that reach `step`, as far as is known."""
    columns = getattr(step, "feature_names_in_", columns)
    if hasattr(step, "categories_") and len(step.categories_) == len(columns):
        yield from zip(columns, step.categories_, strict=True)
    elif hasattr(step, "steps"):
        for _, inner in step.steps:
            yield from _encoded(inner, columns)
            if type(inner).__name__ != "SimpleImputer":  # any other step may change the cells
                return
    elif hasattr(step, "transformers_"):
        for _, inner, _ in step.transformers_:
            yield from _encoded(inner, ())
    elif (inner := getattr(step, "best_estimator_", getattr(step, "estimator_", None))) is not None:
        yield from _encoded(inner, columns)
