"""What is too large to audit. Each refusal names the option to change."""

from pathlib import Path

import psutil

from audit.core.errors import InputError

MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_FEATURES = 1_000_000
COPIES_OF_INPUTS = 6  # float32 copies that an audit holds at its peak


def check_rows(rows: int, source: str) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{source} has over {MOST_ROWS:,} rows, which is the limit. Save a sample of them.")


def check_columns(columns: int, source: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Use an .npz.")


def check_memory(needed: float, what: str, advice: str) -> None:
    if needed > (free := available_memory()):
        raise InputError(
            f"{what} would take about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. {advice}"
        )


def check_inputs(rows: int, features: int, *, images: bool = False) -> None:
    narrower = "Lower --image-size" if images else "Leave columns out with --ignore"
    if features > MOST_FEATURES:
        raise InputError(
            f"An input has {features:,} features, and the limit is {MOST_FEATURES:,}. {narrower}."
        )
    what = f"Auditing {rows:,} rows of {features:,} features"
    check_memory(
        4 * COPIES_OF_INPUTS * rows * features, what, f"{narrower}, or take a sample with --max-rows."
    )


def available_memory() -> int:
    """A container's limit is not in what the system reports."""
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.is_file() else "max"
    return min(psutil.virtual_memory().available, int(text) if text.isdigit() else 2**63)
