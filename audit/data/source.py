"""Whatever was passed as data, brought to one form."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.core.errors import InputError, Problems, listed
from audit.core.files import read_bytes
from audit.core.names import find_column
from audit.core.space import Array
from audit.data.tables import read_table, with_distinct_names

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Source:
    """Named columns, indexed by where each row came from.

    Where `x` is given it is the whole input, and the columns are only labels. `untyped` says that
    the cells are a file's strings, which may spell numbers.
    """

    columns: pd.DataFrame
    x: Array | None = None
    untyped: bool = False

    def __len__(self) -> int:
        return len(self.columns)

    def followed_by(self, holdout: "Source", needed: list[str]) -> "Source":
        """These rows and then the holdout's, in the `needed` columns."""
        layouts = [None if x is None else (x.shape[1:], x.dtype.kind) for x in (self.x, holdout.x)]
        if layouts[0] != layouts[1]:
            raise InputError("The data and the holdout must both be tables, or arrays of one shape and type.")
        columns = pd.concat([self.columns[needed], holdout.select(needed, "holdout column")])
        if self.x is None or holdout.x is None:
            return Source(columns, untyped=self.untyped or holdout.untyped)
        return Source(columns, np.concatenate([self.x, holdout.x]))

    def select(self, names: list[str], kind: str) -> pd.DataFrame:
        """The columns that `names` mean, under those names."""
        problems, found = Problems(), []
        for name in names:
            with problems:
                found.append(find_column(name, self.columns.columns, kind))
        problems.raise_any()
        return self.columns[found].set_axis(names, axis="columns")


def read_source(given: object) -> Source:
    """From a path, a DataFrame, a mapping laid out like an `.npz`, or a bare array of inputs."""
    if isinstance(given, pd.DataFrame):
        return Source(with_distinct_names(given, "The DataFrame").set_axis(_row_names(len(given))))
    if isinstance(given, np.ndarray):
        return _from_arrays({"x": given}, "The data")
    if isinstance(given, Mapping):
        return _from_arrays(given, "The data")
    if not isinstance(given, str | Path):
        raise InputError(f"Data must be a path, a DataFrame or a dict of arrays, not {type(given).__name__}.")
    path = Path(given)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return Source(read_table(path), untyped=True)
    if path.suffix.lower() == ".npz":
        return _from_arrays(_read_npz(path), str(path))
    raise InputError(f"Cannot read {path}: its name must end in {listed(TABLE_SUFFIXES)} or .npz.")


def _row_names(count: int) -> list[str]:
    return [f"row {number}" for number in range(count)]


def _read_npz(path: Path) -> dict[str, Array]:
    content = io.BytesIO(read_bytes(path))
    try:
        with np.lib.npyio.NpzFile(content, allow_pickle=False) as archive:
            return dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not an .npz of plain number and text arrays: {error}.") from error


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
