"""`audit mi`: the mutual information between two sets of columns."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audit.core.errors import InputError, Problems
from audit.core.measurement import Measurement
from audit.core.names import find_column
from audit.core.randomness import stream
from audit.core.result import Result
from audit.core.rows import Rows
from audit.core.space import Array
from audit.data import cells
from audit.data.source import Source, read_source
from audit.engine.outputs import check_free_folder, write_result
from audit.engine.standalone import standalone_result
from audit.information.channel import upper_bound
from audit.information.choice import DEFINITIONS, Side, information

MOST_FEATURES = 5000


def mi(
    data: object,
    *,
    x: str | Sequence[str],
    z: str | Sequence[str],
    noise: float | None = None,
    out: str | Path | None = None,
) -> Result:
    """The bits that the columns `x` and `z` share. Files are written only if `out` is given.

    If z is known to be x plus independent Gaussian noise, its deviation `noise` adds an upper bound.
    """
    check_free_folder(out)
    source, warnings, problems = read_source(data), list[str](), Problems()
    names = {"x": [x] if isinstance(x, str) else list(x), "z": [z] if isinstance(z, str) else list(z)}
    sides = []
    for option, columns in names.items():
        with problems:
            sides.append(_side(source, columns, option))
    problems.raise_any()
    complete = ~np.isnan(np.hstack([side.values for side in sides])).any(axis=1)
    if complete.sum() < 2:
        raise InputError("Fewer than two rows have a value in each of these columns.")
    if not complete.all():
        warnings.append(
            f"{np.sum(~complete):,} rows lack a number and were left out. What that leaks is not counted."
        )
    first, second = (side[complete] for side in sides)
    bound = [] if noise is None else [_bound(first, second, noise)]
    found = [*information(first, second, stream(0, "mi"), warnings.append), *bound]
    definitions = dict(DEFINITIONS)
    if found[0].labels["estimator"] == "classifier":
        definitions["mi.estimate"] = definitions["mi.lower_bound"]
    name, place = (
        str(data) if isinstance(data, str | Path) else f"<{type(data).__name__}>",
        np.flatnonzero(complete),
    )
    flags = [
        word for option, columns in names.items() for column in columns for word in (f"--{option}", column)
    ]
    flags += [] if noise is None else ["--noise", str(noise)]
    result = standalone_result(
        "mi",
        definitions,
        found,
        name=name,
        command=shlex.join(["audit", "mi", name, *flags]) if isinstance(data, str | Path) else None,
        options={"data": name, "x": [*names["x"]], "z": [*names["z"]], "noise": noise},
        warnings=warnings,
        rows=Rows(np.hstack([first.values, second.values]), place, {}, place, place),
    )
    if out is not None:
        write_result(result, Path(out))
    return result


def _side(source: Source, names: list[str], option: str) -> Side:
    """In an `.npz`, the name x stands for all the features of its array."""
    blocks: list[tuple[Array, bool]] = []
    for name in dict.fromkeys(names):
        if name == "x" and source.x is not None:
            blocks += [
                (cells.numbers(pd.Series(f, name="x")), False) for f in source.x.reshape(len(source), -1).T
            ]
            continue
        column = source.columns[find_column(name, source.columns.columns, f"--{option} column")]
        is_text = not cells.holds_numbers(column)
        blocks.append(
            (
                pd.factorize(cells.labels(column).map(cells.label_key), sort=True)[0]
                if is_text
                else cells.numbers(column),
                is_text,
            )
        )
    if not 0 < len(blocks) <= MOST_FEATURES:
        raise InputError(f"--{option} needs from 1 to {MOST_FEATURES:,} columns, and has {len(blocks):,}.")
    return Side(
        np.column_stack([values for values, _ in blocks]).astype(float), np.array([t for _, t in blocks])
    )


def _bound(x: Side, z: Side, noise: float) -> Measurement:
    if x.width != z.width or x.is_text.any() or z.is_text.any() or not 0 < noise < np.inf:
        raise InputError(
            "--noise needs a positive number, and a numeric --z column for each --x column, in order."
        )
    spread, rows = (z.values - x.values).std(axis=0), len(x.values)
    if spread.min() < noise * (1 - 4 / rows**0.5):
        raise InputError(
            f"z less x has a deviation of {spread.min():.3g}, under --noise, so the bound would not hold."
        )
    found = upper_bound(x.values, np.full(x.width, noise), np.arange(rows))
    return found.named("mi.upper_bound", estimator="gaussian-channel")
