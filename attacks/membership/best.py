"""Chooses among the methods without looking at the rows that score the choice."""

import numpy as np
from scipy import stats

from audit.core.space import Array
from audit.stats.roc import Roc


def best_scores(
    scores: dict[str, Array], member: Array, unit: Array, folds: list[Array]
) -> tuple[Array, list[str]]:
    """Each fold is scored by the method that is strongest on the other folds.

    Scores become ranks among all rows, which needs no membership and puts the methods on one scale.
    """
    best, chosen = np.zeros(len(member)), []
    for fold in folds:
        rest = np.setdiff1d(np.arange(len(member)), fold)
        strengths = {name: Roc(s[rest], member[rest], unit[rest]).strength() for name, s in scores.items()}
        chosen.append(max(strengths, key=strengths.__getitem__))
        best[fold] = stats.rankdata(scores[chosen[-1]])[fold] / len(member)
    return best, list(dict.fromkeys(chosen))
