"""Reading a delimited text file into a table of strings, and writing a release as one."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from audit.core.errors import InputError
from audit.core.files import read_bytes, write_atomically
from audit.core.names import plain

SEPARATORS = ",;\t|"
LINES_SAMPLED = 200


def read_table(path: Path) -> pd.DataFrame:
    """Stripped strings, indexed by where each row stands in the file.

    Left out are title lines above the header, rows that are empty or only dashes, and the unnamed
    columns that hold a saved row number or a spreadsheet's padding.
    """
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    try:
        separator, width = _layout(text)
        lines = dict(_numbered_rows(text, separator))
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table: {error}.") from error
    start = next((number for number, cells in lines.items() if _filled(cells) > width / 2), None)
    if start is None or start == max(lines):
        raise InputError(f"{path} has no rows under a header.")
    header = lines[start]
    rows = {f"line {number} of {path}": cells for number, cells in lines.items() if number > start}
    for where, cells in rows.items():
        if len(cells) < _filled(header) or any(cells[len(header) :]):
            raise InputError(
                f"The header (line {start}) has {len(header)} fields, but {where} has {len(cells)}."
            )
        if cells == header:
            raise InputError(f"The header is repeated on {where}. Remove that line.")
        cells[:] = (cells + [""] * len(header))[: len(header)]
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
    for place in np.flatnonzero(table.columns == ""):
        values = table.iloc[:, place]
        if (values != "").any() and not (place == 0 and values.is_unique):
            raise InputError(
                f"Column {place + 1} of {path} has values, but no name in the header (line {start})."
            )
    return with_distinct_names(table.loc[:, table.columns != ""], str(path))


def _numbered_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Unless it is strict, the reader lets a stray quote swallow the rows after it.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if "".join(cells).strip("-"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"check the quotation marks from line {line} on ({error})") from error


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _layout(text: str) -> tuple[str, int]:
    """The separator that cuts most lines into equally many fields, and how many of those are used."""

    def fit(separator: str) -> tuple[int, int, str, int]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        rows = [row for row in islice(reader, LINES_SAMPLED) if "".join(row).strip()]
        fields, lines = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))
        used = max((_filled(row) for row in rows if len(row) == fields), default=0)
        return lines if fields > 1 else 0, fields, separator, used

    return max(map(fit, SEPARATORS), key=lambda found: found[:2])[2:]


def with_distinct_names(table: pd.DataFrame, source: str) -> pd.DataFrame:
    table = table.rename(columns=str)
    counts = Counter(map(plain, table.columns))
    for name in table.columns:
        if counts[plain(name)] > 1:
            raise InputError(
                f"{source} has more than one column named '{name}'. The header must name each column once."
            )
    return table


def write_table(path: Path, table: pd.DataFrame) -> None:
    def inert(cell: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell

    text = {name: table[name].map(inert) for name in table.select_dtypes(exclude="number")}
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    write_atomically(
        path, table.assign(**text).rename(columns=inert).to_csv(index=False, sep=separator).encode()
    )
