"""`audit fairness`: compares saved decisions or scores between groups."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audit.core.errors import InputError, listed
from audit.core.result import Result
from audit.core.rows import Rows
from audit.core.space import Array
from audit.data import cells, labels, splits
from audit.engine.gate import Baseline, PolicyFile
from audit.engine.registry import validated
from audit.engine.request import Name
from audit.engine.saved_table import SavedTable
from audit.engine.standalone import Delivery, standalone_result
from audit.stats import scores_by_group
from audit.stats.fairness import DEFINITIONS, compare_decisions


class Predictions(SavedTable):
    target: Name
    prediction: Name
    positive: Name | None
    threshold: float | None
    score_of: Name | None
    unit: Name | None


def fairness(
    data: object,
    *,
    target: str,
    prediction: str,
    private: str | Sequence[str],
    positive: str | int | None = None,
    threshold: float | None = None,
    score_of: str | int | None = None,
    bands: Mapping[str, str | Sequence[float]] | None = None,
    unit: str | None = None,
    attributes: object = None,
    id: str | None = None,
    columns: str | Sequence[str] = (),
    min_group_size: int = 10,
    policy: PolicyFile = None,
    baseline: Baseline = None,
    out: str | Path | None = None,
) -> Result:
    """Evaluate a table's path or a DataFrame. The arguments are the options of `audit fairness`.

    `prediction` holds decisions, or with a `threshold` the scores of the class `score_of`. Files are
    written only if `out` is given.
    """
    given, warnings = validated(Predictions, locals()), list[str]()
    delivery = Delivery.of(policy, baseline, out)
    if not given.private:
        raise InputError("Name a column to compare groups by, with --private.")
    found, groupings = given.read(
        [given.target, given.prediction, *filter(None, [given.unit])], warnings.append
    )
    people = splits.people(found[2]) if given.unit else np.arange(len(found[0]))
    classes, truth = labels.classes_of(found[0])
    favoured, measurements = labels.positive_class(classes, given.positive, required=True), []
    task = {
        "target": found[0].name,
        "classes": list(classes),
        "positive": None if favoured is None else classes[favoured],
    }
    if given.threshold is not None and len(classes) > 2:
        raise InputError("One score cannot decide among more than two classes. Give the decisions.")
    scored = labels.scored_class(classes, given.threshold, given.score_of, favoured)
    if given.threshold is None or scored is None:
        decision = _decisions(found[1], classes)
    else:
        score = cells.complete_numbers(found[1])
        decision = np.where(score >= given.threshold, scored, 1 - scored)
        task |= {"threshold": given.threshold, "score_of": classes[scored]}
        measurements = scores_by_group.figures(
            truth == scored, score, groupings, people, given.min_group_size
        )
        warnings += _doubts(score, truth == scored, given.threshold, classes[scored])
    compared = compare_decisions(
        truth, decision, classes, favoured, groupings, people, given.min_group_size, warnings.append
    )
    result = standalone_result(
        "fairness",
        DEFINITIONS | (scores_by_group.DEFINITIONS if measurements else {}),
        [*compared, *measurements],
        **given.described("fairness"),
        warnings=warnings,
        rows=Rows(decision, truth, {name: codes for name, (_, codes) in groupings.items()}, people, people),
        private={name: values for name, (values, _) in groupings.items()},
        task=task,
    )
    return delivery.deliver(result)


def _decisions(column: pd.Series, classes: tuple[str, ...]) -> Array:
    if (
        cells.holds_numbers(column)
        and (np.nan_to_num(cells.numbers(column)) % 1).any()
        and not any("." in c for c in classes)
    ):
        raise InputError(
            f"The column '{column.name}' holds scores. Say with --threshold where the decision changes."
        )
    codes, spelt = cells.label_codes(column)
    places = pd.Index([cells.label_key(name) for name in classes]).get_indexer(
        [cells.label_key(name) for name in spelt]
    )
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


def _doubts(score: Array, inside: Array, threshold: float, name: str) -> list[str]:
    doubts = []
    if not score.min() < threshold <= score.max():
        doubts.append("Every score is on one side of the threshold. Check that both are on one scale.")
    if score[inside].mean() < score[~inside].mean():
        doubts.append(f"Rows of the class '{name}' have the lower scores. Check --score-of.")
    return doubts
