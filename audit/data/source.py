"""Whatever was passed as data, brought to one form."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.core.errors import InputError, Problems, listed
from audit.core.names import find_column, plain
from audit.core.notices import Notice, Warn
from audit.core.randomness import stream
from audit.core.rows import at, deal
from audit.core.space import Array, Space
from audit.data import cells, limits, vectors
from audit.data.readers import formats
from audit.data.readers.delimited import read_delimited
from audit.data.readers.lines import with_distinct_names
from audit.data.readers.marks import with_settled_marks
from audit.data.splits import people
from audit.data.totals import refuse_totals

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
TEXT_SUFFIXES = (*TABLE_SUFFIXES, ".data", ".test", ".dat", ".tab")
SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".jsonl", ".ndjson", ".xlsx", ".npz")
MEMORY_PER_BYTE = 6
READ_WHOLE_UNDER = 20_000_000  # bytes
MOST_NAMED_ONE_BY_ONE = 3  # missing columns


@dataclass(frozen=True)
class Reading:
    """How to read a source. `columns` stand in for a header, and only the `wanted` ones are needed.

    `saved` are the layouts of saved systems, which keep their own reading of a column. `unused` columns
    may hold anything, and so may all if `reads_text_only`.
    """

    columns: Sequence[str] = ()
    labels: object = None
    image_size: tuple[int, int] | None = None
    max_rows: int | None = None
    seed: int = 0
    unit: str | None = None
    channels: int | None = None
    wanted: Sequence[str] | None = None
    sheet: str | None = None
    saved: Sequence[Space] = ()
    unused: Sequence[str] = ()
    reads_text_only: bool = False
    warn: Warn = field(default=lambda notice: warnings.warn(str(notice), stacklevel=2))


@dataclass(frozen=True)
class Source:
    """Named columns, indexed by where each row came from.

    Where `x` is given it is the whole input, and the columns are only labels. `untyped` says that
    the cells are a file's strings, which may spell numbers. `kept` holds each row's place in what was given,
    where some rows were left out. `people` numbers each row's owner, where --unit says who that is.
    """

    columns: pd.DataFrame
    x: Array | None = None
    untyped: bool = False
    kept: Array | None = None
    people: Array | None = None

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def origin(self) -> Array:
        """Each row's place in what was given, from 0."""
        return np.arange(len(self)) if self.kept is None else self.kept

    def taken(self, rows: Array) -> "Source":
        x = None if self.x is None else self.x[rows]
        return Source(self.columns.iloc[rows], x, self.untyped, self.origin[rows], at(self.people, rows))

    def followed_by(self, holdout: "Source", needed: list[str]) -> "Source":
        """These rows and then the holdout's, in the `needed` columns."""
        layouts = [None if x is None else (x.shape[1:], x.dtype.kind) for x in (self.x, holdout.x)]
        if layouts[0] != layouts[1]:
            raise InputError("The data and the holdout must both be tables, or arrays of one shape and type.")
        columns = pd.concat([self.columns[needed], holdout.select(needed, "holdout column")])
        if self.x is None or holdout.x is None:
            return Source(columns, untyped=self.untyped or holdout.untyped)
        return Source(columns, np.concatenate([self.x, holdout.x]))

    def sampled(self, reading: Reading) -> "Source":
        """A seeded sample of about `max_rows`, in their order, with each person's rows together."""
        if reading.max_rows is None or len(self) <= reading.max_rows:
            return self
        unit = np.arange(len(self))
        if reading.unit is not None and plain(reading.unit) in map(plain, self.columns.columns):
            unit = people(self.select([reading.unit], "column").iloc[:, 0])
        rows = np.sort(deal(unit, [reading.max_rows], stream(reading.seed, "sample"))[0])
        cause = f"A seeded sample of {len(rows):,} of {len(self):,} rows was audited."
        reading.warn(Notice(name="sampled-rows", cause=cause, remedy="Leave out --max-rows to use them all."))
        return self.taken(rows)

    def select(self, names: list[str], kind: str) -> pd.DataFrame:
        """The columns that `names` mean, under those names."""
        problems, found, here = Problems(), [], set(map(plain, self.columns.columns))
        if len(missing := [name for name in names if plain(name) not in here]) > MOST_NAMED_ONE_BY_ONE:
            with problems:  # with any hint, such as that the file has no header
                find_column(missing[0], self.columns.columns, kind)
            problems.add(f"These are missing too: {listed(missing[1:])}. Is it the right file?")
            problems.raise_any()
        for name in names:
            with problems:
                found.append(find_column(name, self.columns.columns, kind))
        problems.raise_any()
        return self.columns[found].set_axis(names, axis="columns")


