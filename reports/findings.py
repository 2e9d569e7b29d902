"""What the measurements say, in plain sentences.

A sentence claims a leak, a gap or a difference only where the intervals show one, and never turns a
failed attack into a claim of safety.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from audit.core.measurement import Estimate
from audit.core.result import AuditedAttack, Result
from audit.reports.systems import FROZEN, RETRAINED, System, Systems
from audit.reports.wording import FOUR_FIFTHS, figure, number

CHANCE = 0.5
WIDEST_TELLING_AUC = 0.6  # an interval that reaches from chance to past this settles nothing
LOSS_TOLERANCE = 0.005


@dataclass(frozen=True)
class Finding:
    """`tone` is `alert` for a shown problem, `open` for an unanswered question, and `plain` otherwise."""

    tag: str
    tone: Literal["alert", "open", "plain"]
    headline: str
    detail: str


def findings(subject: System, systems: Systems, result: Result) -> list[Finding]:
    leaks = [_leak(subject, systems, attribute, result) for attribute in result.data.private]
    gaps = [_gap(subject, systems, attribute, result) for attribute in result.data.private]
    leaks += [
        _other_attack(subject, attack, result) for attack in result.attacks if attack.name != "attribute"
    ]
    if not result.attacks:
        leaks = [Finding("Not tested", "open", "No attack was run, so leakage is unknown.", "")]
    return [finding for finding in (*leaks, _cost(subject, systems), *gaps) if finding]


def _above(estimate: Estimate | None, other: Estimate | float | None) -> bool:
    """Whether the whole of one interval lies above the other."""
    bar = other.high if isinstance(other, Estimate) else other
    return estimate is not None and estimate.low is not None and bar is not None and estimate.low > bar


def _far_from_chance(auc: Estimate) -> bool:
    """On either side, since a reversed ranking leaks too. The margin allows for looking at several."""
    if auc.value is None or auc.low is None or auc.high is None:
        return False
    return abs(auc.value - CHANCE) > 1.3 * (auc.high - auc.low) / 2


def _leak(subject: System, systems: Systems, attribute: str, result: Result) -> Finding | None:
    auc = subject.get("attribute.auc", attribute=attribute, **RETRAINED)
    if auc is None:
        return None
    if auc.high is None:
        tag = "Invalid" if auc.status == "invalid" else "Not tested"
        return Finding(tag, "open", f"Whether {attribute} leaks is unknown.", auc.reason or "")
    score = f"AUC {figure(auc, 'auc')}, where 0.5 is guessing and 1 is certainty"
    if not _above(auc, CHANCE):
        # The attacker was chosen on other rows, so another one can show on these what it missed.
        names = ("attribute.auc", "attribute.exposed_auc")
        tried = [m for name in names for m in subject.all(name, attribute=attribute)]
        if signs := [m for m in tried if m.labels["role"] == "subject" and _far_from_chance(m)]:
            detail = (
                f"The attacker chosen beforehand reached {score}. But the leakage table has an AUC of "
                f"{figure(signs[0], 'auc')}, which chance does not explain."
            )
            return Finding("Inconclusive", "open", f"There is a sign that {attribute} leaks.", detail)
        caveat = f"The strongest attacker reached {score}. A stronger one, or more releases, may do better."
        if auc.high > WIDEST_TELLING_AUC:
            return Finding("Inconclusive", "open", f"Too few rows to tell whether {attribute} leaks.", caveat)
        headline = f"No attack tried read {attribute} better than chance"
        if result.warnings:  # each tells of something that the attacker did not get to see
            return Finding(
                "Inconclusive", "open", f"{headline}, but the warnings limit what was tested.", caveat
            )
        return Finding("None found", "plain", f"{headline}.", caveat)
    if subject.defense.name == "none":
        headline = f"The input reveals {attribute}"
    else:
        headline = f"{subject.title} does not hide {attribute}"
    return Finding(
        "Leaks",
        "alert",
        f"{headline}: an attacker reads it with AUC {figure(auc, 'auc')}.",
        " ".join(_leak_in_context(subject, systems, attribute, auc)),
    )


def _leak_in_context(subject: System, systems: Systems, attribute: str, auc: Estimate) -> Iterator[str]:
    def of(system: System | None, name: str = "attribute.auc", **labels: str) -> Estimate | None:
        found = system and system.get(name, attribute=attribute, **labels)
        return found if found and found.value is not None else None

    yield "An AUC of 0.5 is guessing and 1 is certainty."
    accuracy, majority = (
        of(subject, "attribute.accuracy", **RETRAINED),
        of(subject, "attribute.majority_rate"),
    )
    balanced = of(subject, "attribute.balanced_accuracy", **RETRAINED)
    if accuracy and majority and _above(accuracy, majority):
        yield (
            f"The attacker is right for {number(accuracy.value, 'fraction')} of rows; always guessing the "
            f"commonest value gets {number(majority.value, 'fraction')}."
        )
    elif balanced:  # where one value dominates, plain accuracy would make the leak look like nothing
        share = number(balanced.value, "fraction")
        yield f"With every value counted equally, the attacker is right {share} of the time."
    if before := of(systems.undefended(subject), **RETRAINED):
        yield f"With no defense the AUC is {number(before.value, 'auc')}."
    if (gaussian := systems.matched(subject)) and (noise := of(gaussian, **RETRAINED)):
        yield _against_noise(subject, auc, gaussian, noise)
    if label := of(subject, observes="label"):
        remark = "" if _above(auc, label) else ", and the release was not shown to add to that"
        yield f"The task's true label alone gives {number(label.value, 'auc')}{remark}."
    frozen = of(subject, "attribute.accuracy", **FROZEN)
    if frozen and frozen.value is not None and _above(accuracy, frozen.value + 0.1):
        yield (
            f"An attacker who does not adapt to the defense is right for only "
            f"{number(frozen.value, 'fraction')}, and would have missed much of this."
        )
    for exposed in subject.all("attribute.exposed_auc", attribute=attribute):
        yield f"The most exposed value is “{exposed.labels['group']}”: AUC {figure(exposed, 'auc')}."


def _against_noise(subject: System, auc: Estimate, gaussian: System, noise: Estimate) -> str:
    """The two are ranked only where their measured losses really are alike."""
    own, its = (system.get("utility.accuracy_loss") for system in (subject, gaussian))
    value = number(noise.value, "auc")
    if not own or not its or own.value is None or its.value is None:
        return f"Gaussian noise gives {value}."
    if abs(own.value - its.value) > max(LOSS_TOLERANCE, own.value / 10):
        return f"Gaussian noise gives {value}, but at another accuracy loss ({number(its.value, 'points')})."
    rank = (
        "leaks more" if _above(noise, auc) else "leaks less" if _above(auc, noise) else "leaks about as much"
    )
    return f"Gaussian noise at a similar accuracy loss {rank} ({value})."


def _other_attack(subject: System, attack: AuditedAttack, result: Result) -> Finding:
    """A plugin's attack, of which only the definitions are known: its first figure, unjudged."""
    figures = [
        m for (name, _), found in subject.measurements.items() if name in attack.measures for m in found
    ]
    if not figures:
        return Finding("Not tested", "open", f"The attack {attack.name} measured nothing.", "")
    first, meaning = figures[0], result.definitions[figures[0].name]
    headline = f"The attack {attack.name} reports: {meaning.title}, {figure(first, meaning.unit)}."
    return Finding("Review", "open", headline, "All its figures are under “Other measurements”.")


