"""How decisions differ between groups."""

from audit.core.result import Result
from audit.core.rows import UNKNOWN_GROUP
from audit.reports.findings.finding import Finding, above, baseline
from audit.reports.systems import System, Systems
from audit.reports.wording import FOUR_FIFTHS, figure, number


def gap_finding(subject: System, systems: Systems, attribute: str, result: Result) -> Finding | None:
    gaps = subject.all("fairness.demographic_parity_difference", attribute=attribute)
    if not gaps:
        return None
    gap = max(gaps, key=lambda m: (m.low or 0, m.value or 0))
    if gap.value is None:
        return Finding(
            "Not tested", "open", f"Decisions could not be compared by {attribute}.", gap.reason or ""
        )
    labels = {key: gap.labels[key] for key in ("attribute", "class") if key in gap.labels}
    outcome = f"{result.data.target} “{labels.get('class', result.data.positive)}”"
    rates = [
        m for m in subject.all("fairness.selection_rate", **labels) if m.labels["group"] != UNKNOWN_GROUP
    ]
    known = sorted((m for m in rates if m.value is not None), key=lambda m: m.value or 0)
    if not known[-1].value:
        headline = f"The model never predicts {outcome} in the groups of {attribute} that were compared."
        return Finding(
            "Nobody selected", "alert", headline, "A gap of zero says nothing about fairness here."
        )
    high, low = (
        f"{number(m.value, 'fraction')} of the group “{m.labels['group']}”" for m in (known[-1], known[0])
    )
    detail = [f"The model predicts {outcome} for {high} and {low}."]
    if len(gaps) > 1:
        detail.append(f"This is the widest gap among {len(gaps)} classes.")

    def compared(name: str, unit: str) -> str:
        now, undefended = subject.get(name, **labels), systems.undefended(subject)
        if now is None or now.value is None:
            return "undefined"
        before = undefended and undefended.get(name, **labels)
        then = f", against {figure(before, unit)} {baseline(subject)}" if before else ""
        return figure(now, unit) + then

    ratio = subject.get("fairness.impact_ratio", **labels)
    detail.append(f"The impact ratio is {compared('fairness.impact_ratio', 'ratio')}.")
    if ratio and ratio.high is not None and ratio.high < FOUR_FIFTHS:
        detail.append("That is under the four-fifths screen.")
    elif ratio and ratio.value is not None and ratio.value < FOUR_FIFTHS:
        detail.append("That is under the four-fifths screen, though its interval reaches it.")
    missed = compared("fairness.equal_opportunity_difference", "points")
    detail.append(f"Among rows that truly have that outcome, the gap is {missed}.")
    if small := len(rates) - len(known):
        detail.append(f"Too small to be compared: {small} of the {len(rates)} groups.")
    size, text = compared(gap.name, "points"), " ".join(detail)
    if above(gap, 0.0):
        return Finding("Gap", "alert", f"Decisions differ by {attribute}, by {size}.", text)
    if above(subject.get("fairness.equalized_odds_difference", **labels), 0.0):
        return Finding(
            "Gap", "alert", f"Error rates differ by {attribute}; selection rates, by {size}.", text
        )
    return Finding(
        "Inconclusive", "open", f"A gap by {attribute} was neither shown nor ruled out: {size}.", text
    )
