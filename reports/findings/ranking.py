"""The few findings that matter most."""

from dataclasses import replace

from audit.core.result import Result
from audit.core.verdicts import WORST_FIRST
from audit.reports.findings import findings
from audit.reports.findings.finding import Finding
from audit.reports.findings.sweep import sweep_findings
from audit.reports.systems import System, in_detail
from audit.reports.wording import is_experiment

FOREMOST = 3
VOIDS_A_CLAIM = ("Claim refuted", "In doubt", "Claim unproven", "No guarantee")
TONES = ("alert", "open", "plain")


def foremost(result: Result) -> list[Finding]:
    """A void guarantee, then what a rule did not pass, then shown problems, then open questions.

    Among equals the deployed defense comes first, and topics take turns, so that three leaks do not hide
    a gap. What broke is told beside the verdict, and a fixed seed in a banner.
    """
    systems = in_detail(result)
    swept = list(sweep_findings(result)) if result.sweep else []
    chosen = swept[:1] if result.sweep and result.sweep.outcome else []
    ranked, seen, headlines = [], [], set()
    for subject in systems.subjects:
        is_trial = is_experiment(subject.defense, result)
        for finding in findings(subject, systems, result):
            if finding.tag in ("Broke", "Not for release") or finding.headline in headlines:
                continue
            headlines.add(finding.headline)
            grade = (
                finding.tag not in VOIDS_A_CLAIM,
                _ruled(finding, subject, result),
                TONES.index(finding.tone),
            )
            seen.append((*grade, is_trial, finding.topic))
            if len(systems.subjects) > 1 or is_trial:
                whose = subject.title + " (experiment)" * is_trial
                is_named = subject.title in finding.headline and not is_trial
                finding = finding if is_named else replace(finding, headline=f"{whose}: {finding.headline}")
            ranked.append(((*grade, is_trial, seen.count(seen[-1])), finding))
    ranked.sort(key=lambda pair: pair[0])
    return [*chosen, *(finding for _, finding in ranked), *swept[len(chosen) :]][:FOREMOST]


def _ruled(finding: Finding, subject: System, result: Result) -> int:
    """The place of the worst verdict that a rule or the baseline gave on its figures."""
    verdicts = [
        (f.figure, f.verdict) for r in (result.policy.rules if result.policy else ()) for f in r.figures
    ]
    verdicts += [
        (c.after, c.verdict) for c in (result.baseline.changes if result.baseline else ()) if c.after
    ]
    own = {"defense": subject.defense.name, "setting": subject.defense.setting}.items()
    places = (
        WORST_FIRST.index(verdict)
        for m, verdict in verdicts
        if verdict in ("fail", "inconclusive")
        and m.name.startswith(f"{finding.topic}.")
        and own <= m.labels.items()
        and finding.attribute in (None, m.labels.get("attribute"))
    )
    return min(places, default=len(WORST_FIRST))