def _cost(subject: System, systems: Systems) -> Finding | None:
    accuracy, loss = subject.get("utility.accuracy"), subject.get("utility.accuracy_loss")
    auc, auc_loss = subject.get("utility.auc"), subject.get("utility.auc_loss")
    majority = subject.get("utility.majority_rate")
    if not (accuracy and loss and auc and auc_loss and majority):
        return None
    detail = [f"Always giving the commonest class would get {number(majority.value, 'fraction')}."]
    alert = False
    if subject.defense.name == "none":
        headline = f"The model's accuracy is {figure(accuracy, 'fraction')}."
        detail.append(f"Its AUC is {figure(auc, 'auc')}.")
    else:
        headline = f"{subject.title} costs {figure(loss, 'points')} of accuracy."
        if loss.value is None:
            headline = f"What {subject.title} costs in accuracy is unknown."
        detail.insert(0, f"The defended model is right for {number(accuracy.value, 'fraction')} of rows.")
    if subject.defense.name != "none" and auc.value is not None and auc_loss.value is not None:
        before = auc.value + auc_loss.value
        detail.append(f"The task's AUC goes from {number(before, 'auc')} to {number(auc.value, 'auc')}.")
        if _above(auc_loss, max(before - CHANCE, 0) / 4):
            alert = True
            detail.append("That is a large part of the model's skill, which accuracy alone can hide.")
    for option, measured, unit in (("accuracy_loss", loss, "points"), ("auc_loss", auc_loss, "auc")):
        target = subject.defense.options.get(option)
        if isinstance(target, float) and _above(measured, target + LOSS_TOLERANCE):
            alert = True
            detail.append(f"The loss is more than the {number(target, unit)} asked for.")
    if not _above(accuracy, majority.value):
        alert = True
        detail.append("The model was not shown to be more accurate than that constant answer.")
    if noise := systems.matched(subject):
        detail += [f"The Gaussian reference costs {figure(m, 'points')}." for m in noise.all(loss.name)]
    return Finding("Accuracy", "alert" if alert else "plain", headline, " ".join(detail))


def _gap(subject: System, systems: Systems, attribute: str, result: Result) -> Finding | None:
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
    rates = [m for m in subject.all("fairness.selection_rate", **labels) if m.labels["group"] != "unknown"]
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
        then = f", against {figure(before, unit)} with no defense" if before else ""
        return figure(now, unit) + then

    ratio = subject.get("fairness.impact_ratio", **labels)
    detail.append(f"The impact ratio is {compared('fairness.impact_ratio', 'ratio')}.")
    if ratio and ratio.high is not None and ratio.high < FOUR_FIFTHS:
        detail.append("That is under the four-fifths screen.")
    missed = compared("fairness.equal_opportunity_difference", "points")
    detail.append(f"Among rows that truly have that outcome, the gap is {missed}.")
    if small := len(rates) - len(known):
        detail.append(f"{small} of the {len(rates)} groups were too small to be compared.")
    size, text = compared(gap.name, "points"), " ".join(detail)
    if _above(gap, 0.0):
        return Finding("Gap", "alert", f"Decisions differ by {attribute}, by {size}.", text)
    if _above(subject.get("fairness.equalized_odds_difference", **labels), 0.0):
        return Finding(
            "Gap", "alert", f"Error rates differ by {attribute}; selection rates, by {size}.", text
        )
    return Finding(
        "Inconclusive", "open", f"A gap by {attribute} was neither shown nor ruled out: {size}.", text
    )
