"""Whether a membership score would mean anything: tests of the attack, its shadows and the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats
from sklearn.ensemble import HistGradientBoostingClassifier

from audit.attacks.membership.candidates import Candidates
from audit.attacks.membership.learned import shadow_methods
from audit.attacks.membership.likeness import Likeness
from audit.attacks.membership.shadows import Answers, Shadows
from audit.attacks.membership.signed import signed_scores
from audit.core.measurement import Estimate
from audit.core.notices import Notice
from audit.core.plugins import FAMILY_LEVEL, PLANTED_AUC
from audit.core.reversal import HARMLESS_SHIFT
from audit.core.rows import deal
from audit.core.space import Array
from audit.core.task import PredictionTask
from audit.stats.best import choice_stretch, stretched
from audit.stats.classification import auc_of_scores, null_auc_deviation
from audit.stats.roc import Roc

NULL_TESTS = 3
PLANTED_ROWS = 1000


def _null_deviation_by_person(score: Array, member: Array, unit: Array) -> float:
    """The standard deviation of the AUC if a coin gave each person their side.

    One estimated around the observed AUC is too small when a few people with many rows have made it extreme.
    """
    rank = stats.rankdata(score) - (len(score) + 1) / 2
    pull = np.where(member, rank, -rank) / (2 * member.sum() * (~member).sum())  # sums to the AUC less 0.5
    return float(np.linalg.norm(np.bincount(np.unique(unit, return_inverse=True)[1], pull)))


@dataclass
class Controls:
    """`failures` make the attack invalid. `notices` go with its figures if it is valid."""

    candidates: Candidates
    figures: dict[str, Estimate] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def _beyond_chance(
        self, control: str, score: Array, member: Array, unit: Array, stretch: float = 1
    ) -> float:
        """Record the control, and return its AUC's distance from 0.5 if chance does not explain it.

        `stretch` is its standard error over that of a score which was fixed beforehand.
        """
        self.figures[control] = stretched(Roc(score, member, unit).auc(), stretch)
        if self.figures[control].value is None:
            return 0.0
        distance = abs(auc_of_scores(score, member).value - 0.5)
        deviation = max(null_auc_deviation(member, [1]), _null_deviation_by_person(score, member, unit))
        margin = special.ndtri(1 - FAMILY_LEVEL / NULL_TESTS / 2) * stretch * deviation
        return distance if distance > margin else 0.0

    def _sets_must_look_alike(
        self, control: str, observer: str, score: Array, rows: Array, stretch: float = 1
    ) -> None:
        shift = self._beyond_chance(
            control, score, self.candidates.member[rows], self.candidates.rows.unit[rows], stretch
        )
        told_apart = f"{observer} tells training rows from held-out ones (AUC {0.5 + shift:.2f})"
        if shift > HARMLESS_SHIFT:
            self.failures.append(
                f"The audit is confounded: {told_apart}. Use a holdout drawn like the training "
                "rows, and leave identifiers and dates out of the inputs."
            )
        elif shift:
            cause = f"Slightly, {told_apart}, which the membership figures include."
            remedy = "A holdout drawn like the training rows would remove that."
            self.notices.append(Notice(name="slight-shift", cause=cause, remedy=remedy))

    def check_rows(self, rng: np.random.Generator) -> None:
        """A classifier that sees only the rows must not know who is a member."""
        rows, member = self.candidates.rows, self.candidates.member
        fitting, scored = deal(rows.unit, [len(rows) // 2], rng)
        if len(np.unique(member[fitting])) < 2:
            self.figures["model-free"] = Estimate.undefined("There are too few people.", n=len(scored))
            return
        features = np.column_stack([rows.x.reshape(len(rows), -1), rows.y])
        classifier = HistGradientBoostingClassifier(
            max_iter=30,
            learning_rate=0.2,
            max_leaf_nodes=8,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        ).fit(features[fitting], member[fitting])
        score = classifier.decision_function(features[scored])
        self._sets_must_look_alike("model-free", "a classifier that sees only the rows", score, scored)

    def check_shadows(
        self, task: PredictionTask, shadows: Shadows, target: Answers, *, rows_are_known: bool = False
    ) -> None:
        """They must fit about as the target does, and score unseen members and non-members alike."""
        flawless = shadows.correct.all() and target.correct.all()  # then they may well agree
        if (shadows.signal == shadows.signal[:, :1]).all() and not flawless:
            self.failures.append(
                "Every shadow model gives the same answers: retraining the model does nothing."
            )
            return
        likeness = Likeness(task, self.candidates, shadows, target, rows_are_known)
        if failure := likeness.failure():
            self.failures.append(failure)
        self.notices += likeness.doubts()
        unseen = np.where(shadows.trained_on[:, 0], shadows.signal[:, 1], shadows.signal[:, 0])
        self._sets_must_look_alike("unseen-model", "a model that saw neither", unseen, np.arange(len(unseen)))

    def check_methods(self, shadows: Shadows, rng: np.random.Generator) -> None:
        """Plant a leak under rows of very uneven difficulty, where the loss alone would miss it."""
        member, trained_on = self.candidates.member[:PLANTED_ROWS], shadows.trained_on[:PLANTED_ROWS]
        seen = np.column_stack([member, trained_on])
        signals = rng.uniform(-40, -5, (len(seen), 1)) + 4 * seen + rng.normal(0, 0.3, seen.shape)
        scores = shadow_methods(Shadows(signals[:, 1:], signals[:, 1:] > 0, trained_on))(signals[:, 0])
        if shadows.error is not None:
            errors = signals * rng.choice([-1, 1], (len(seen), 1))
            planted = Shadows(errors[:, 1:], errors[:, 1:] > 0, trained_on)
            scores |= signed_scores(errors[:, 0], planted, self.candidates.rows.x[:PLANTED_ROWS])
        for name in sorted(scores.keys() - {"base-offline", "rmia-offline"}):
            if auc_of_scores(scores[name], member).value < PLANTED_AUC:
                self.failures.append(
                    f"The method {name} missed a planted leak, so a low score would mean nothing."
                )

    def check_attack(
        self,
        methods: Callable[[Array], dict[str, Array]],
        choose: Callable[[dict[str, Array], Array], Array],
        signal: Array,
        rng: np.random.Generator,
    ) -> None:
        """`methods` scores a model's signals. `choose` makes one score of those, given the memberships."""
        member, unit = self.candidates.member, self.candidates.rows.unit
        memorised = np.where(member, signal.max() + 10, signal)
        planted = self.figures["planted"] = Roc(choose(methods(memorised), member), member, unit).auc()
        if (planted.value or 0) < PLANTED_AUC:
            self.failures.append(
                "The attack missed a model that memorises, so a low score would mean nothing."
            )
        shuffled, scores = rng.permutation(member), methods(signal)
        best, row = choose(scores, shuffled), np.arange(len(unit))  # the shuffle parts a person's rows
        if self._beyond_chance("permuted", best, shuffled, row, choice_stretch(best, scores, shuffled, row)):
            self.failures.append("The attack found a leak in shuffled memberships, so it cannot be trusted.")