def read_source(given: object, reading: Reading = Reading()) -> Source:
    """From a path, a DataFrame, a mapping laid out like an `.npz`, or a bare array of inputs."""
    if isinstance(given, str | Path) and Path(given).is_dir():
        return _from_folder(Path(given), reading)
    if reading.labels is not None:
        raise InputError("--labels is for a folder of images.")
    if isinstance(given, pd.DataFrame):
        source = Source(with_distinct_names(given, "The DataFrame").set_axis(_row_names(len(given))))
    elif isinstance(given, np.ndarray | Mapping):
        source = _from_arrays(given if isinstance(given, Mapping) else {"x": given}, "The data")
    elif isinstance(given, str | Path):
        source = _from_file(Path(given), reading)
        refuse_totals(source.columns)
    else:
        raise InputError(f"Data must be a path, a DataFrame or a dict of arrays, not {type(given).__name__}.")
    source, used = source.sampled(reading), () if reading.reads_text_only else reading.wanted
    title = str(given) if isinstance(given, str | Path) else "the DataFrame"
    return replace(source, columns=vectors.flattened(source.columns, title, used, reading.unused))


def _from_file(path: Path, reading: Reading) -> Source:
    sheet = reading.sheet
    if not path.exists() and (named := re.fullmatch(r"(?is)(.*\.xlsx)#(.+)", str(path))):
        path, sheet = Path(named[1]), named[2]
    suffix, wanted = path.suffix.lower(), reading.wanted
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot read {path}: it must be a folder of images, or end in {listed(SUFFIXES)}.")
    if path.is_file():
        limits.check_memory(
            MEMORY_PER_BYTE * path.stat().st_size, f"Reading {path}", "Save a sample of its rows."
        )
    if suffix in (*TEXT_SUFFIXES, ".xlsx") and path.is_file() and path.stat().st_size < READ_WHOLE_UNDER:
        wanted = None  # any column may identify people
    if suffix in TEXT_SUFFIXES:
        table, separator = read_delimited(path, reading.columns, wanted)
        return Source(with_settled_marks(table, separator, reading.saved, reading.warn), untyped=True)
    if suffix == ".xlsx":
        table, typed = formats.read_excel(path, reading.columns, wanted, sheet)
        # Like semicolons, a workbook leaves the decimal mark of such text open.
        return Source(with_settled_marks(table, ";", reading.saved, reading.warn, typed), untyped=True)
    if suffix == ".npz":
        return _from_arrays(formats.read_npz(path), str(path))
    return Source((formats.read_parquet if suffix == ".parquet" else formats.read_json_lines)(path))


def _from_folder(folder: Path, reading: Reading) -> Source:
    from audit.data.readers import images

    given, labels = reading.labels, None
    if isinstance(given, str | Path) and Path(given).name == images.CELEBA:
        labels = images.read_celeba(Path(given))
    elif given is not None:
        labels = read_source(given, Reading(reading.columns, sheet=reading.sheet, warn=reading.warn)).columns
    table = Source(images.list_images(folder, labels, reading.warn)).sampled(reading).columns
    x = images.read_images(folder, list(table.index), reading.image_size, reading.channels)
    return Source(table.set_axis(cells.places("the image {}", list(table.index))), x)


def _row_names(count: int) -> pd.Index:
    return cells.places("row {}", range(count))


def _from_arrays(given: Mapping[str, Any], title: str) -> Source:
    arrays = {name: np.asarray(values) for name, values in given.items()}
    if "x" not in arrays:
        raise InputError(f"{title} has no array named 'x' for the inputs. It has: {listed(arrays)}.")
    x = arrays.pop("x")
    if x.dtype.kind not in "buif" or x.ndim < 2 or x.size == 0:
        raise InputError(f"{title}: 'x' must be numbers with rows first, not {x.dtype} of shape {x.shape}.")
    for name, values in arrays.items():
        if values.shape not in ((len(x),), (len(x), 1)):
            raise InputError(
                f"{title}: '{name}' has shape {values.shape}, but a label needs one value for each of "
                f"the {len(x)} rows."
            )
    columns = {name: (a.astype(str) if a.dtype.kind == "S" else a).ravel() for name, a in arrays.items()}
    return Source(with_distinct_names(pd.DataFrame(columns, index=_row_names(len(x))), title), x)
