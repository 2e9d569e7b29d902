"""The verdict with its scope, and why it is not a pass."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from audit.core.result import Result
from audit.core.verdicts import Comparison, JudgedPolicy, Verdict
from audit.reports import scope
from audit.reports.characters import one_line
from audit.reports.checks import unsettled
from audit.reports.judgements import WORDS, counted, sensitivity
from audit.reports.wording import joined, sentence

NO_LIMITS = "No limits were set, so nothing passes or fails"
OF_RULES: dict[Verdict, str] = {
    "fail": "failed",
    "inconclusive": "inconclusive",
    "not_tested": "not tested",
    "pass": "passed",
}
OF_SWEEP = {
    "confirmed": "the best setting was confirmed",
    "unconfirmed": "the best setting was not confirmed",
    "contradicted": "the best setting was contradicted",
    "none qualifies": "no setting was shown to meet the limits",
}


@dataclass(frozen=True)
class Heading:
    """`kind` is a verdict, `broken` or `none`. `caveats` keep the verdict from covering more than it does."""

    kind: str
    word: str
    scope: str
    caveats: list[str]

    @property
    def line(self) -> str:
        return f"{self.word}: {self.scope}"

    @property
    def sentence(self) -> str:
        return self.scope[:1].upper() + self.scope[1:]


def heading(result: Result) -> Heading:
    parts = ["some figures are missing or invalid"] * result.broke
    if result.sweep and result.sweep.outcome:
        parts.append(OF_SWEEP[result.sweep.outcome])
    parts += [_of_policy(result.policy)] if result.policy else []
    parts += [_of_baseline(result.baseline)] if result.baseline else []
    parts += [NO_LIMITS] * (result.verdict is None)
    if missing := scope.untested(result):
        parts.append(f"{joined(missing)} not tested")

    caveats = [scope.deployment(result)]
    if result.verdict and (free := scope.unlimited(result)):
        caveats.append(f"Measured, but with no limit: {'; '.join(free)}.")
    if result.verdict == "inconclusive" and not result.blocks:
        caveats.append("The inconclusive rules only warn, so they do not block.")
    if result.verdict and result.warnings:
        caveats.append(f"The audit gave {counted(len(result.warnings), 'warning')} about what it could test.")
    word = WORDS[result.verdict] if result.verdict else "No verdict"
    if result.broke:
        word = "Fail, and the audit broke" if result.verdict == "fail" else "The audit broke"
    said = sentence("; ".join(parts).replace("; No limits", ". No limits"))
    kind = "broken" if result.broke else result.verdict or "none"
    return Heading(kind, word, said, list(filter(None, caveats)))


def _of_policy(policy: JudgedPolicy) -> str:
    counts = Counter(rule.verdict for rule in policy.rules)
    found = [(counts[verdict], words) for verdict, words in OF_RULES.items() if counts[verdict]]
    said = [
        f"{count if place else counted(count, 'rule')} {words}" for place, (count, words) in enumerate(found)
    ]
    return ", ".join(said) or "the policy has no rules"


def _of_baseline(baseline: Comparison) -> str:
    counts = Counter(change.verdict for change in baseline.changes)
    lost = f"{counted(counts['inconclusive'], 'figure')} could not be compared"
    if counts["fail"]:
        worse = f"{counted(counts['fail'], 'figure')} worse than the baseline"
        return f"{worse}, and {lost}" if counts["inconclusive"] else worse
    if counts["inconclusive"]:
        return f"{lost} with the baseline"
    if counts["pass"]:
        return f"no worsening shown in {counted(counts['pass'], 'figure')} since the baseline"
    return "nothing could be compared with the baseline"


def baseline_notes(result: Result) -> list[str]:
    return [*sensitivity(result), *result.baseline.notes] if result.baseline else []


def reasons(result: Result) -> Iterator[str]:
    """The lines under the verdict."""
    for check in unsettled(result):
        yield f"  {check.word.upper()}  {check.name}"
        yield from (f"    {line}" for line in check.lines)
    if notes := baseline_notes(result):
        yield "  Against the baseline:"
        yield from (f"    {note}" for note in notes)


def explained(result: Result) -> str:
    """Plain text: the verdict with its scope, then each rule or change that did not pass."""
    head = heading(result)
    warnings = [f"  Warning: {warning}" for warning in result.warnings]
    lines = [head.line, *head.caveats, *reasons(result), *warnings]
    return "\n".join(map(one_line, lines))
