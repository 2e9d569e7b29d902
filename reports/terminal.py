"""The few lines that a terminal shows when an audit ends."""

import re

from rich.text import Text

from audit.core.measurement import Measurement
from audit.core.result import Result
from audit.reports.findings import findings
from audit.reports.systems import Systems

STYLES = {"alert": "bold red", "open": "bold yellow", "plain": "bold"}


def printable(text: str, style: str = "") -> Text:
    """Text that a terminal shows as it is: no markup, and no control codes from a user's file."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text), style)


def _accountant(proof: Measurement) -> Text:
    value = "infinite" if proof.value is None else f"{proof.value:.6g}"
    return Text(f"    {proof.labels['accountant']:<9} {value}")


def summary(result: Result) -> Text:
    systems = Systems(result)
    lines = []
    for subject in systems.subjects:
        if result.data.splits:
            title = subject.title if result.model else "Saved scores"
            lines.append(printable(f"{title} on {result.data.name} (95% intervals in brackets)", "bold"))
        found = findings(subject, systems, result)
        width = max((len(finding.tag) for finding in found), default=0)
        for finding in found:
            reason = f" {finding.detail}" if finding.tag in ("Invalid", "Not tested") else ""
            tag = (finding.tag.ljust(width), STYLES[finding.tone])
            lines.append(Text.assemble("  ", tag, "  ", printable((finding.headline + reason).strip())))
        if not result.model:
            lines += [_accountant(proof) for proof in subject.all("epsilon.proven")]
        lines.append(Text())
    return Text("\n").join([*lines, Text("No limits were set, so nothing passes or fails.")])
