"""Input columns that make an audit say less than it seems to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from audit.core.names import plain
from audit.core.space import Array
from audit.data import cells

ROWS_LOOKED_AT = 20_000
FEWEST_ROWS = 50


def suspicious_columns(inputs: pd.DataFrame, y: Array, rows: Array) -> Iterator[str]:
    """Judged on `rows`. The encoding warns of an identifier that is text."""
    rows = np.sort(rows[:ROWS_LOOKED_AT])
    truth = y[rows]
    if len(rows) < FEWEST_ROWS:
        return
    for name in inputs.columns:
        column = inputs[name].iloc[rows]
        is_number = cells.holds_only_numbers(column)
        values = cells.numbers(column) if is_number else pd.factorize(cells.labels(column))[0]
        distinct, codes = np.unique(values, return_inverse=True)
        pairs = len(np.unique(codes * (truth.max() + 1) + truth))
        runs = np.count_nonzero(np.diff(truth[np.argsort(values, kind="stable")])) + 1
        if pairs == len(distinct) and (len(distinct) < len(rows) / 10 or runs == len(np.unique(truth))):
            yield f"Column '{name}' gives the target away in every row. If it is a copy, use --ignore."
        elif is_number and len(distinct) == len(rows) and _looks_like_key(name, distinct, len(inputs)):
            yield f"Column '{name}' is an input, and looks like an identifier. If it is one, use --ignore."


def _looks_like_key(name: str, distinct: Array, rows: int) -> bool:
    """Whole numbers that nearly fill their range, or are named like a key."""
    is_named = bool({"id", "key", "index", "no", "nr"} & set(plain(name).split())) or name.endswith(
        ("Id", "ID")
    )
    return bool((distinct % 1 == 0).all() and (is_named or np.ptp(distinct) < 2 * rows))
