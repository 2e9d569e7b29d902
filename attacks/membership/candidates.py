"""The rows whose membership is guessed: equally many members and non-members, none on both sides."""

from dataclasses import dataclass

import numpy as np

from audit.core.rows import Dataset, Rows, fingerprints
from audit.core.space import Array

MOST_ROWS_A_SIDE = 50_000


@dataclass(frozen=True)
class Candidates:
    """`spare` are the other training rows. `duplicates` counts the rows that were left out."""

    rows: Rows
    member: Array
    spare: Rows
    duplicates: int


def draw_candidates(data: Dataset, rng: np.random.Generator) -> Candidates:
    holdout = data.tuning + data.evaluation
    size = min(len(data.training), len(holdout), MOST_ROWS_A_SIDE)
    (members, spare), (others, _) = data.training.divide(size, rng), holdout.divide(size, rng)
    keys = [fingerprints(rows.x, rows.y) for rows in (members, others, spare)]
    # A twin among the spare rows counts against either side, so that what remains of the two stays alike.
    twinned = np.union1d(np.intersect1d(keys[0], keys[1]), keys[2])
    clean = [np.flatnonzero(~np.isin(side, twinned)) for side in keys[:2]]
    each = min(map(len, clean))
    order = rng.permutation(2 * each)
    return Candidates(
        rows=(members[clean[0][:each]] + others[clean[1][:each]])[order],
        member=np.repeat([True, False], each)[order],
        spare=spare + members[np.setdiff1d(np.arange(len(members)), clean[0][:each])],
        duplicates=len(members) + len(others) - sum(map(len, clean)),
    )
