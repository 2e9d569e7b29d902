"""What the cells of one column mean: numbers, or labels."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow

from audit.core.errors import InputError
from audit.core.space import Array
from audit.data import numerals
from audit.data.dates import days, parse_dates

# Missing only among numbers: as a label, `NA` is a country and `None` a group.
NO_NUMBER = ["", "?", "-", "na", "n/a", "#n/a", "nan", "none", "null", "missing", "unknown"]
UNFORMATTED = r"[+-]?\d*(?:[.,]\d+)?(?:e[+-]?\d+)?"
FORMATTED_NUMBER = r"[(+\u2212$€£ -]*\d+(?:[.,' \u00a0\u202f]\d{3})*(?:[.,]\d+)?[%$€£) -]*"
WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
LARGEST = 1e18  # its square still fits a float32
MOSTLY = 0.9
MOST_CODES, MOST_PLACEHOLDERS = 10, 5


def places(template: str, numbers: Sequence[int] | Sequence[str]) -> pd.MultiIndex:
    """An index that says where each row came from, without a string for each. `{}` stands for its number."""
    codes = [np.zeros(len(numbers), np.int8), np.arange(len(numbers))]
    return pd.MultiIndex([[template], pd.Index(numbers)], codes, verify_integrity=False)


def place(column: pd.Series, row: int | np.integer) -> str:
    where = column.index[row]
    return where[0].replace("{}", str(where[1]), 1) if isinstance(where, tuple) else f"row {where}"


def _distinct(column: pd.Series) -> tuple[Array, pd.Series]:
    """Each row's index among the distinct cells, and those as stripped text. A missing one is empty."""
    codes, distinct = column.array.factorize(use_na_sentinel=False)
    cells = pd.Series(distinct)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        spelt = pyarrow.array(cells).cast(pyarrow.large_string())  # far quicker than Python's str
        cells = pd.Series(pd.arrays.ArrowStringArray(spelt))
    elif not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).where(cells.notna(), "").map(str)
    return codes, cells.fillna("").astype("string[pyarrow]").str.strip()


def text(column: pd.Series) -> pd.Series:
    codes, cells = _distinct(column)
    return pd.Series(cells.to_numpy(object)[codes], column.index, object, column.name)


def order_as_text(column: pd.Series) -> Array | None:
    """The rows in the order of their text. None if two have the same."""
    cells = _distinct(column)[1]
    is_unique = len(cells.unique()) == len(column)
    return cells.argsort().to_numpy(np.intp) if is_unique else None


def _parse(column: pd.Series, *, dates: bool = True) -> tuple[Array, Array, Array]:
    """Each cell's number or NaN; which cells hold something else; and which look like a formatted number.

    A date is its number of days since 1970.
    """
    nowhere = np.zeros(len(column), bool)
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return column.to_numpy(float, na_value=np.nan), nowhere, nowhere
    if dates and pd.api.types.is_datetime64_any_dtype(column):
        return days(column), nowhere, nowhere
    codes, cells = _distinct(column)
    cells = cells.str.lower()
    values = numerals.values_of(cells)
    other = np.isnan(values) & ~cells.isin(NO_NUMBER).to_numpy(bool)
    if dates and np.isnan(values).all() and (moments := parse_dates(cells[other], column.name)) is not None:
        values[other] = moments
        return values[codes], nowhere, nowhere
    formatted = ~np.isnan(values) & ~cells.str.fullmatch(UNFORMATTED).to_numpy(bool)
    formatted[other] = cells[other].astype(object).str.fullmatch(FORMATTED_NUMBER).to_numpy(bool)
    return values[codes], other[codes], formatted[codes]


def holds_numbers(column: pd.Series, *, dates: bool = True) -> bool:
    """Whether the column is meant as numbers, even if `numbers` will refuse a few of its cells."""
    values, other, formatted = _parse(column, dates=dates)
    parsed, other = values[~np.isnan(values) & ~formatted], other | formatted
    if len(np.unique(parsed)) > MOST_CODES:
        if column[other].nunique() <= MOST_PLACEHOLDERS:
            return True  # as categories, such numbers would be too rare to reach the model
    elif other.any() and not formatted.any():
        return False  # a code such as 0, 1, 2, 3+
    return bool(len(parsed) + formatted.sum() > MOSTLY * (len(parsed) + other.sum()))


def holds_dates(column: pd.Series) -> bool:
    is_typed = pd.api.types.is_datetime64_any_dtype(column)
    return is_typed or (not holds_numbers(column, dates=False) and holds_numbers(column))


def holds_only_numbers(column: pd.Series) -> bool:
    """Whether `numbers` will refuse none of its cells, and they are no dates."""
    values, other, _ = _parse(column, dates=False)
    return not (other.any() or np.isnan(values).all() or (np.abs(values) > LARGEST).any())


def numbers(column: pd.Series, largest: float = LARGEST) -> Array:
    """The column as float64, with NaN where a number is missing."""
    values, other, _ = _parse(column)
    bad = other | (np.abs(values) > largest)
    if bad.any():
        first = int(bad.argmax())
        raise InputError(
            f"Column '{column.name}' holds numbers, but {place(column, first)} has '{column.iloc[first]}'. "
            "Write a finite number, in the same unit as the others and without a thousands separator, or "
            "leave the cell empty."
        )
    return values


def numbers_or_nan(column: pd.Series, *, dates: bool) -> Array:
    """NaN also for a cell that holds something else."""
    return _parse(column, dates=dates)[0] if len(column) else np.zeros(0)


def complete_numbers(column: pd.Series) -> Array:
    scores = numbers(column, largest=np.inf)
    if np.isnan(scores).any():
        raise InputError(
            f"The score '{column.name}' is missing at {place(column, np.isnan(scores).argmax())}."
        )
    return scores


def number_text(value: float) -> str:
    return "" if np.isnan(value) else np.format_float_positional(value, precision=10, trim="-")


def by_frequency(labels: pd.Series) -> pd.Series:
    """Each value's count, commonest first. Ties keep their order of appearance, whatever the spelling."""
    return labels.value_counts(sort=False).sort_values(ascending=False, kind="stable")


def label_key(label: str) -> str:
    """What is left of a label without case, Unicode form, doubled spaces and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def labels(column: pd.Series) -> pd.Series:
    """The column as text, with one spelling for each label and an empty string where it is missing.

    Labels with one key take their commonest spelling, and 1.0 is the label 1.
    """
    codes, spellings = label_codes(column)
    return pd.Series(np.array(spellings, object)[codes], column.index, object, column.name)


def label_codes(column: pd.Series) -> tuple[Array, list[str]]:
    """The same as each row's index into a list of labels, in which a label can recur."""
    codes, distinct = _distinct(column)
    cells, commonest = distinct.tolist(), {"": ""}
    for index in np.argsort(-np.bincount(codes, minlength=len(cells)), kind="stable"):
        cells[index] = WHOLE.sub(r"\1", commonest.setdefault(label_key(cells[index]), cells[index]))
    return codes, cells
