"""What a report can contribute to each clause of a law or framework. It never says that one is met."""

from dataclasses import dataclass

from audit.core.result import Result
from audit.core.rows import UNKNOWN_GROUP
from audit.reports import scope
from audit.reports.judgements import counted
from audit.reports.systems import in_detail
from audit.reports.wording import joined

MOST_NAMED = 6
# By the first part of a measurement's name: what the attack is called, and its section.
ATTACKS = {
    "attribute": ("attribute inference", "leakage"),
    "attribute_query": ("model inversion by queries", "query"),
    "membership": ("membership inference", "membership"),
    "reconstruction": ("reconstruction of inputs", "reconstruction"),
}


@dataclass(frozen=True)
class Evidence:
    """`holds` is empty where the report has nothing to offer. `sections` are those that show it."""

    holds: str
    lacks: str
    sections: tuple[str, ...] = ()


@dataclass(frozen=True)
class Clause:
    source: str
    place: str
    asks: str
    evidence: Evidence


def clauses(result: Result) -> list[Clause]:
    attacks, groups, act = _attacks(result), _groups(result), "EU AI Act, for high-risk systems"
    named = "Tests against attribute and membership inference, exfiltration, regurgitation, model inversion"
    return [
        Clause(
            "EDPB Opinion 28/2024",
            "Paragraph 55",
            f"{named} and reconstruction",
            Evidence(
                attacks.holds,
                f"Not tested: {joined([*_untried(result), 'exfiltration', 'regurgitation'])}.",
                attacks.sections,
            ),
        ),
        Clause("GDPR", "Art. 25", "Data protection by design", _defenses(result)),
        Clause("GDPR", "Art. 32(1)(d)", "Regular tests of how well the measures work", _repeats(result)),
        Clause(
            "GDPR",
            "Art. 35(7)(c), (d)",
            "The risks and the measures, in an impact assessment",
            _risks(result),
        ),
        Clause(act, "Art. 9(8)", "Tests against thresholds that were set beforehand", _limits(result)),
        Clause(act, "Art. 10(2)(f), (g)", "Examination for bias, and measures against it", groups),
        Clause(act, "Art. 15(5)", "Resilience to attacks on confidentiality", attacks),
        Clause(
            act,
            "Annex IV 2(g)",
            "Test reports that are dated and signed",
            Evidence(
                f"This report, dated {result.created[:10]}.", "It is unsigned as written.", ("signature",)
            ),
        ),
        Clause("NIST AI RMF", "MEASURE 2.10", "Privacy risk, examined and documented", _privacy(result)),
        Clause("NIST AI RMF", "MEASURE 2.11", "Fairness and bias, evaluated and documented", groups),
        Clause(
            "NYC Local Law 144",
            "6 RCNY 5-301",
            "Impact ratios by sex, race and their intersections, with the number of people unknown",
            _ratios(result),
        ),
    ]


def _untried(result: Result) -> list[str]:
    found = scope.measured(result)
    return [title for topic, (title, _) in ATTACKS.items() if topic not in found]


def _attacks(result: Result) -> Evidence:
    found = scope.measured(result)
    tried = [attack for topic, attack in ATTACKS.items() if topic in found]
    if not tried:
        return Evidence("", "No such attack gave a figure.")
    titles, sections = zip(*tried, strict=True)
    return Evidence(
        f"Results of {joined(titles)}.", "They speak only of the attacks that were run.", sections
    )


def _privacy(result: Result) -> Evidence:
    attacks = _attacks(result)
    proofs = result.select("epsilon.proven", role="subject", accountant="tightest")
    if all(proof.value is None for proof in proofs) or result.not_for_release:
        return attacks
    if not result.model:
        return Evidence("The epsilon of the given settings.", "No training was checked.", ("privacy",))
    return Evidence(f"A proven epsilon. {attacks.holds}", attacks.lacks, ("privacy", *attacks.sections))


def _defenses(result: Result) -> Evidence:
    titles = [s.title for s in in_detail(result).subjects if s.defense.name != "none" and s.measurements]
    if not titles and not result.sweep:
        return Evidence("", "No defense was measured.")
    return Evidence(
        f"Measurements of {joined(titles, MOST_NAMED) or 'each setting in the sweep'}.",
        "Organisational measures are not covered.",
        ("overview", "sweep"),
    )


def _repeats(result: Result) -> Evidence:
    if not scope.measured(result).keys() & ATTACKS.keys():
        return Evidence("", "No measure was put to an attack.")
    if result.baseline is None:
        return Evidence("One dated test.", "No earlier audit was compared with it.", ("provenance",))
    holds = f"This test, compared with that of {result.baseline.created[:10]}."
    return Evidence(holds, "Two tests do not show a schedule.", ("baseline",))


def _risks(result: Result) -> Evidence:
    if not scope.measured(result).keys() & {*ATTACKS, "fairness"}:
        return Evidence("", "No risk to people was measured.")
    lacks = "How much harm they would do to people is for the assessment to judge."
    return Evidence("The findings, as measured risks.", lacks, ("findings",))


def _limits(result: Result) -> Evidence:
    if result.policy is None:
        return Evidence("", "No policy was applied.")
    holds = f"A policy of {counted(len(result.policy.rules), 'rule')}, with its hash and each verdict."
    return Evidence(holds, "Only the policy's own history can show that it came first.", ("policy",))


def _compared(result: Result) -> list[str]:
    ratios = result.select("fairness.impact_ratio", role="subject")
    return list(dict.fromkeys(m.labels["attribute"] for m in ratios if m.value is not None))


def _groups(result: Result) -> Evidence:
    if not (compared := _compared(result)):
        return Evidence("", "No groups were compared.")
    holds = f"Decisions and errors by {joined(compared, MOST_NAMED)}."
    return Evidence(holds, "The causes of a gap, and measures against it, are not covered.", ("fairness",))


def _ratios(result: Result) -> Evidence:
    if not (compared := _compared(result)):
        return Evidence("", "No impact ratio was computed.")
    rates = result.select("fairness.selection_rate", role="subject", group=UNKNOWN_GROUP)
    unknown = {m.labels["attribute"]: m.n for m in rates}
    counts = [f"{unknown.get(name, 0):,} for {name}" for name in result.data.private if name in compared]
    holds = f"Each group's selection rate and impact ratio, by {joined(compared, MOST_NAMED)}."
    holds += f" Rows of unknown group: {joined(counts, MOST_NAMED)}." * bool(counts)
    lacks = "No intersection was compared. " * all(name in result.data.private for name in compared)
    return Evidence(
        holds,
        f"{lacks}The rule names its own categories.",
        ("fairness",),
    )
