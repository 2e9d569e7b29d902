"""Compares the model with its shadows, and says which is at fault where they differ.

A model that was trained on the members, in the way that the shadows were trained on their halves, is just
one more shadow. So whatever is measured on it must lie about where the shadows' own figures do.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from audit.attacks.membership.candidates import Candidates
from audit.attacks.membership.doubts import doubt, reversed_scores
from audit.attacks.membership.shadows import Answers, Shadows
from audit.core.notices import Notice
from audit.core.plugins import FAMILY_LEVEL
from audit.core.reversal import CLEAR_DEVIATIONS
from audit.core.space import Array
from audit.core.task import PredictionTask
from audit.stats.classification import auc_of_scores
from audit.stats.intervals import variance

MOST_COMPARED = 16
# Differences that are let pass, however many rows show them.
LEAD_TOLERANCE = 0.01  # in AUC
SHORTFALL_TOLERANCE = 0.2  # of the shadows' lead, so about the share of members that the model never saw
EXCESS_TOLERANCE = 1 / 3  # of the model's lead
ACCURACY_TOLERANCE = 0.05
CONFIDENCE_TOLERANCE = 1.4  # a ratio of log-odds, or of errors
FIT_TOLERANCE = 1.3  # a ratio of errors on training rows
LEAST_ERROR = 0.002


@dataclass(frozen=True)
class Lead:
    """The AUC less 0.5 with which one score tells a model's training rows from others.

    `own` is the model's, `theirs` the shadows' mean, and `noise` the most that chance puts between them.
    """

    own: float
    theirs: float
    noise: float

    @classmethod
    def of(cls, scores: Array, trained_on: Array, unit: Array) -> "Lead":
        """Both arrays are (rows, models), with the model first and then its shadows."""
        aucs = [auc_of_scores(score, seen) for score, seen in zip(scores.T, trained_on.T, strict=True)]
        own, *theirs = (auc.value - 0.5 for auc in aucs)
        sampling = [variance(auc.influence, unit) for auc in aucs]
        spread = max(sampling[0], float(np.mean(sampling[1:])), float(np.var(theirs, ddof=1)))
        return cls(own, float(np.mean(theirs)), CLEAR_DEVIATIONS * (spread * (1 + 1 / len(theirs))) ** 0.5)

    @property
    def is_reversed(self) -> bool:
        return self.falls_short and -self.own > max(self.noise, LEAD_TOLERANCE)

    @property
    def falls_short(self) -> bool:
        return self.theirs - self.own > max(self.noise, LEAD_TOLERANCE, SHORTFALL_TOLERANCE * self.theirs)

    @property
    def is_absent(self) -> bool:
        return self.own < min(self.noise, self.theirs / 4)

    @property
    def exceeds(self) -> bool:
        return self.own - self.theirs > max(self.noise, LEAD_TOLERANCE, EXCESS_TOLERANCE * self.own)


@dataclass(frozen=True)
class Fit:
    """How often the model and the shadows hit, each on its own `side`: training rows or new ones."""

    hit: str
    side: str
    own: float
    theirs: float

    def __str__(self) -> str:
        return (
            f"The shadow models are {self.hit} for {self.theirs:.0%} of {self.side} rows, "
            f"and the model for {self.own:.0%}"
        )


@dataclass(frozen=True)
class Likeness:
    """`rows_are_known` if the audit saw the model being trained on the members."""

    task: PredictionTask
    candidates: Candidates
    shadows: Shadows
    target: Answers
    rows_are_known: bool = False

    def failure(self) -> str | None:
        """Why the shadows are of no use, if they have under half of the model's lead over a constant."""
        y = self.candidates.rows.y
        constant = np.unique(y, return_counts=True)[1].max() / len(y)
        for fit in () if self._wrong_rows else self._fits:
            if fit.own - fit.theirs > max((fit.own - constant) / 2, self._accuracy_noise):
                return f"{fit}: retraining does not reproduce the model."
        return None

    def doubts(self) -> list[Notice]:
        """At most one. Wrong rows make the model unlike any shadow, so they come first."""
        if self._wrong_rows:
            return [self._wrong_rows]
        if (difference := next(self._differences(), None)) is None:
            return []
        remedy = "Give all of its training rows as --data, and a --trainer that trains as it was trained."
        return [doubt("unlike-shadows", f"{difference}. Closer shadows may find more.", remedy)]

    @cached_property
    def _wrong_rows(self) -> Notice | None:
        short = [lead for lead in self._leads if lead.falls_short]
        if self.rows_are_known or not short:
            return None
        if backwards := [lead for lead in short if lead.is_reversed]:
            return reversed_scores(0.5 + backwards[0].own)
        lead, (training, new) = short[0], self._fits
        if new.theirs - new.own > max(ACCURACY_TOLERANCE, self._accuracy_noise):
            return None  # other rows of the same kind would have given as good a model
        # A model that saw some members knows those in full. One trained more gently knows none so well.
        if lead.own > lead.noise and self._share_known_in_full() < lead.own / lead.theirs / 4:
            return None
        if new.own - new.theirs > max((training.theirs - new.theirs) / 2, self._accuracy_noise / 2):
            finding = "--data is not all that the model was trained on: it seems to have seen --holdout too"
        elif lead.is_absent:
            finding = "--data does not seem to be what the model was trained on"
        else:
            finding = "--data seems to be only partly what the model was trained on"
        return doubt(
            "not-training-rows",
            f"{finding}. Retrained on such rows, it tells them from others with an AUC of "
            f"{0.5 + lead.theirs:.2f}; as given, with {0.5 + lead.own:.2f}.",
            "Give exactly the rows that it was trained on as --data, and rows that it never saw as "
            "--holdout. If you did, give a --trainer that trains as it was trained.",
        )

    def _differences(self) -> Iterator[str]:
        for fit in self._fits:
            if abs(fit.own - fit.theirs) > max(ACCURACY_TOLERANCE, self._accuracy_noise):
                yield str(fit)
        for lead in self._leads:
            if lead.falls_short or lead.exceeds:
                yield (
                    f"The shadow models memorise {'less' if lead.exceeds else 'more'} than the model: they "
                    f"tell their training rows from others with an AUC of {0.5 + lead.theirs:.2f}, and the "
                    f"model with {0.5 + lead.own:.2f}"
                )
        confidence = self.task.confidence(self._signal, ~self._trained_on)
        if (ratio := _clear_ratio(confidence, CONFIDENCE_TOLERANCE)) is not None:
            yield f"The shadow models are {self.task.confidence_in_words(np.log(ratio))}"
        if (ratio := _clear_ratio(self._training_error(), FIT_TOLERANCE)) is not None:
            yield (
                f"The shadow models fit their own rows {'less' if ratio > 1 else 'more'} closely than the "
                f"model fits its own: their error there is {ratio:.2g} times as large"
            )

    def _beside(self, own: Array, theirs: Array) -> Array:
        return np.column_stack([own, theirs[:, :MOST_COMPARED]])

    @cached_property
    def _trained_on(self) -> Array:
        return self._beside(self.candidates.member, self.shadows.trained_on)

    @cached_property
    def _signal(self) -> Array:
        return self._beside(self.target.signal, self.shadows.signal)

    @cached_property
    def _leads(self) -> list[Lead]:
        """By the method `base` with one pair of shadows set aside, by the loss, and by right decisions."""
        scores = [self._signal, 1.0 * self._beside(self.target.correct, self.shadows.correct)]
        references, count = self.shadows.references, self._signal.shape[1] - 1
        if count > 2:
            typical = [references.without(pair).mean_probability[0] for pair in range(count // 2)]
            by_model = self._beside(typical[0], np.column_stack(typical).repeat(2, axis=1))
            scores.insert(0, special.log_expit(self._signal) - np.log(by_model))
        return [Lead.of(score, self._trained_on, self.candidates.rows.unit) for score in scores]

    @cached_property
    def _fits(self) -> list[Fit]:
        member, trained_on = self.candidates.member, self.shadows.trained_on
        return [
            Fit(self.task.hit, side, self.target.correct[own].mean(), self.shadows.correct[theirs].mean())
            for side, own, theirs in (("training", member, trained_on), ("new", ~member, ~trained_on))
        ]

    @cached_property
    def _accuracy_noise(self) -> float:
        return float(3 / (len(self.candidates.rows) / 2) ** 0.5 + 3 * self.shadows.correct.mean(axis=0).std())

    def _share_known_in_full(self) -> float:
        """The share of members that it fits as the shadows fit theirs, where training matters most."""
        references, member = self.shadows.references, self.candidates.member
        inside = np.median(references.inside, axis=1)
        effect = special.expit(inside) - references.mean_probability[1]
        reaches = self.target.signal >= inside - 1e-9
        own, others = (
            reaches[side & (effect >= np.quantile(effect[side], 0.9))].mean() for side in (member, ~member)
        )
        return float(2 * (own - others))  # a shadow reaches the median half of the time

    def _training_error(self) -> Array:
        """For each model, the log of its mean error on its own rows."""
        return np.log(self.task.error_of(self._signal).mean(axis=0, where=self._trained_on) + LEAST_ERROR)


def _clear_ratio(logarithms: Array, tolerance: float) -> float | None:
    """Of the shadows' figure to the model's, which comes first, if that is beyond `tolerance` and chance."""
    own, *theirs = logarithms
    count, excess = len(theirs), np.mean(theirs) - own
    deviation = np.std(theirs, ddof=1) * (1 + 1 / count) ** 0.5
    noise = special.stdtrit(count - 1, 1 - FAMILY_LEVEL / 2) * deviation
    return float(np.exp(excess)) if abs(excess) > max(np.log(tolerance), noise) else None
