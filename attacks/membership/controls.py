"""Whether a membership score would mean anything: tests of the attack, its shadows and the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier

from audit.attacks.membership.candidates import Candidates
from audit.attacks.membership.learned import shadow_methods
from audit.attacks.membership.shadows import Answers, Shadows
from audit.core.measurement import Estimate
from audit.core.plugins import FAMILY_LEVEL, PLANTED_AUC
from audit.core.rows import deal
from audit.core.space import Array
from audit.stats.classification import auc_of_scores, null_auc_deviation
from audit.stats.intervals import share_of_rows, variance
from audit.stats.roc import Roc

NULL_TESTS = 3
PLANTED_ROWS = 1000
HARMLESS_SHIFT = 0.02  # in AUC; with many rows, a difference this small is detected and changes little


@dataclass
class Controls:
    """`failures` make the attack invalid; `doubts` are warnings."""

    candidates: Candidates
    figures: dict[str, Estimate] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def _beyond_chance(self, control: str, score: Array, member: Array, unit: Array) -> float:
        """Record the control, and return its AUC's distance from 0.5 if chance does not explain it."""
        self.figures[control] = Roc(score, member, unit).auc()
        if self.figures[control].value is None:
            return 0.0
        found = auc_of_scores(score, member)
        level, people = 1 - FAMILY_LEVEL / NULL_TESTS / 2, 1 / share_of_rows(unit).mean()
        margin = max(
            special.ndtri(level) * null_auc_deviation(member, [1]),
            special.stdtrit(max(people - 1, 1), level) * variance(found.influence, unit) ** 0.5,
        )
        distance = abs(found.value - 0.5)
        return distance if distance > margin else 0.0

    def _sets_must_look_alike(self, control: str, observer: str, score: Array, rows: Array) -> None:
        shift = self._beyond_chance(
            control, score, self.candidates.member[rows], self.candidates.rows.unit[rows]
        )
        told_apart = f"{observer} tells training rows from held-out ones (AUC {0.5 + shift:.2f})"
        if shift > HARMLESS_SHIFT:
            self.failures.append(
                f"The audit is confounded: {told_apart}. Use a holdout drawn like the training "
                "rows, and leave identifiers and dates out of the inputs."
            )
        elif shift:
            self.doubts.append(f"Slightly, {told_apart}, which the membership figures include.")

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

    def check_shadows(self, shadows: Shadows, target: Answers) -> None:
        """They must fit about as the target does, and score unseen members and non-members alike."""
        member, y = self.candidates.member, self.candidates.rows.y
        flawless = shadows.correct.all() and target.correct.all()  # then they may well agree
        if (shadows.signal == shadows.signal[:, :1]).all() and not flawless:
            self.failures.append(
                "Every shadow model gives the same answers: retraining the model does nothing."
            )
            return
        constant = np.bincount(y).max() / len(y)
        noise = 3 / (len(y) / 2) ** 0.5 + 3 * shadows.correct.mean(axis=0).std()
        for side, rows, shadow_rows in (
            ("training", member, shadows.trained_on),
            ("new", ~member, ~shadows.trained_on),
        ):
            own, theirs = target.correct[rows].mean(), shadows.correct[shadow_rows].mean()
            fit = f"The shadow models are right for {theirs:.0%} of {side} rows, and the model for {own:.0%}"
            if own - theirs > max((own - constant) / 2, noise):
                self.failures.append(f"{fit}: retraining does not reproduce the model.")
            elif abs(own - theirs) > max(0.05, noise):
                self.doubts.append(f"{fit}. Shadows closer to the model may find more.")
        own_lead = auc_of_scores(target.signal, member).value - 0.5
        lead = auc_of_scores(shadows.signal[:, 0], shadows.trained_on[:, 0]).value - 0.5
        if own_lead - lead > max(own_lead / 2, noise):
            self.doubts.append(
                "The shadow models memorise far less than the model. Closer ones may find more."
            )
        unseen = np.where(shadows.trained_on[:, 0], shadows.signal[:, 1], shadows.signal[:, 0])
        self._sets_must_look_alike("unseen-model", "a model that saw neither", unseen, np.arange(len(y)))

    def check_methods(self, shadows: Shadows, rng: np.random.Generator) -> None:
        """Plant a leak under rows of very uneven difficulty, where the loss alone would miss it."""
        member, trained_on = self.candidates.member[:PLANTED_ROWS], shadows.trained_on[:PLANTED_ROWS]
        seen = np.column_stack([member, trained_on])
        signals = rng.uniform(-40, -5, (len(seen), 1)) + 4 * seen + rng.normal(0, 0.3, seen.shape)
        scores = shadow_methods(Shadows(signals[:, 1:], signals[:, 1:] > 0, trained_on))(signals[:, 0])
        for name in sorted(scores.keys() & {"base", "rmia", "lira", "lira-offline", "learned"}):
            if auc_of_scores(scores[name], member).value < PLANTED_AUC:
                self.failures.append(
                    f"The method {name} missed a planted leak, so a low score would mean nothing."
                )

    def check_attack(
        self, attack: Callable[[Array, Array], Array], signal: Array, rng: np.random.Generator
    ) -> None:
        """`attack` maps a model's signals and the memberships it is chosen on to scores."""
        member, unit = self.candidates.member, self.candidates.rows.unit
        memorised = np.where(member, signal.max() + 10, signal)
        planted = self.figures["planted"] = Roc(attack(memorised, member), member, unit).auc()
        if (planted.value or 0) < PLANTED_AUC:
            self.failures.append(
                "The attack missed a model that memorises, so a low score would mean nothing."
            )
        shuffled = rng.permutation(member)
        if self._beyond_chance("permuted", attack(signal, shuffled), shuffled, unit):
            self.failures.append("The attack found a leak in shuffled memberships, so it cannot be trusted.")
