"""Matching the names that users type to those in their files."""

import re
from collections.abc import Iterable

from audit.core.errors import InputError, unknown


def plain(name: str) -> str:
    """A column's name without the differences that people ignore: case, and space, `_` or `-`."""
    return re.sub(r"[\s_-]+", " ", name.strip()).casefold()


def find_column(name: str, columns: Iterable[str], kind: str = "column") -> str:
    """The member of `columns` that `name` means."""
    by_plain_name = {plain(column): column for column in columns}
    if plain(name) not in by_plain_name:
        error = unknown(kind, name, by_plain_name.values())
        if sum(bool(re.fullmatch(r"-?[\d.]+", column)) for column in by_plain_name.values()) > 1:
            raise InputError(f"{error} If the file has no header, name its columns with --columns.")
        raise error
    return by_plain_name[plain(name)]


def find_input(name: str, columns: Iterable[str]) -> str:
    """The column that a model's input means. Exporters replace the characters that they do not allow."""
    columns = list(columns)
    alike = [column for column in columns if plain(re.sub(r"\W", "_", column)) == plain(name)]
    return alike[0] if len(alike) == 1 else find_column(name, columns, "model input")
