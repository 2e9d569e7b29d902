"""Who gets the positive decision, and who gets it when they should."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from audit.core.errors import listed
from audit.core.measurement import Definition, Estimate, Measurement
from audit.core.plugins import Context, DefendedSystem, Metric
from audit.core.rows import MOST_INTERSECTIONS, UNKNOWN, UNKNOWN_GROUP, Dataset, intersect
from audit.core.space import Array
from audit.stats.gaps import smallest_ratio, widest_gap
from audit.stats.intervals import Rate, count_people, proportion


class Fairness(Metric):
    """Selection and error rates by private group, and the gaps between groups."""

    name = "fairness"
    definitions = {
        "fairness.selection_rate": Definition(title="Selection rate", unit="fraction", worse="neither"),
        "fairness.tpr": Definition(title="True-positive rate", unit="fraction", worse="lower"),
        "fairness.fpr": Definition(title="False-positive rate", unit="fraction", worse="higher"),
        "fairness.demographic_parity_difference": Definition(
            title="Demographic parity difference (DemP)", unit="fraction", worse="higher"
        ),
        "fairness.equal_opportunity_difference": Definition(
            title="Equal opportunity difference (EEO)", unit="fraction", worse="higher"
        ),
        "fairness.equalized_odds_difference": Definition(
            title="Equalized odds difference", unit="fraction", worse="higher"
        ),
        "fairness.impact_ratio": Definition(title="Impact ratio", unit="ratio", worse="lower"),
    }

    def measure(self, system: DefendedSystem, context: Context) -> Iterator[Measurement]:
        data, rows = context.data, context.data.evaluation
        decision = system.predict(rows.x, context.rng("fairness")).argmax(axis=1)
        outcomes = range(len(data.classes)) if data.positive is None else [data.positive]
        for attribute, groups, codes in _groupings(data, context):
            for outcome in outcomes:
                labels = {"attribute": attribute}
                if len(data.classes) > 2:
                    labels["class"] = data.classes[outcome]
                truth, selected = rows.y == outcome, decision == outcome
                for figure in compare_groups(
                    truth, selected, groups, codes, rows.unit, context.min_group_size
                ):
                    yield figure.named(figure.name, **labels, **figure.labels)


def _groupings(data: Dataset, context: Context) -> Iterator[tuple[str, Sequence[str], Array]]:
    """Each attribute, then each pair of them."""
    codes = data.evaluation.private
    for attribute, values in data.private.items():
        yield attribute, values, codes[attribute]
    for a, b in combinations(data.private, 2):
        groups, both = intersect(data.private[a], codes[a], data.private[b], codes[b])
        if len(groups) > MOST_INTERSECTIONS:
            context.warn(
                f"{a} and {b} form over {MOST_INTERSECTIONS} intersections, which were not compared."
            )
            continue
        yield f"{a}+{b}", groups, both


def compare_groups(
    truth: Array, selected: Array, groups: Sequence[str], codes: Array, unit: Array, min_group_size: int
) -> Iterator[Measurement]:
    """Each group's rates, then the gaps between the known groups that are large enough.

    `truth` and `selected` are booleans; `codes` index `groups` or are `UNKNOWN`.
    """
    among = {"selection_rate": np.ones_like(truth), "tpr": truth, "fpr": ~truth}
    lacking = {"tpr": "truly positive rows", "fpr": "truly negative rows"}
    compared: dict[str, dict[str, Rate | None]] = {name: {} for name in among}
    unknown = [(UNKNOWN, UNKNOWN_GROUP)] if UNKNOWN in codes else []
    for code, group in [*enumerate(groups), *unknown]:
        members = codes == code
        too_small = count_people(unit[members]) < min_group_size
        for name, eligible in among.items():
            rows = members & eligible
            if too_small:
                reason = f"The group is too small: under {min_group_size} people."
                estimate = Estimate.undefined(reason, n=int(members.sum()))
            else:
                rate = proportion(selected[rows], unit[rows]) if rows.any() else None
                estimate = rate.estimate() if rate else Estimate.undefined(f"No {lacking[name]}.", n=0)
                if code != UNKNOWN:
                    compared[name][group] = rate
            yield estimate.named(f"fairness.{name}", group=group)

    def obstacle(*names: str) -> Estimate | None:
        if len(compared["selection_rate"]) < 2:
            return Estimate.undefined(f"Fewer than two groups have {min_group_size} people.", n=len(codes))
        for name in names:
            if empty := [group for group, rate in compared[name].items() if rate is None]:
                return Estimate.undefined(f"No {lacking[name]} in: {listed(empty)}.", n=len(codes))
        return None

    selection, tpr, fpr = ([rate for rate in rates.values() if rate] for rates in compared.values())
    yield (obstacle() or widest_gap(selection)).named("fairness.demographic_parity_difference")
    yield (obstacle("tpr") or widest_gap(tpr)).named("fairness.equal_opportunity_difference")
    yield (obstacle("tpr", "fpr") or widest_gap(tpr, fpr)).named("fairness.equalized_odds_difference")
    yield (obstacle() or smallest_ratio(selection)).named("fairness.impact_ratio")
