"""Runs every membership method from one set of signals, and evaluates them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from audit.attacks.membership.candidates import Candidates, draw_candidates
from audit.attacks.membership.controls import Controls
from audit.attacks.membership.doubts import check_direction, no_shadows
from audit.attacks.membership.learned import probed_score, shadow_methods, typical_signal
from audit.attacks.membership.probes import queries_for
from audit.attacks.membership.scores import shadow_scores
from audit.attacks.membership.shadows import Answers, Shadows, train_shadows
from audit.attacks.membership.signed import signed_scores
from audit.core.errors import trace_of
from audit.core.measurement import Estimate, Measurement
from audit.core.notices import Notice
from audit.core.plugins import Context, DefendedSystem
from audit.core.reversal import CLEAR_DEVIATIONS
from audit.core.rows import deal
from audit.core.space import Array
from audit.runtime.task import StepFailure
from audit.stats.best import best_figures, best_scores
from audit.stats.intervals import count_people
from audit.stats.membership import Scored, figures, risk_by_record, risk_by_slice, withheld

FOLDS = 5
PLAIN_AUC = 0.7
FEWEST_PEOPLE_A_SIDE = 10


def train_batch(numbers: range, system: DefendedSystem, context: Context) -> Shadows | StepFailure:
    """Some of the shadows, or why there are none."""
    candidates = draw_candidates(context.data, context.rng("membership"))
    queries = queries_for(candidates.rows, system, context)
    trainer = system.for_people(queries.private).retrain
    assert trainer is not None
    if _are_few(candidates):
        return StepFailure("there are too few people")
    rng = context.rng("membership", str(numbers))
    try:
        return train_shadows(context.data.task, trainer, candidates, len(numbers), rng, queries.x)
    except ValueError as error:  # how an estimator refuses a half that lacks a class, say
        # Its text may quote a row.
        return StepFailure(f"retraining the model failed with {type(error).__name__}", trace_of(error))


def needs_more_shadows(system: DefendedSystem, context: Context) -> bool:
    """Unless those so far could not be trained, or show a large leak beyond doubt."""
    if (shadows := _shadows(context)) is None:
        return False
    candidates = draw_candidates(context.data, context.rng("membership"))
    rows = candidates.rows
    target = Answers.of(context.data.task, system.for_people(rows.private).predict_released(rows.x), rows.y)
    score = shadow_scores(target.signal, shadows.references)["base"]
    return (
        Scored(score, candidates.member, rows.unit).roc().auc().deviations_above(PLAIN_AUC) < CLEAR_DEVIATIONS
    )


def _are_few(candidates: Candidates) -> bool:
    unit, member = candidates.rows.unit, candidates.member
    return min(count_people(unit[side]) for side in (member, ~member)) < FEWEST_PEOPLE_A_SIDE


def infer(system: DefendedSystem, context: Context) -> tuple[list[Measurement], dict[str, Any] | None]:
    """The measurements, and the chart of the ROC curves if there is one."""
    data, rng = context.data, context.rng("membership")
    candidates = draw_candidates(data, rng)
    rows, member = candidates.rows, candidates.member
    drawn = len(rows) + candidates.duplicates
    found = [Estimate.exact(candidates.duplicates, n=drawn).named("membership.duplicates")]
    if candidates.duplicates > len(rows) / 20:
        cause = (
            f"{candidates.duplicates:,} rows have a twin across the split or among the other training "
            "rows. Whether they can be pointed out was not tested."
        )
        remedy = "If they are copies of one record, keep one of each."
        context.warn(Notice(name="twin-rows", cause=cause, remedy=remedy))
    if _are_few(candidates):
        reason = f"It needs {FEWEST_PEOPLE_A_SIDE} members and as many non-members, none a copy of another."
        return [*found, *withheld(Estimate.undefined(reason, n=len(rows)))], None

    queries = queries_for(rows, system, context) if context.steps else rows
    served = system.for_people(queries.private).predict_released(queries.x)
    target, controls = Answers.of(data.task, served, rows.y), Controls(candidates)
    controls.check_rows(rng)
    shadows = None if controls.failures else _shadows(context)
    if shadows:
        controls.check_shadows(data.task, shadows, target, rows_are_known=context.trained_here)
        controls.check_methods(shadows, context.rng("membership", "planted"))
    if not controls.failures:
        methods = _methods(target, shadows, candidates, system.gives_scores, rng)
        folds = deal(rows.unit, [len(rows) * fold // FOLDS for fold in range(1, FOLDS)], rng)
        controls.check_attack(
            methods, lambda scores, truth: best_scores(scores, truth, rows.unit, folds)[0], target.signal, rng
        )
    found += [
        estimate.named("membership.control_auc", control=name) for name, estimate in controls.figures.items()
    ]
    if controls.failures:
        return [*found, *withheld(Estimate.invalid(controls.failures[0], n=len(rows)))], None

    scores = methods(target.signal)
    best, chosen = best_scores(scores, member, rows.unit, folds)
    rocs = {name: Scored(score, member, rows.unit).roc() for name, score in scores.items()}
    found += best_figures(best, scores, member, rows.unit)
    found += [figure for name, roc in rocs.items() for figure in figures(roc, name)]
    plain, notices = next(iter(scores)), controls.notices
    if not shadows:
        gap = Scored(1.0 * target.correct, member, rows.unit).roc().auc()
        notices.append(no_shadows(*_why_no_shadows(system, context), found, gap))
    if all(notice.name != "reversed-scores" for notice in notices):
        notices += check_direction(found, plain)
    for notice in notices:
        context.warn(notice)
    groupings = {name: (values, rows.private[name]) for name, values in data.private.items()}
    scored = Scored(best, member, rows.unit)
    found += risk_by_slice(
        scored, {data.target: data.task.strata(rows.y), **groupings}, context.min_group_size, rng
    )
    context.record(rows.origin, risk_by_record(scored))
    curves = {"best": scored.roc().curve(), plain: rocs[plain].curve()}
    count = shadows.signal.shape[1] if shadows else 0
    return found, {"kind": "roc", "curves": curves, "chosen": chosen, "shadows": count}


def _shadows(context: Context) -> Shadows | None:
    batches = list(context.steps.values())
    if batches and all(isinstance(batch, Shadows) for batch in batches):
        return Shadows.joined(batches)
    return None


def _why_no_shadows(system: DefendedSystem, context: Context) -> tuple[str, str]:
    """The reason, and the remedy."""
    for batch in context.steps.values():
        if isinstance(batch, StepFailure):
            remedy = "Audit more rows, also of any rare outcome, or give a --trainer that can do with fewer."
            return batch.reason, remedy
    if system.retrain:
        return "none was asked for", "Leave out shadows=0."
    return "this model cannot be retrained without --trainer", "Give its training function as --trainer."


def _methods(
    target: Answers,
    shadows: Shadows | None,
    candidates: Candidates,
    gives_scores: bool,
    rng: np.random.Generator,
) -> Callable[[Array], dict[str, Array]]:
    """A function from a model's signals to each method's scores."""
    # The signal orders rows as the loss does. From a model without scores it only says right or wrong.
    plain = "loss" if gives_scores else "gap"
    if shadows is None and not gives_scores:
        return lambda signal: {plain: signal}
    if shadows is None:
        typical = typical_signal(target.signal, candidates, rng)
        return lambda signal: {plain: signal, "quantile": signal - typical}
    with_shadows = shadow_methods(shadows)
    further = {}
    if target.error is not None and shadows.error is not None:
        further = signed_scores(target.error, replace(shadows, signal=shadows.error), candidates.rows.x)
    if target.nearby is not None and shadows.signal.shape[1] > 2:
        further["probed"] = probed_score(target.nearby, shadows, candidates.rows.y)
    return lambda signal: {plain: signal, **with_shadows(signal), **further}
