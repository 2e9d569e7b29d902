"""What a policy and a baseline add to a result."""

from collections.abc import Iterable
from typing import Literal

from pydantic import ConfigDict, Field

from audit.core.measurement import Measurement, Record

Verdict = Literal["fail", "inconclusive", "not_tested", "pass"]
WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "not_tested", "pass")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """With nothing to judge, nothing passes."""
    return min(verdicts, key=WORST_FIRST.index, default="not_tested")


class PolicyRule(Record):
    """One `[[rule]]` of a policy file."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    measurement: str
    where: dict[str, str] = Field(default_factory=dict)
    max: float | None = Field(None, strict=True)
    min: float | None = Field(None, strict=True)
    max_worsening: float | None = Field(None, ge=0, strict=True)
    min_group_size: int | None = Field(None, ge=1, strict=True)
    on_inconclusive: Literal["block", "warn"] = "block"
    reason: str | None = None


class JudgedFigure(Record):
    figure: Measurement = Field(description="Worked out anew where the rule leaves groups out of a gap.")
    verdict: Verdict
    why: str | None = Field(None, description="What keeps it from a pass or a fail, if not its interval.")
    more_rows: int | None = Field(None, description="About how many would settle it, if the value holds.")


class LeftOut(Record):
    attribute: str
    group: str
    rows: int


class JudgedRule(Record):
    rule: PolicyRule
    verdict: Verdict
    blocks: bool = Field(description="False for a pass, and for an inconclusive rule that only warns.")
    figures: list[JudgedFigure]
    left_out: list[LeftOut] = Field(description="The groups that were too small to be judged.")
    untested: str | None = Field(None, description="What the rule found no measurement of.")


class JudgedPolicy(Record):
    file: str
    sha256: str
    owner: str | None
    verdict: Verdict
    rules: list[JudgedRule]


class Change(Record):
    """One figure, in the baseline and now. A worsening is positive whichever way is worse."""

    before: Measurement
    after: Measurement | None
    verdict: Verdict = Field(description="`not_tested` where there was nothing to compare.")
    tolerance: float
    worsening: float | None = None
    at_least: float | None = Field(None, description="Its lower bound, allowing for the other comparisons.")
    detectable: float | None = Field(None, description="The smallest worsening that would have failed.")
    why: str | None = Field(None, description="Set where two values could not be subtracted.")


class Comparison(Record):
    file: str | None = Field(description="Null if the baseline was passed as an object.")
    created: str = Field(description="When the baseline was audited.")
    verdict: Verdict
    changes: list[Change]
    notes: list[str] = Field(description="What else differs: the rows, the defense, the columns it keeps.")
