"""What the measurements say, in plain sentences.

A sentence claims a leak, a gap or a difference only where the intervals show one, and never turns a
failed attack into a claim of safety.
"""

from itertools import combinations

from audit.core.result import AuditedAttack, Result
from audit.reports.findings.attribute import attribute_finding
from audit.reports.findings.fairness import gap_finding
from audit.reports.findings.finding import Finding
from audit.reports.findings.information import columns_finding, reconstruction_finding
from audit.reports.findings.membership import membership_finding, query_finding
from audit.reports.findings.privacy import privacy_findings
from audit.reports.findings.utility import cost_finding
from audit.reports.systems import System, Systems
from audit.reports.wording import figure

WITH_OWN_FINDINGS = ("attribute", "attribute-query", "canary", "membership", "reconstruction")


def findings(subject: System, systems: Systems, result: Result) -> list[Finding]:
    private = result.data.private
    leaks = [
        *(attribute_finding(subject, systems, attribute, result) for attribute in private),
        reconstruction_finding(subject, systems, result),
        columns_finding(subject, result),
        membership_finding(subject, result),
        *(query_finding(subject, attribute, result) for attribute in private),
        *(_other_attack(subject, a, result) for a in result.attacks if a.name not in WITH_OWN_FINDINGS),
    ]
    if not result.attacks and result.model:
        leaks = [Finding("Not tested", "open", "No attack was run, so leakage is unknown.", "")]
    gaps = [gap_finding(subject, systems, attribute, result) for attribute in private]
    alerts = {attribute for attribute, gap in zip(private, gaps, strict=True) if gap and gap.tone == "alert"}
    for pair in (pair for pair in combinations(private, 2) if not alerts.intersection(pair)):
        together = gap_finding(subject, systems, "+".join(pair), result)  # a gap that neither shows alone
        gaps += [together] if together and together.tag == "Gap" else []
    found = (*privacy_findings(subject, result), *leaks, cost_finding(subject, systems), *gaps)
    return [finding for finding in found if finding]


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
