"""`audit membership`: evaluates membership scores that another attack saved."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audit.core.errors import InputError, listed
from audit.core.randomness import stream
from audit.core.result import Result
from audit.core.rows import Rows
from audit.core.space import Array
from audit.data import cells
from audit.engine.gate import Baseline, PolicyFile
from audit.engine.registry import validated
from audit.engine.request import Name
from audit.engine.saved_table import SavedTable
from audit.engine.standalone import Delivery, standalone_result
from audit.stats.membership import DEFINITIONS, Scored, figures, risk_by_slice

MEMBER = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
THREAT = (
    "The scores come from an attack that was run elsewhere. What it saw and knew is not recorded here, "
    "and its controls were not checked."
)


class Scores(SavedTable):
    member: Name
    score: Name


def membership(
    data: object,
    *,
    member: str,
    score: str,
    private: str | Sequence[str] = (),
    bands: Mapping[str, str | Sequence[float]] | None = None,
    attributes: object = None,
    id: str | None = None,
    columns: str | Sequence[str] = (),
    min_group_size: int = 10,
    policy: PolicyFile = None,
    baseline: Baseline = None,
    out: str | Path | None = None,
) -> Result:
    """Evaluate saved scores, from a table's path or a DataFrame. Files are written only if `out` is given.

    In the column `member`, 1 marks a training row. A higher `score` means more likely one. Risk is
    also given for the groups of each `private` column.
    """
    given, warnings = validated(Scores, locals()), list[str]()
    delivery = Delivery.of(policy, baseline, out)
    (members, scores), groupings = given.read([given.member, given.score], warnings.append)
    scored = Scored(_scores(scores), _members(members), np.arange(len(scores)))
    roc = scored.roc()
    found = [*figures(roc, "best"), *risk_by_slice(scored, groupings, min_group_size, stream(0, "slices"))]
    if found[0].high is not None and found[0].high < 0.5:
        warnings.append(
            f"Members have the lower '{score}'. If it is a loss, negate it: higher must mean a member."
        )
    rows = Rows(
        scored.score,
        scored.member,
        {n: codes for n, (_, codes) in groupings.items()},
        scored.unit,
        scored.unit,
    )
    result = standalone_result(
        "membership",
        DEFINITIONS,
        found,
        **given.described("membership"),
        warnings=warnings,
        threat=THREAT,
        rows=rows,
        private={attribute: values for attribute, (values, _) in groupings.items()},
        charts=[{"kind": "roc", "curves": {"best": roc.curve()}, "chosen": [], "shadows": 0}],
    )
    return delivery.deliver(result)


def _scores(column: pd.Series) -> Array:
    scores = cells.complete_numbers(column)
    if len(np.unique(scores)) < 2:
        raise InputError(f"Every row has the same '{column.name}', so there is no attack to evaluate.")
    return scores


def _members(column: pd.Series) -> Array:
    text = cells.labels(column).map(cells.label_key)
    if not text.isin(list(MEMBER)).all() or text.map(MEMBER).nunique() < 2:
        raise InputError(
            f"The column '{column.name}' must hold 1 for members and 0 for the others, and have both. "
            f"It has: {listed(map(repr, text.unique()))}."
        )
    return text.map(MEMBER).to_numpy(bool)
