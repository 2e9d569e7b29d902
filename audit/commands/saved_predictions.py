"""What the columns that `audit fairness` is given mean: decisions, scores or predicted quantities."""

from dataclasses import dataclass
from math import inf, nextafter
from typing import Any

import numpy as np
import pandas as pd

from audit.commands.options import MEDIAN, FairnessOptions
from audit.core.errors import InputError, listed
from audit.core.notices import Warn
from audit.core.outcomes import SIDES
from audit.core.space import Array
from audit.data import cells, labels, prediction_checks
from audit.data.missing import how_to_keep, placeholders
from audit.data.prediction_checks import DOUBTED
from audit.data.scores import not_a_score
from audit.data.tasks.groups import side_named
from audit.stats.distributions import Distribution
from audit.stats.intervals import average
from audit.stats.quantities import side_of

GIVE_THRESHOLD = (
    "Say with --threshold where the decision changes: at a number, or at the median. "
    "If it predicts a quantity, give --task regression."
)


@dataclass(frozen=True)
class Cut:
    """A threshold. A score that equals it is selected, unless it is the median."""

    value: float
    is_median: bool

    @property
    def least(self) -> float:
        """The lowest score that is selected."""
        return nextafter(self.value, inf) if self.is_median else self.value


@dataclass(frozen=True)
class SavedPredictions:
    """`answer` holds each row's index in `classes` or, where there are none, its predicted quantity.

    `score` holds the scores of the class `scored`, if the decisions were made by a `cut`.
    """

    truth: Array | None
    answer: Array
    classes: tuple[str, ...]
    positive: int | None
    cut: Cut | None = None
    score: Array | None = None
    scored: int | None = None

    def description(self) -> dict[str, Any]:
        """The fields of a result's `AuditedData`."""
        classes = self.classes or SIDES * bool(self.cut)
        return {
            "task": "classification" if self.classes else "regression",
            "classes": list(classes),
            "positive": classes[self.positive] if classes and self.positive is not None else None,
            "threshold": self.cut and self.cut.value,
            "above_median": bool(self.cut and self.cut.is_median),
            "score_of": None if self.scored is None else self.classes[self.scored],
        }


def read_predictions(
    given: FairnessOptions, target: pd.Series | None, column: pd.Series, weight: Array | None, warn: Warn
) -> SavedPredictions:
    is_quantity = (
        given.task == "regression" if given.task else target is not None and _are_quantities(target, column)
    )
    if target is not None and not is_quantity:
        return _against_classes(given, target, column, weight, warn)
    if given.score_of is not None:
        raise InputError("--score-of names a class of the --target, and there is none. Leave it out.")
    if given.threshold is None and not is_quantity:
        return _decisions_alone(given, column)
    if not (is_quantity or cells.holds_numbers(column) or pd.to_numeric(column, "coerce").notna().any()):
        raise InputError(
            f"--threshold cuts scores, and the column '{column.name}' does not hold numbers. "
            "If it holds the decisions, leave --threshold out."
        )
    side = side_named(given.positive, column.name, has_threshold=given.threshold is not None)
    values = _quantity(column, "--prediction") if is_quantity else cells.complete_numbers(column)
    truth, cut = None if target is None else _quantity(target, "--target"), _cut(given, values, weight, warn)
    notices = [*not_a_score(column, values, "--prediction", DOUBTED)]
    if target is not None and truth is not None:
        notices += prediction_checks.about_quantities(target, column, truth, values)
    for notice in notices:
        warn(notice)
    if is_quantity or cut is None:
        return SavedPredictions(truth, values, (), side, cut)
    return SavedPredictions(None, side_of(values, cut.least), SIDES, side, cut, scored=1)


def _are_quantities(target: pd.Series, column: pd.Series) -> bool:
    """Whether the target is a number, and the predictions are neither its classes nor a class's score."""
    if target.nunique() <= 2 or not all(cells.holds_numbers(own, dates=False) for own in (target, column)):
        return False
    if target.nunique() <= labels.MOST_VALUES and not all(map(cells.holds_only_numbers, (target, column))):
        return False
    values, answers = (pd.Series(cells.numbers(own, inf)).dropna().unique() for own in (target, column))
    if len(values) > labels.MOST_VALUES:
        return True
    if len(values) <= 2 or np.isin(answers, values).all():
        return False
    are_scores = answers.min() >= 0 and answers.max() <= 1 and not np.any(values % 1)
    return len(values) > labels.MOST_NUMBER_CODES or bool(np.any(answers % 1) and not are_scores)


