"""Membership of passages in a language model's training text. No shadows are trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from audit.attacks.membership.candidates import Candidates
from audit.attacks.membership.controls import Controls
from audit.attacks.membership.doubts import check_direction, no_reference
from audit.attacks.membership.token_methods import Passages, cross_fitted
from audit.core.measurement import Estimate, Measurement
from audit.core.notices import Notice
from audit.core.plugins import PLANTED_AUC, Context
from audit.core.rows import deal
from audit.core.space import Array
from audit.models.language import LanguageModel, handles_of
from audit.stats.best import best_figures, best_scores, choice_stretch
from audit.stats.intervals import count_people
from audit.stats.membership import Scored, figures, risk_by_record, risk_by_slice, withheld
from audit.stats.roc import Roc
from audit.text.chats import spoken
from audit.text.words import words

FOLDS, FEWEST_PEOPLE_A_SIDE = 5, 10
CROSS_FITTING = 1.3  # how much further than a fixed score's a cross-fitted AUC strays by chance
MEMORISED = 0.1  # the share of its loss that a planted member keeps


def infer(model: LanguageModel, context: Context) -> tuple[list[Measurement], dict[str, Any] | None]:
    """The measurements, and the chart of the ROC curves if there is one."""
    data, rng = context.data, context.rng("membership")
    members, others, shared = model.sides(data)
    rows, member = members + others, np.repeat([True, False], [len(members), len(others)])
    found = [Estimate.exact(shared, n=len(rows) + shared).named("membership.duplicates")]
    if shared > len(others) / 20:
        cause = f"{shared:,} held-out passages are in the training text too, and were left out."
        context.warn(Notice(name="twin-rows", cause=cause, remedy="Hold out text that the model never saw."))
    if min(len(side) and count_people(side.unit) for side in (members, others)) < FEWEST_PEOPLE_A_SIDE:
        reason = f"It needs {FEWEST_PEOPLE_A_SIDE} members and as many non-members, none a copy of another."
        return [*found, *withheld(Estimate.undefined(reason, n=len(rows)))], None

    texts, before = list(map(spoken, data.texts[data.target][rows.origin])), model.reference_scores
    reference = [before[handle] for handle in handles_of(rows.x).tolist()] if before else None
    passages = Passages.of(texts, model.of(rows), reference)
    folds = deal(rows.unit, [len(rows) * fold // FOLDS for fold in range(1, FOLDS)], rng)
    controls = PassageControls(Candidates(rows, member, rows[:0], shared))
    controls.check_words(texts, passages, folds)
    if not controls.failures:
        controls.check_scores(passages, folds, rng)
    found += [own.named("membership.control_auc", control=name) for name, own in controls.figures.items()]
    if controls.failures:
        return [*found, *withheld(Estimate.invalid(controls.failures[0], n=len(rows)))], None

    scores = passages.scores(member, folds)
    best, chosen = best_scores(scores, member, rows.unit, folds)
    rocs = {name: Roc(score, member, rows.unit) for name, score in scores.items()}
    found += best_figures(best, scores, member, rows.unit)
    found += [figure for name, roc in rocs.items() for figure in figures(roc, name)]
    reversals = check_direction(found, "loss") or check_direction(found, "reference")
    lacking = [] if passages.reference else [no_reference(found, is_itself=bool(reference))]
    for notice in (*controls.notices, *reversals, *lacking):
        context.warn(notice)
    scored = Scored(best, member, rows.unit)
    groupings = {name: (values, rows.private[name]) for name, values in data.private.items()}
    found += risk_by_slice(scored, groupings, context.min_group_size, rng)
    context.record(rows.origin, risk_by_record(scored))
    curves = {"best": scored.roc().curve(), "loss": rocs["loss"].curve()}
    return found, {"kind": "roc", "curves": curves, "chosen": chosen, "shadows": 0}


@dataclass
class PassageControls(Controls):
    """Whether the two sets of passages are alike, and whether the scores find a leak and only a leak."""

    def check_words(self, texts: Sequence[str], passages: Passages, folds: list[Array]) -> None:
        """Texts of other dates or articles can be told apart with no model at all."""
        member, everyone = self.candidates.member, np.arange(len(texts))
        counted = TfidfVectorizer(
            analyzer=lambda text: [*words(text), f"({int(np.log2(len(text) + 1))})"], sublinear_tf=True
        )
        learner = LogisticRegression(C=3, class_weight="balanced", solver="liblinear", random_state=0)
        score = cross_fitted(learner, counted.fit_transform(texts), member, folds)
        self._sets_must_look_alike(
            "model-free", "a bag of words, with no model,", score, everyone, CROSS_FITTING
        )
        if passages.reference:
            unseen = np.array([own.log_probability.mean() if len(own) else 0 for own in passages.reference])
            self._sets_must_look_alike("unseen-model", "the reference model", unseen, everyone)

    def check_scores(self, passages: Passages, folds: list[Array], rng: np.random.Generator) -> None:
        member, unit = self.candidates.member, self.candidates.rows.unit
        memorised = [
            replace(own, log_probability=own.log_probability * MEMORISED, is_likeliest=own.ids >= 0)
            if is_member
            else own
            for own, is_member in zip(passages.scored, member, strict=True)
        ]
        planted = best_scores(replace(passages, scored=memorised).scores(member, folds), member, unit, folds)[
            0
        ]
        self.figures["planted"] = Roc(planted, member, unit).auc()
        if (self.figures["planted"].value or 0) < PLANTED_AUC:
            self.failures.append(
                "The attack missed a model that memorises, so a low score would mean nothing."
            )
        shuffled, row = rng.permutation(member), np.arange(len(unit))
        scores = passages.scores(shuffled, folds)
        best = best_scores(scores, shuffled, row, folds)[0]
        if self._beyond_chance(
            "permuted", best, shuffled, row, CROSS_FITTING * choice_stretch(best, scores, shuffled, row)
        ):
            self.failures.append("The attack found a leak in shuffled memberships, so it cannot be trusted.")
