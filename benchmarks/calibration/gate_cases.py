"""A policy whose limit is the truth, and a baseline that is no better than the tolerance allows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from people import UNEVEN, People, noise, trait
from results import result_of
from scipy import special
from trials import Alarm, Case, Trial

from audit.core.result import Result
from audit.core.verdicts import PolicyRule
from audit.policy.baseline import TOLERANCE
from audit.policy.rules import Policy
from audit.policy.verdict import with_verdict
from audit.stats.classification import auc_of_scores
from audit.stats.fairness import compare_decisions
from audit.stats.intervals import proportion

ACCURACY, SELECTION = 0.9, np.array([0.5, 0.4])


def audited(leakage: float, share: float, people: People, rng: np.random.Generator) -> Result:
    """Two attributes have the AUC `leakage`. Decisions differ by the first, whose rarer value has `share`."""
    unit = people.draw(rng)
    private = {"s": trait(unit, (1 - share, share), rng), "t": trait(unit, (0.5, 0.5), rng)}
    if any(np.ptp(secret) == 0 for secret in private.values()):
        return audited(leakage, share, people, rng)
    selected = noise(unit, rng) < special.ndtri(SELECTION[private["s"]])
    hits = noise(unit, rng) < special.ndtri(ACCURACY)
    figures = [
        proportion(hits, unit).estimate().named("utility.accuracy"),
        *compare_decisions(selected == hits, selected, "01", 1, {"s": ("ab", private["s"])}, unit, 10, print),
    ]
    for attribute, secret in private.items():
        auc = auc_of_scores(noise(unit, rng) + 2**0.5 * special.ndtri(leakage) * secret, secret == 1)
        figures.append(auc.estimate(secret, unit, [1]).named("attribute.auc", attribute=attribute))
    return result_of(figures, list(private))


def policy(leakage: float, share: float, people: People, rng: np.random.Generator) -> Iterator[Trial]:
    rules = {
        "AUC": PolicyRule(measurement="attribute.auc", where={"attribute": "s"}, max=leakage),
        "accuracy": PolicyRule(measurement="utility.accuracy", min=ACCURACY),
        "impact ratio": PolicyRule(measurement="fairness.impact_ratio", min=0.8),
        "two AUCs": PolicyRule(measurement="attribute.auc", max=leakage),
    }
    limits = Policy("", "", None, list(rules.values()))
    while True:
        judged = with_verdict(audited(leakage, share, people, rng), limits).policy.rules
        yield {
            f"A rule on {title}: {verdict}": Alarm(rule.verdict == verdict)
            for title, rule in zip(rules, judged, strict=True)
            for verdict in ("fail", "pass")
        }


def many_groups(groups: int, people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """All groups have one rate. The rules leave out a small group, so the gap is worked out anew."""
    names, shares = list(map(str, range(groups + 1))), (0.99 / groups,) * groups + (0.01,)
    rule = partial(PolicyRule, min_group_size=people.count // 50)
    rules = {
        "the parity gap": rule(measurement="fairness.demographic_parity_difference", max=0),
        "each group's rate": rule(measurement="fairness.selection_rate", min=0.5),
    }
    limits = Policy("", "", None, list(rules.values()))
    while True:
        unit = people.draw(rng)
        truth, selected = noise(unit, rng, 2).T > 0
        private = {"s": (names, trait(unit, shares, rng))}
        result = result_of(compare_decisions(truth, selected, "01", 1, private, unit, 10, print), ["s"])
        judged = zip(rules, with_verdict(result, limits).policy.rules, strict=True)
        yield {f"A rule on {title}: fail": Alarm(rule.verdict == "fail") for title, rule in judged}


def baseline(
    leakage: float, worsening: float, share: float, people: People, rng: np.random.Generator
) -> Iterator[Trial]:
    """The two audits have different rows."""
    while True:
        before, after = (audited(auc, share, people, rng) for auc in (leakage, leakage + worsening))
        yield {"A baseline fails": Alarm(with_verdict(after, None, before).verdict == "fail")}


CASES = [
    Case("On the limit, 5,000 rows", partial(policy, 0.65, 0.5, People(5000))),
    Case(f"On the limit, {UNEVEN}", partial(policy, 0.65, 0.3, UNEVEN)),
    Case("10 groups on the limit, 3,000 rows", partial(many_groups, 10, People(3000))),
    Case("No change, AUC 0.97, a 10% value, 200 rows", partial(baseline, 0.97, 0, 0.1, People(200))),
    Case(f"No change, {UNEVEN}", partial(baseline, 0.7, 0, 0.5, UNEVEN)),
    Case("AUCs worse by the tolerance, 5,000 rows", partial(baseline, 0.7, TOLERANCE, 0.5, People(5000))),
]