def _quantity(column: pd.Series, option: str) -> Array:
    if not cells.holds_numbers(column, dates=False):
        raise InputError(
            f"Regression needs numbers, and the {option} column '{column.name}' holds other values."
        )
    values = cells.numbers(column)
    if (missing := np.isnan(values)).any():
        raise InputError(
            f"The {option} column '{column.name}' has no number in {missing.sum():,} row(s), first at "
            f"{cells.place(column, missing.argmax())}. Fill or remove them."
        )
    return values


def _cut(given: FairnessOptions, score: Array, weight: Array | None, warn: Warn) -> Cut | None:
    if given.threshold is None:
        return None
    if given.threshold == MEDIAN:
        if not np.isfinite(median := Distribution.of(score, np.arange(len(score)), weight).median()):
            raise InputError("Half of the scores are infinite, so they have no median.")
        tied, above = average(score == median, weight), average(score > median, weight)
        for notice in prediction_checks.about_median(median, tied, above):
            warn(notice)
        return Cut(median, is_median=True)
    for notice in prediction_checks.about_threshold(score, given.threshold):
        warn(notice)
    return Cut(given.threshold, is_median=False)


def _against_classes(
    given: FairnessOptions, target: pd.Series, column: pd.Series, weight: Array | None, warn: Warn
) -> SavedPredictions:
    classes, truth = labels.classes_of(target)
    if given.task is None:
        labels.warn_of_quantity(target.name, classes, warn)
    positive = labels.positive_class(classes, given.positive, required=True)
    if given.threshold is not None and len(classes) > 2:
        raise InputError(
            "One score cannot decide among more than two classes. Give the decisions or, if the target is a "
            "quantity, --task regression."
        )
    scored = labels.scored_class(classes, None if given.threshold is None else 0, given.score_of, positive)
    if scored is None:
        found, notices = SavedPredictions(truth, _decisions(column, classes), classes, positive), []
    else:
        score = cells.complete_numbers(column)
        cut = _cut(given, score, weight, warn)
        assert cut is not None
        decision = np.where(score >= cut.least, scored, 1 - scored)
        found = SavedPredictions(truth, decision, classes, positive, cut, score, scored)
        notices = [
            *not_a_score(column, score, "--prediction", DOUBTED),
            *prediction_checks.about_scores(score, truth == scored, classes[scored]),
        ]
    for notice in (*notices, *prediction_checks.about_decisions(target, column, truth, found.answer)):
        warn(notice)
    return found


def _decisions_alone(given: FairnessOptions, column: pd.Series) -> SavedPredictions:
    values = cells.labels(column)
    if (values == "").any():
        raise InputError(f"The prediction is empty at {cells.place(column, (values == '').argmax())}.")
    if words := placeholders(values.unique().tolist(), given.not_missing):
        place = cells.place(column, (values == words[0]).argmax())
        raise InputError(
            f"The prediction is missing ('{words[0]}') at {place}. Fill or remove such rows. "
            f"{how_to_keep(words)}"
        )
    count = values.nunique()
    if (
        count > 2
        and cells.holds_numbers(column)
        and (count > cells.MOST_CODES or (cells.numbers(column, inf) % 1).any())
    ):
        raise InputError(f"The column '{column.name}' holds scores. {GIVE_THRESHOLD}")
    if not 1 < count <= labels.MOST_VALUES:
        held = "the same value in every row" if count == 1 else f"{count:,} values"
        raise InputError(f"The --prediction column '{column.name}' has {held}. Name the column of decisions.")
    classes, decision = labels.classes_of(column)
    return SavedPredictions(
        None, decision, classes, labels.positive_class(classes, given.positive, required=True)
    )


def _decisions(column: pd.Series, classes: tuple[str, ...]) -> Array:
    if (
        cells.holds_numbers(column)
        and (np.nan_to_num(cells.numbers(column)) % 1).any()
        and not any("." in c for c in classes)
    ):
        raise InputError(f"The column '{column.name}' holds scores. {GIVE_THRESHOLD}")
    codes, spelt = cells.label_codes(column)
    places = labels.places_among(classes, spelt)
    if "" in spelt:
        raise InputError(
            f"The prediction is empty at {cells.place(column, np.argmax(np.array(spelt)[codes] == ''))}."
        )
    if (places < 0).any():
        raise InputError(
            f"The column '{column.name}' has other values: {listed(np.array(spelt)[places < 0])}. "
            f"The target has: {listed(classes)}. Code both alike or, for scores, give --threshold."
        )
    return places[codes]
