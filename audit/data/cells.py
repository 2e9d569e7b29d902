"""What the cells of one column mean: numbers, or labels."""

import unicodedata

import numpy as np
import pandas as pd

from audit.core.errors import InputError
from audit.core.space import Array

# Missing only among numbers: as a label, `NA` is a country and `None` a group.
NO_NUMBER = ["", "?", "-", "na", "n/a", "#n/a", "nan", "none", "null", "missing", "unknown"]
DECIMAL_COMMA = r"[+-]?\d+,\d+(?:e[+-]?\d+)?"
THOUSANDS_COMMA = r"[+-]?[1-9]\d{0,2},\d{3}"
FORMATTED_NUMBER = r"[(+\u2212$€£ -]*\d+(?:[.,' \u00a0\u202f]\d{3})*(?:[.,]\d+)?[%$€£) -]*"
LARGEST = 1e18  # its square still fits a float32
MOSTLY = 0.9
MOST_CODES, MOST_PLACEHOLDERS = 10, 5


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").astype(str).str.strip()


def _parse(column: pd.Series) -> tuple[Array, Array, Array]:
    """Each cell's number or NaN; which cells hold something else; and which of those look numeric."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        nowhere = np.zeros(len(column), bool)
        return column.to_numpy(float, na_value=np.nan), nowhere, nowhere
    codes, distinct = pd.factorize(_text(column))
    cells = pd.Series(distinct).str.lower()
    commas = cells.str.fullmatch(DECIMAL_COMMA)
    # Where every comma could be a thousands mark, 1,234 is ambiguous and stays unparsed.
    if (commas & ~cells.str.fullmatch(THOUSANDS_COMMA)).any() and not cells.str.contains(r"\.").any():
        cells = cells.mask(commas, cells.str.replace(",", "."))
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    other = np.isnan(values) & ~cells.isin(NO_NUMBER).to_numpy()
    formatted = other & cells.str.fullmatch(FORMATTED_NUMBER).to_numpy(bool)
    return values[codes], other[codes], formatted[codes]


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column is meant as numbers, even if `numbers` will refuse a few of its cells."""
    values, other, formatted = _parse(column)
    parsed = values[~np.isnan(values)]
    if len(np.unique(parsed)) > MOST_CODES:
        if column[other].nunique() <= MOST_PLACEHOLDERS:
            return True  # as categories, such numbers would be too rare to reach the model
    elif other.any() and not formatted.any():
        return False  # a code such as 0, 1, 2, 3+
    return bool(len(parsed) + formatted.sum() > MOSTLY * (len(parsed) + other.sum()))


def numbers(column: pd.Series, largest: float = LARGEST) -> Array:
    """The column as float64, with NaN where a number is missing."""
    values, other, _ = _parse(column)
    bad = other | (np.abs(values) > largest)
    if bad.any():
        first = int(bad.argmax())
        raise InputError(
            f"Column '{column.name}' holds numbers, but {column.index[first]} has '{column.iloc[first]}'. "
            "Write a plain finite number, without a unit or a thousands separator, or leave the cell empty."
        )
    return values


def number_text(value: float) -> str:
    return "" if np.isnan(value) else np.format_float_positional(value, precision=10, trim="-")


def by_frequency(text: pd.Series) -> pd.Series:
    """Each value's count, commonest first. Ties keep their order of appearance, whatever the spelling."""
    return text.value_counts(sort=False).sort_values(ascending=False, kind="stable")


def label_key(label: str) -> str:
    """What is left of a label without case, Unicode form, doubled spaces and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def labels(column: pd.Series) -> pd.Series:
    """The column as text, with one spelling for each label and an empty string where it is missing.

    Labels with one key take their commonest spelling, and 1.0 is the label 1.
    """
    text = _text(column)
    counts = by_frequency(text)
    commonest = {"": ""}
    spelling = {cell: commonest.setdefault(label_key(cell), cell) for cell in counts.index}
    return text.map(spelling).str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
