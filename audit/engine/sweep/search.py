"""Compares the defenses of a sweep at equal loss, and picks the best setting within its limits."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from audit.core.measurement import Measurement
from audit.core.result import Result
from audit.core.sweep import Choice, Family, Sweep
from audit.core.verdicts import JudgedRule
from audit.policy.limits import judge_rule
from audit.policy.rules import Policy
from audit.stats.frontier import Point, difference_at

Confirmation = Literal["confirmed", "unconfirmed", "contradicted"]


def _curves(result: Result, sweep: Sweep, family: Family) -> dict[str | None, list[Point]]:
    """By attribute."""
    curves: dict[str | None, list[Point]] = {}
    for setting in family.settings:
        (loss,) = result.select("utility.accuracy_loss", defense=family.defense, setting=setting)
        for leak in sweep.leaks(result.measurements, family.defense, setting):
            points = curves.setdefault(leak.labels.get("attribute"), [])
            if loss.value is not None and leak.value is not None:
                points.append(Point(loss, leak))
    return curves


def comparisons(result: Result, sweep: Sweep, losses: Sequence[float]) -> Iterator[Measurement]:
    """At each of `losses`, or else in the middle of the range that two defenses share."""
    for first, second in combinations([family for family in sweep.families if len(family.settings) > 1], 2):
        own, others = _curves(result, sweep, first), _curves(result, sweep, second)
        labels = {"defense": first.defense, "setting": first.fixed, "role": first.role}
        labels |= {"against": second.defense, "against_setting": second.fixed}
        for attribute, points in own.items():
            ranges = [[p.loss.value or 0 for p in side] or [0] for side in (points, others[attribute])]
            middle = round(float(np.mean([max(map(min, ranges)), min(map(max, ranges))])), 4)
            for loss in dict.fromkeys(losses or [middle]):
                where = {"accuracy_loss": f"{loss:g}"} | ({"attribute": attribute} if attribute else {})
                yield difference_at(points, others[attribute], loss).named(
                    "sweep.leakage_difference", **labels, **where
                )


def judge(result: Result, sweep: Sweep, choice: Choice, policy: Policy | None) -> Confirmation:
    """A limit is met only by a whole interval, and never by a missing value."""
    losses = result.select("utility.accuracy_loss", defense=choice.defense, setting=choice.setting)
    leaks = sweep.leaks(result.measurements, choice.defense, choice.setting)
    limited = [(m, sweep.max_leakage) for m in leaks] + [(m, sweep.max_accuracy_loss) for m in losses]
    rules = _rules(result, choice, policy) if policy else []
    if any(rule.verdict == "fail" for rule in rules) or any(
        limit is not None and m.low is not None and m.low > limit for m, limit in limited
    ):
        return "contradicted"
    is_within = all(m.high is not None and (limit is None or m.high <= limit) for m, limit in limited)
    return "confirmed" if is_within and leaks and not any(rule.blocks for rule in rules) else "unconfirmed"


def _rules(result: Result, choice: Choice, policy: Policy) -> list[JudgedRule]:
    """Those with a limit, as if this setting were the only one. A worsening is judged afterwards."""
    own = [d for d in result.defenses if (d.name, d.setting) == (choice.defense, choice.setting)]
    alone = result.model_copy(update={"defenses": own})
    return [judge_rule(rule, alone) for rule in policy.rules if (rule.max, rule.min) != (None, None)]


def best_setting(result: Result, sweep: Sweep, policy: Policy | None) -> Choice | None:
    """The most accurate that qualifies. Under a limit on the loss alone, the least leaky."""

    def rank(choice: Choice) -> tuple[float, float]:
        (accuracy,) = result.select("utility.accuracy", defense=choice.defense, setting=choice.setting)
        leak = max(m.value or 0 for m in sweep.leaks(result.measurements, choice.defense, choice.setting))
        error = 1 - (accuracy.value or 0)
        return (leak, error) if sweep.max_leakage is None and policy is None else (error, leak)

    tried = [Choice(defense=d.name, setting=d.setting) for d in result.defenses if d.role == "subject"]
    return min((c for c in tried if judge(result, sweep, c, policy) == "confirmed"), key=rank, default=None)
