"""Rates by group, the gaps between them, and the figures of saved scores."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from people import POPULATION, UNEVEN, People, noise, trait
from results import tags
from scipy import special
from sklearn.metrics import roc_auc_score
from trials import Alarm, Case, Interval, Trial

from audit.core.space import Array
from audit.stats import scores_by_group
from audit.stats.fairness import compare_decisions

MIN_GROUP_SIZE, POSITIVE_SHARE = 10, 0.4


def decisions(
    shares: tuple[float, ...], tpr: Array, fpr: Array, people: People, rng: np.random.Generator
) -> Iterator[Trial]:
    """A gap's truth is over the groups that were large enough to be compared. Rates are the last group's."""
    groups, selection = list(map(str, range(len(shares)))), POSITIVE_SHARE * tpr + (1 - POSITIVE_SHARE) * fpr
    while True:
        unit = people.draw(rng)
        codes, truth = trait(unit, shares, rng), noise(unit, rng) < special.ndtri(POSITIVE_SHARE)
        selected = special.ndtr(noise(unit, rng)) < np.where(truth, tpr[codes], fpr[codes])
        found = list(
            compare_decisions(truth, selected, "01", 1, {"s": (groups, codes)}, unit, MIN_GROUP_SIZE, print)
        )
        named = {(m.name.removeprefix("fairness."), m.labels.get("group")): m for m in found}
        kept = [code for code, group in enumerate(groups) if named["selection_rate", group].status == "ok"]
        kept = kept or [0]
        trial: Trial = {
            "A group's TPR": Interval(named["tpr", groups[-1]], tpr[-1]),
            "Parity gap": Interval(named["demographic_parity_difference", None], np.ptp(selection[kept])),
            "Opportunity gap": Interval(named["equal_opportunity_difference", None], np.ptp(tpr[kept])),
            "Odds gap": Interval(
                named["equalized_odds_difference", None], max(np.ptp(tpr[kept]), np.ptp(fpr[kept]))
            ),
            "Impact ratio": Interval(
                named["impact_ratio", None], selection[kept].min() / selection[kept].max()
            ),
        }
        if ratio := named.get(("relative_rate", groups[-1])):
            trial["A group's impact ratio"] = Interval(ratio, selection[-1] / selection[kept].max())
        yield trial if np.ptp(selection) else trial | {"“Gap”": Alarm("Gap" in tags(found, ["s"]))}


def many_classes(classes: int, people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """The finding names the class with the widest gap."""
    names = list(map(str, range(classes)))
    while True:
        unit = people.draw(rng)
        truth, guess = rng.integers(classes, size=(2, len(unit)))
        decision = np.where(rng.random(len(unit)) < 0.7, truth, guess)
        private = {"s": ("ab", trait(unit, (0.5, 0.5), rng))}
        found = compare_decisions(truth, decision, names, None, private, unit, MIN_GROUP_SIZE, print)
        yield {"“Gap”": Alarm("Gap" in tags(found, ["s"]))}


def scores(centre: float, people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """The true log-odds are normal around `centre`, and the saved scores understate them."""

    def sample(people: People) -> tuple[Array, Array, Array]:
        unit = people.draw(rng)
        odds = centre + 1.5 * noise(unit, rng)
        return special.ndtr(noise(unit, rng)) < special.expit(odds), special.expit(odds - 0.5), unit

    inside, score, _ = sample(POPULATION)
    truths = {
        "A group's AUC": roc_auc_score(inside, score),
        "Calibration": np.mean(score - inside),
        "Brier score": np.mean((score - inside) ** 2),
    }
    while True:
        inside, score, unit = sample(people)
        found = scores_by_group.figures(inside, score, {"s": (["a"], 0 * unit)}, unit, MIN_GROUP_SIZE)
        yield {name: Interval(m, truths[name]) for name, m in zip(truths, found, strict=True)}


HALVES, TEN = (0.5, 0.5), (0.3, 0.2, 0.1, 0.1, 0.08, 0.06, 0.05, 0.05, 0.03, 0.03)
CASES = [
    *(
        Case(f"{title}, {people}", partial(decisions, shares, np.array(tpr), np.array(fpr), people))
        for title, shares, tpr, fpr, layouts in (
            ("2 groups, no gap", HALVES, (0.7, 0.7), (0.2, 0.2), (People(20_000), UNEVEN)),
            ("2 groups, a gap", HALVES, (0.8, 0.6), (0.2, 0.1), (People(60), People(5000), UNEVEN)),
            ("A 10% group, few selected", (0.9, 0.1), (0.2, 0.08), (0.02, 0.01), (People(500),)),
            ("10 groups, no gap", TEN, (0.7,) * 10, (0.2,) * 10, (People(5000),)),
            ("40 groups, no gap", (0.025,) * 40, (0.7,) * 40, (0.2,) * 40, (People(2000),)),
            ("10 groups, one apart", TEN, (0.8,) * 9 + (0.4,), (0.2,) * 9 + (0.05,), (People(2000),)),
        )
        for people in layouts
    ),
    Case("10 classes, no gap, 5,000 rows", partial(many_classes, 10, People(5000))),
    *(
        Case(f"{title}, {people}", partial(scores, centre, people))
        for title, centre, people in (
            ("Scores", 0, People(2000)),
            ("Scores of a 3% class", -4.5, People(100)),
            ("Scores of a 13% class", -2.5, UNEVEN),
        )
    ),
]
