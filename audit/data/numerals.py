"""Numbers as people write them: with a decimal comma, thousands marks, a currency or a percent sign.

The functions take distinct cells, stripped and in lower case.
"""

import numpy as np
import pandas as pd

from audit.core.space import Array

CURRENCY, UNIT = "[$€£¥₹]", "([$€£¥₹%])"
DIGITS = r"(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d(?:[\d.,]*\d)?(?:e[+-]?\d+)?|\.\d+)"
AMOUNT = f"(?:{CURRENCY} ?{DIGITS}|{DIGITS}(?: ?(?:{CURRENCY}|%))?)"
NUMERAL = rf"(?:[+-] ?)?{AMOUNT}|{CURRENCY} ?(?:-{DIGITS}|\({DIGITS}\))|\({AMOUNT}\)|{AMOUNT}-"
AROUND_DIGITS = "$€£¥₹%+-() "
# The digits of a number, by its decimal mark.
WRITTEN = {
    ".": r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?(?:e[+-]?\d+)?",
    ",": r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:e[+-]?\d+)?",
}
OTHER_MARK = {".": ",", ",": "."}


def digits_of(cells: pd.Series) -> pd.Series:
    """Of each cell that is a numeral: its digits, with any points and commas between them."""
    cells = _tidy(cells)
    digits = cells[cells.str.fullmatch(NUMERAL)].str.strip(AROUND_DIGITS)
    return digits.str.replace("[ ']", "", regex=True)


def _tidy(cells: pd.Series) -> pd.Series:
    for signs, usual in (("[\u2212\u2013]", "-"), ("[\u00a0\u2009\u202f]", " "), ("\u2019", "'")):
        cells = cells.str.replace(signs, usual, regex=True)
    return cells


def marks_shown(digits: pd.Series) -> set[str]:
    """The decimal marks without which some number cannot be read. 1.234 shows neither."""
    fits = {mark: digits.str.fullmatch(pattern) for mark, pattern in WRITTEN.items()}
    return {mark for mark, other in OTHER_MARK.items() if (fits[mark] & ~fits[other]).any()}


def read_two_ways(digits: pd.Series, mark: str) -> pd.Series:
    """Which have this mark where it could stand for decimals or for thousands."""
    return digits.str.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")


def values_of(cells: pd.Series) -> Array:
    """Each cell's number, or NaN if it has none or the column leaves open which.

    32.5% is 32.5. A point marks decimals unless the column shows that it marks thousands.
    """
    values = _plain(cells)
    if not np.isnan(values).any() or not cells.str.contains(r"\d").any():
        return values
    digits = digits_of(cells)
    if not np.isnan(values[places := cells.index.get_indexer(digits.index)]).any():
        return values
    own = _tidy(cells.iloc[places])
    mark = "," if marks_shown(digits) == {","} else "."
    is_read = digits.str.fullmatch(WRITTEN[mark])
    is_unsure = read_two_ways(digits, thousands := OTHER_MARK[mark])
    is_grouped = (is_read & ~is_unsure & digits.str.contains(thousands, regex=False)).any()
    if mark == "." and not is_grouped:
        is_read &= ~is_unsure | own.str.contains(rf"{CURRENCY}\D*\d")
    if mark == "," and not is_grouped and is_unsure.any():  # one comma may be a slip among 1.234 and 2.345
        return values
    found = _plain(digits.str.replace(thousands, "", regex=False).str.replace(",", ".", regex=False))
    found *= np.where(own.str.contains(r"^\D*[-(]|-$").to_numpy(bool), -1, 1)
    is_usable = is_read.to_numpy(bool) & _in_one_unit(own, found)
    values[places] = np.where(is_usable, found, np.nan)
    return values


def _plain(cells: pd.Series) -> Array:
    return pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan, copy=True)


def _in_one_unit(cells: pd.Series, values: Array) -> Array:
    """Not euros among dollars, nor percents beside bare numbers, which may be fractions."""
    units = cells.astype(object).str.extract(UNIT)[0].fillna("").to_numpy(object)
    if (units == "%").any() and (is_bare := (units == "") & (values != 0)).any():
        return units == "" if is_bare.mean() > 0.5 else ~is_bare
    return (units == "") | (units == next(filter(None, units), ""))
