"""Groups, and the gaps between them, in words."""

from collections.abc import Sequence

from audit.core.measurement import Measurement
from audit.core.names import group_name, groups_in, parts_of, reference_in
from audit.core.outcomes import SIDES
from audit.core.result import Result
from audit.core.rows import UNKNOWN_GROUP
from audit.reports.wording import joined, limit, meaning_of, number

TRULY = {"fairness.tpr": "is", "fairness.fpr": "is not"}  # the rows that an error rate is taken over
MEANS = {"fairness.mean_prediction": "mean prediction", "fairness.mean_error": "mean error"}


def _values(result: Result) -> dict[str, Sequence[str]]:
    """Membership is also sliced by the target."""
    return {
        **({result.data.target: result.data.classes} if result.data.target else {}),
        **result.data.private,
    }


def attribute_title(attribute: str, result: Result) -> str:
    """An attribute that only the baseline audited is not among the result's."""
    parts = parts_of(attribute, values := _values(result))
    return " and ".join(parts if parts[0] in values else attribute.split("+"))


def attributes_named(attributes: Sequence[str], result: Result) -> str:
    """Beside other attributes, an intersection stands in brackets."""
    titles = {attribute: attribute_title(attribute, result) for attribute in attributes}
    is_alone = len(titles) == 1
    return joined(
        [title if is_alone or title == own else f"({title})" for own, title in titles.items()], most=3
    )


def group_title(labels: dict[str, str], result: Result) -> str:
    return group_name(labels.get("attribute", "group"), labels["group"], _values(result))


def category_title(labels: dict[str, str], result: Result) -> str:
    """`female`, or for an intersection `female, Asian`."""
    return ", ".join(groups_in(labels["attribute"], labels["group"], _values(result)).values())


def predicted(result: Result) -> str:
    """The target's name or, in an audit that has none, that of the column of predictions."""
    return result.data.target or str(result.options.get("prediction", "the prediction"))


def cuts_a_number(result: Result) -> bool:
    """Whether the outcomes are the two sides of a threshold, and not classes of the target."""
    data = result.data
    return data.threshold is not None and (data.task == "regression" or data.target is None)


def side_of_threshold(result: Result, *, above: bool) -> str:
    """`of 600 or more`, `under 600`, or `above the median (600)`."""
    threshold = result.data.threshold or 0
    if result.data.above_median:
        return f"{'above' if above else 'at or under'} the median ({number(threshold, 'target')})"
    return f"of {limit(threshold, 'target')} or more" if above else f"under {limit(threshold, 'target')}"


def outcome_of(labels: dict[str, str], result: Result) -> str:
    if cuts_a_number(result):
        side = side_of_threshold(result, above=result.data.positive == SIDES[1])
        return f"a {'prediction' if result.data.task == 'regression' else 'score'} {side}"
    return f"{predicted(result)} “{labels.get('class', result.data.positive)}”"


def reference_title(attribute: str, result: Result) -> str:
    """Of the group that the others are compared with. Empty if there is none."""
    group = reference_in(attribute, result.data.reference_groups)
    return "" if group is None else group_title({"attribute": attribute, "group": group}, result)


def disparity(gap: Measurement, result: Result, fewest: int | None = None) -> str:
    """The outcome, the two groups that a gap lies between, and their figures. Empty for any other figure."""
    if gap.value is None or (form := meaning_of(gap.name, result).gap) is None:
        return ""
    sizes = {m.labels["group"]: m.n for m in result.select(form.selection, **gap.labels)}
    ends, reference = {}, reference_in(gap.labels.get("attribute", ""), result.data.reference_groups)
    for rate in form.rates:
        known = {
            own: m
            for m in result.select(rate, **gap.labels)
            if m.value is not None
            and (own := m.labels["group"]) != UNKNOWN_GROUP
            and sizes[own] >= (fewest or 0)
        }
        if len(known) > 1 and reference in (None, *known):
            values = {group: [m.value or 0] for group, m in known.items()}
            ends[rate] = [known[group] for group in form.ends(values, reference)]
    if not ends:
        return ""
    rate = max(ends, key=lambda name: (ends[name][1].value or 0) - (ends[name][0].value or 0))
    low, high = ends[rate]
    lower, higher = (
        group_title(m.labels, result) + " (the reference)" * (m.labels["group"] == reference)
        for m in (low, high)
    )
    if rate in MEANS:
        first, second = (number(m.value, "target") for m in (low, high))
        return f"The {MEANS[rate]} is {first} for {lower}, against {second} for {higher}."
    against = "as does" if low.value == high.value else f"against {number(high.value, 'fraction')} for"
    rest = "and no group less often" if low is high else f"{against} {higher}"
    rows = "weighted rows" if result.data.sample_weight else "rows"
    often = f"in {number(low.value, 'fraction')} of {rows}"
    said = f"group {lower} gets {outcome_of(gap.labels, result)} {often}, {rest}."
    if rate not in TRULY:
        return f"The {said}"
    truth = outcome_of(gap.labels, result)
    if cuts_a_number(result):
        truth = side_of_threshold(result, above=result.data.positive == SIDES[1]).removeprefix("of ")
    return f"Where the truth {TRULY[rate]} {truth}, the {said}"


def unknown_rows(gap: Measurement, result: Result) -> str:
    form = meaning_of(gap.name, result).gap
    for own in result.select(form.selection, **gap.labels, group=UNKNOWN_GROUP) if form else ():
        rows = f"{own.n:,} row{'s' * (own.n != 1)} of unknown group {'is' if own.n == 1 else 'are'} left out"
        if own.value is None:
            return f"{rows}."
        if own.name in MEANS:
            return f"{rows}; their mean prediction is {number(own.value, 'target')}."
        return f"{rows}; {number(own.value, 'fraction')} of them get that outcome."
    return ""


def left_out(result: Result) -> list[str]:
    """The groups that a verdict on fairness does not speak of. Those of single attributes come first."""
    rules = result.policy.rules if result.policy else []
    found = [(own.attribute, own.group, own.rows) for rule in rules for own in rule.left_out]
    if result.baseline:
        found += [
            (m.labels["attribute"], m.labels["group"], m.n)
            for name in ("fairness.selection_rate", "fairness.mean_prediction")
            for m in result.select(name, role="subject")
            if m.status == "undefined" and m.n and m.labels["group"] != UNKNOWN_GROUP
        ]
    return [
        f"{group_title({'attribute': attribute, 'group': group}, result)} ({rows:,} row{'s' * (rows != 1)})"
        for attribute, group, rows in sorted(
            dict.fromkeys(found), key=lambda own: own[0] not in result.data.private
        )
    ]
