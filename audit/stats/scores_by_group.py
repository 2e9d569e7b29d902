"""How well scores rank, and how well they are calibrated, in each group."""

from collections.abc import Callable
from functools import partial

import numpy as np

from audit.core.measurement import Definition, Estimate, Measurement
from audit.core.rows import UNKNOWN, UNKNOWN_GROUP, Groupings
from audit.core.space import Array
from audit.stats.classification import auc_of_scores
from audit.stats.intervals import count_people, mean

DEFINITIONS = {
    "fairness.auc": Definition(title="AUC within a group", unit="auc", worse="lower"),
    "fairness.calibration": Definition(
        title="Mean score less the observed rate", unit="fraction", worse="neither"
    ),
    "fairness.brier": Definition(title="Mean squared error of the score", unit="mse", worse="higher"),
}


def figures(
    inside: Array, score: Array, private: Groupings, unit: Array, min_group_size: int
) -> list[Measurement]:
    """`inside` marks the rows of the class that is scored."""
    from fairlearn.metrics import MetricFrame  # loads scikit-learn

    are_probabilities = score.min() >= 0 and score.max() <= 1

    def auc(truth: Array, own: Array, people: Array) -> Estimate:
        if truth.all() or not truth.any():
            return Estimate.undefined("The group has rows of one class only.", n=len(truth))
        return auc_of_scores(own, truth).estimate(truth.astype(int), people, [1])

    def of_errors(power: int) -> Callable[[Array, Array, Array], Estimate]:
        def estimate(truth: Array, own: Array, people: Array) -> Estimate:
            if not are_probabilities:
                return Estimate.undefined("The scores are not probabilities.", n=len(truth))
            return mean((own - truth) ** power, people)

        return estimate

    def of_group(runs: list[Array], own: Array, numbers: Array, _: Array) -> dict[str, Estimate]:
        if np.ptp(own[numbers]):  # MetricFrame also asks for all groups together, which is not reported
            return {}
        rows = np.concatenate([runs[number] for number in numbers])
        if count_people(unit[rows]) < min_group_size:
            reason = f"The group is too small: under {min_group_size} people."
            return dict.fromkeys(DEFINITIONS, Estimate.undefined(reason, n=len(rows)))
        estimators = zip(DEFINITIONS, (auc, of_errors(1), of_errors(2)), strict=True)
        return {name: estimate(inside[rows], score[rows], unit[rows]) for name, estimate in estimators}

    found = []
    for attribute, (groups, codes) in private.items():
        # MetricFrame takes microseconds for each value, so it groups runs of rows that share a group.
        starts = np.flatnonzero(
            (np.diff(np.sort(codes), prepend=UNKNOWN - 1) > 0) | (np.arange(len(codes)) % 1000 == 0)
        )
        runs = np.split(np.argsort(codes, kind="stable"), starts[1:])
        numbers, own = np.arange(len(runs)), codes[[run[0] for run in runs]]
        frame = MetricFrame(
            metrics={"all": partial(of_group, runs, own)},
            y_true=numbers,
            y_pred=numbers,
            sensitive_features=own,
        )
        for code, estimates in frame.by_group["all"].items():
            group = UNKNOWN_GROUP if code == UNKNOWN else groups[code]
            found += [e.named(name, attribute=attribute, group=group) for name, e in estimates.items()]
    return found
