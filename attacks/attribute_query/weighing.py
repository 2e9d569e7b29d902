"""How much the model's answers count against the prior. It is learned on rows that are not scored."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier

from audit.core.rows import deal
from audit.core.space import Array

WEIGHTS = (0.25, 0.5, 1, 2, 4, 8, 16)

Weighing = Callable[[Array, Array], Array]
"""Maps the prior and the evidence, both (rows, values) on a log scale, to a score for each value."""


def _linear(weight: float, prior: Array, evidence: Array) -> Array:
    return prior + weight * evidence


def _boosted(prior: Array, evidence: Array, truth: Array) -> Weighing:
    """A memorising model all but rules out a value that it doubts, which no single weight expresses."""

    def features(prior: Array, evidence: Array) -> Array:
        posteriors = [special.log_softmax(_linear(weight, prior, evidence), axis=1) for weight in (0, 2, 8)]
        relative = evidence - evidence.max(axis=1, keepdims=True)
        return np.stack([*posteriors, evidence, relative], axis=-1).reshape(prior.size, -1)

    fitted = HistGradientBoostingClassifier(
        max_iter=80, max_leaf_nodes=8, monotonic_cst=[1] * 5, early_stopping=False, random_state=0
    ).fit(features(prior, evidence), truth.ravel())
    return lambda prior, evidence: (
        fitted.decision_function(features(prior, evidence)).reshape(prior.shape) + 1e-6 * (prior + evidence)
    )


def learn_weighing(
    prior: Array, evidence: Array, truth: Array, unit: Array, rng: np.random.Generator
) -> Weighing:
    """The best fixed weight, unless boosting beats it in cross-validation. `truth` is one-hot."""

    def hits(weigh: Weighing, rows: Array) -> int:
        return int(truth[rows, weigh(prior[rows], evidence[rows]).argmax(axis=1)].sum())

    def best_linear(rows: Array) -> Weighing:
        return max((partial(_linear, weight) for weight in WEIGHTS), key=lambda weigh: hits(weigh, rows))

    def boosted(rows: Array) -> Weighing:
        return _boosted(prior[rows], evidence[rows], truth[rows])

    first, second = deal(unit, [len(unit) // 2], rng)
    learners = [best_linear, boosted] if truth[first].any() and truth[second].any() else [best_linear]
    learn = max(learners, key=lambda learn: hits(learn(first), second) + hits(learn(second), first))
    return learn(np.arange(len(unit)))
