"""The few lines that a terminal shows when an audit ends."""

import re
from collections.abc import Iterator

from rich.text import Text

from audit.core.measurement import Measurement
from audit.core.result import Result
from audit.reports.advice import commands
from audit.reports.characters import one_line
from audit.reports.failures import without_stand_ins
from audit.reports.frontier import lines_of
from audit.reports.judgements import rule_title
from audit.reports.systems import Systems, in_detail
from audit.reports.tasks import words_of
from audit.reports.topics import findings, why
from audit.reports.topics.finding import Finding
from audit.reports.topics.fix import by_rule, fix_finding
from audit.reports.topics.sweep import sweep_findings
from audit.reports.verdicts import heading, reasons
from audit.reports.wording import figure, swept_setting, unit_of

STYLES = {"alert": "bold red", "open": "bold yellow", "plain": "bold"}
VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "broken": "bold red", "none": ""}


def printable(text: str, style: str = "") -> Text:
    """Text that a terminal shows as it is: no markup, and no control codes from a user's file."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text), style)


def _line(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def _accountant(proof: Measurement) -> Text:
    value = "infinite" if proof.value is None else f"{proof.value:.6g}"
    return Text(f"    {proof.labels['accountant']:<9} {value}")


def _listed(found: list[Finding]) -> Iterator[Text]:
    width = max((len(finding.tag) for finding in found), default=0)
    for finding in found:
        reason = f" {finding.detail}" if finding.tag in ("Broke", "Invalid", "Not tested") else ""
        tag = (finding.tag.ljust(width), STYLES[finding.tone])
        yield Text.assemble("  ", tag, "  ", _line((finding.headline + reason).strip()))
        for doubt in finding.doubts:
            yield _line(f"  {'':{width}}  In doubt ({doubt.name}).", STYLES["open"])


def _frontiers(result: Result) -> Iterator[Text]:
    assert result.sweep is not None
    meaning, words = result.definitions[result.sweep.leakage], words_of(result)
    sound = without_stand_ins(result).measurements
    for title, members in lines_of(result, Systems(result)):
        yield _line(f"{title}: {words.noun} lost; {meaning.title}", "bold")
        settings = [swept_setting(system.defense, result) for system in members]
        for system, setting in zip(members, settings, strict=True):
            leaks = result.sweep.leaks(sound, system.defense.name, system.defense.setting)
            figures = [figure(m, words.loss_unit) for m in system.all(words.loss)]
            figures += [f"{m.labels.get('attribute', '')} {figure(m, meaning.unit)}".strip() for m in leaks]
            figures += [f"{plugin} failed" for plugin in system.failures]
            yield _line(f"  {setting:<{max(map(len, settings))}}  {'; '.join(figures)}")
    yield Text()


def _fix(result: Result) -> Iterator[Text]:
    yield _line("The fix: before and after", "bold")
    for place, (judged, before, after) in enumerate(by_rule(result), 1):
        unit = unit_of(judged.rule.measurement, result)
        old, new = (figure(m, unit) if m else "not measured" for m in (before.figure, after and after.figure))
        yield _line(f"  Rule {place}, {rule_title(judged.rule, result)}: {old} -> {new}")
    yield from _listed([fix_finding(result)])
    yield Text()


def summary(result: Result) -> Text:
    systems = in_detail(result)
    lines = []
    if result.sweep:
        lines += [*_frontiers(result), *_listed(list(sweep_findings(result))), Text()]
    for subject in systems.subjects:
        if result.data.splits:
            title = subject.title if result.model else "Figures"
            rows = f"the search's rows of {result.data.name}" if result.sweep else result.data.name
            lines.append(_line(f"{title} on {rows} (95% intervals in brackets)", "bold"))
        lines += _listed(findings(subject, systems, result))
        if not result.model:
            lines += [_accountant(proof) for proof in subject.all("epsilon.proven")]
        if causes := why(subject, result):
            lines += [_line("Why", "bold"), *(_line(f"  {line}") for line in causes)]
        lines.append(Text())
    if steps := commands(result):
        lines.append(_line("What to do next", "bold"))
        lines += [_line(text) for step in steps for text in (f"  {step.what}", f"    {step.command}")]
        lines.append(Text())
    lines += _fix(result) if result.fix else []
    head = heading(result)
    lines += [_line(line) for line in reasons(result)]
    lines += [_line(head.line, VERDICT_STYLES.get(head.kind, "bold yellow")), *map(_line, head.caveats)]
    return Text("\n").join(lines)
