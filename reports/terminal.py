"""The few lines that a terminal shows when an audit ends."""

import re

from rich.console import Group
from rich.table import Table
from rich.text import Text

from audit.core.result import Result
from audit.reports.findings import findings
from audit.reports.systems import Systems

STYLES = {"alert": "bold red", "open": "bold yellow", "plain": "bold"}


def printable(text: str, style: str = "") -> Text:
    """Text that a terminal shows as it is: no markup, and no control codes from a user's file."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text), style)


def summary(result: Result) -> Group:
    systems, rows = Systems(result), result.data.splits["evaluation"].rows
    parts: list[Text | Table] = []
    for subject in systems.subjects:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for finding in findings(subject, systems, result):
            reason = f" {finding.detail}" if finding.tag in ("Invalid", "Not tested") else ""
            table.add_row(
                Text(f"  {finding.tag}", STYLES[finding.tone]), printable(finding.headline + reason)
            )
        heading = (
            f"{subject.title} on {result.data.name}: {rows:,} evaluation rows, 95% intervals in brackets"
        )
        parts += [printable(heading, "bold"), table, Text()]
    return Group(*parts, Text("No limits were set, so nothing passes or fails."))
