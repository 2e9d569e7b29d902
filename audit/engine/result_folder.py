"""Writes a result and its report."""

from pathlib import Path

from audit.core.errors import InputError
from audit.core.examples import Examples
from audit.core.files import check_writable, write_atomically
from audit.core.result import Result
from audit.data.tables import write_table
from audit.reports.frontier import SWEEP_TABLE, sweep_table
from audit.reports.page import render

PER_RECORD = "per-record.csv"


def check_free_folder(out: str | Path | None) -> None:
    """For a command that writes no per-row file, and must not leave an earlier one beside its result."""
    if out is not None:
        check_writable(Path(out))
        if (Path(out) / PER_RECORD).exists():
            raise InputError(f"{out} holds another audit and its {PER_RECORD}. Choose another --out.")


def write_result(
    result: Result, out: Path, examples: Examples | None = None, *, per_record: bool = False
) -> None:
    result.save(out / "result.json")
    (out / SWEEP_TABLE).unlink(missing_ok=True)  # an earlier sweep's would pass for this result's
    if result.sweep:
        write_table(out / SWEEP_TABLE, sweep_table(result))
    write_atomically(out / "report.html", render(result, examples, per_record=per_record).encode())
