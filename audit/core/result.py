"""`result.json`: the only record of an audit. Every view is drawn from it."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, JsonValue, ValidationError, model_validator

from audit.core.errors import InputError
from audit.core.files import read_bytes, write_atomically
from audit.core.fix import Fix
from audit.core.measurement import FAILED, Definition, Measurement, Record
from audit.core.migration import completed, notices_from_warnings, unsaid_reversals
from audit.core.notices import Notice, merged
from audit.core.retraining import Turn
from audit.core.sketch import Sketch
from audit.core.space import Array
from audit.core.stages import Stage
from audit.core.sweep import Sweep, is_of_sweep
from audit.core.task import TaskName
from audit.core.verdicts import Comparison, JudgedPolicy, Verdict

SCHEMA = 1

R = TypeVar("R", bound=Record)


class About(Record):
    """What the user says of the system."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    system: str | None = None
    version: str | None = None
    purpose: str | None = None
    population: str | None = None
    contact: str | None = None
    deployed: str | None = Field(None, description="Which defense is in use.")


class Split(Record):
    rows: int
    units: int = Field(description="People or recordings; equal to rows without --unit.")
    sha256: str = Field(description="Of the encoded inputs, classes and private attributes.")


class Weights(Record):
    column: str
    sha256: str = Field(description="Of the evaluation rows' weights, whatever their scale.")

    @classmethod
    def of(cls, column: str | None, weight: Array | None) -> "Weights | None":
        if column is None or weight is None:
            return None
        return cls(
            column=column, sha256=hashlib.sha256((weight / weight.max()).astype("<f4").data).hexdigest()
        )


class AuditedData(Record):
    name: str
    credit: str | None = Field(None, description="Source and licence of a bundled data set.")
    target: str | None = Field(description="Null where there is no true outcome.")
    task: TaskName = "classification"
    classes: list[str] = Field(
        description="`below` and `above` for a threshold on a quantity, or with no target."
    )
    positive: str | None = Field(description="The class whose rate is compared between groups.")
    threshold: float | None = Field(None, description="The decision is `score_of` from this score on.")
    score_of: str | None = None
    above_median: bool = Field(False, description="`threshold` is the median, which a score must exceed.")
    sample_weight: Weights | None = Field(
        None, description="Set if utility and fairness figures are weighted."
    )
    reference_groups: dict[str, str] = Field(
        default_factory=dict, description="For some attributes, the group that the others are compared with."
    )
    private: dict[str, list[str]] = Field(description="Each private attribute's values or bands.")
    splits: dict[str, Split] = Field(
        description="`training`, `tuning` and `evaluation`; in a sweep with a limit, `confirmation`. Of a "
        "table: `shared`, `source`, `others` and `reference`."
    )
    spare_rows: int = Field(0, description="Rows that nothing needed, which --whole-holdout would score too.")


class AuditedModel(Record):
    name: str
    sha256: str = Field(description="Of the weights, or of an estimator's answers on training rows.")


class AuditedPlugin(Record):
    name: str
    setting: str = Field(description="The options that differ from their defaults, in canonical form.")
    options: dict[str, JsonValue] = Field(description="Every option, resolved.")
    description: str


class AuditedDefense(AuditedPlugin):
    role: Literal["subject", "reference"]
    matched: str | None = Field(None, description="The setting of the `gaussian` reference at equal loss.")
    cut: str | None = Field(None, description="The layer whose output is released, if not the input.")
    trains: bool = Field(False, description="A training defense: it has its own model.")
    retrains: bool = Field(False, description="It trained the audit's model again, and claims no privacy.")
    turned: list[Turn] = Field(default_factory=list, description="The training settings that it changed.")
    noiseless: str | None = Field(None, description="The setting of the same learner without noise.")
    not_for_release: bool = Field(False, description="A seed fixed its privacy noise, which voids it.")
    model_sha256: str | None = Field(None, description="Of the model that it trained, if any.")
    columns_sent: list[str] | None = Field(None, description="Of a table, those that it does not suppress.")
    saved_from: str | None = Field(None, description="The folder that it was loaded from.")
    stages: list[Stage] = Field(default_factory=list, description="Where each defense of the chain acts.")

    @property
    def sends(self) -> bool:
        """Whether an attacker can see a release. A private model by itself shows only its output."""
        return not self.trains or "release" in self.stages

    @property
    def changes_model(self) -> bool:
        """Whether its model is another than the audit's own."""
        return self.trains or self.retrains

    @property
    def changes_answers(self) -> bool:
        """Whether it matters to someone who queries the model, and so goes around any release."""
        return self.changes_model or "decide" in self.stages

    @property
    def twin(self) -> str:
        """The name of its training defense, which is that of the `noiseless` reference too."""
        return self.name.split(" then ")[self.stages.index("model")] if "model" in self.stages else self.name


class AuditedCheck(AuditedPlugin):
    measures: list[str] = Field(description="The names of the measurements that it defines.")


class AuditedAttack(AuditedCheck):
    threat: str = Field(description="What the attacker sees and knows.")
    effort: list[str] = Field(default_factory=list, description="The options in which more is stronger.")


class Tasks(Record):
    computed: int
    reused: int


class Result(Record):
    """What an audit measured, and all that is needed to repeat it."""

    format: Literal[1] = Field(alias="schema", description="The version of this format.")
    created: str = Field(description="ISO 8601, in UTC.")
    command: str | None = Field(description="Repeats the audit; null if it was given Python objects.")
    options: dict[str, JsonValue]
    seed: int
    not_for_release: bool = Field(False, description="True if it is for any of the defenses.")
    about: About = Field(default_factory=About)
    versions: dict[str, str]
    data: AuditedData
    model: AuditedModel | None = Field(description="Null where no model was run.")
    defenses: list[AuditedDefense]
    attacks: list[AuditedAttack]
    metrics: list[AuditedCheck]
    warnings: list[str] = Field(description="The text of each notice.")
    notices: list[Notice] = Field(default_factory=list)
    tasks: Tasks
    verdict: Verdict | None = Field(None, description="Null: no limits were set.")
    policy: JudgedPolicy | None = None
    baseline: Comparison | None = None
    sweep: Sweep | None = Field(None, description="Set by `audit sweep`.")
    fix: Fix | None = Field(None, description="Set by `audit fix`.")
    charts: list[dict[str, Any]] = Field(description="Data for the report's pictures. Unstable.")
    sketches: list[Sketch] = Field(default_factory=list, description="For a paired comparison with it.")
    definitions: dict[str, Definition]
    measurements: list[Measurement]

    @model_validator(mode="after")
    def _measurements_are_defined_and_unique(self) -> Self:
        seen = set()
        for measurement in self.measurements:
            key = (measurement.name, frozenset(measurement.labels.items()))
            if measurement.name not in self.definitions:
                raise ValueError(f"the measurement {measurement.name} has no definition")
            if key in seen:
                raise ValueError(f"{measurement.name} occurs twice with the labels {measurement.labels}")
            seen.add(key)
        return self

    @model_validator(mode="after")
    def _is_migrated(self) -> Self:
        attacks = (attack.measures for attack in self.attacks)
        self.definitions.update(completed(self.definitions, attacks, has_model=self.model is not None))
        if "notices" not in self.model_fields_set and not self.notices:
            self.notices.extend(notices_from_warnings(self.warnings, self.measurements, self.options))
        if not self.is_of_table:
            samples = (self.measurements, self.sweep.confirmation if self.sweep else [])
            self.notices.extend(merged(n for own in samples for n in unsaid_reversals(own, self.notices)))
        self.warnings.extend([str(own) for own in self.notices if str(own) not in self.warnings])
        return self

    @property
    def is_of_table(self) -> bool:
        """Whether `audit table` made it."""
        return "shared" in self.data.splits

    @property
    def broke(self) -> bool:
        """Whether a plugin failed, or an attack its controls. A refuted proof is the defense's fault."""
        figures = (*self.measurements, *(self.sweep.confirmation if self.sweep else ()))
        return any(
            m.status == "invalid" and (m.name != "epsilon.proven" or FAILED in m.labels) for m in figures
        )

    @property
    def blocks(self) -> bool:
        """Whether the exit code is other than 0. An inconclusive verdict can come of rules that only warn."""
        return (
            self.broke
            or any(rule.blocks for rule in (self.policy.rules if self.policy else ()))
            or (self.baseline is not None and self.baseline.verdict != "pass")
            or (self.sweep is not None and self.sweep.outcome not in (None, "confirmed"))
        )

    def select(self, name: str, /, **labels: str) -> list[Measurement]:
        """The measurements of this name that carry all of these labels."""
        return [m for m in self.measurements if m.name == name and labels.items() <= m.labels.items()]

    def doubts_on(self, figure: Measurement) -> list[Notice]:
        """The notices that put this figure in doubt, whether or not a rule waives them."""
        if self.sweep and is_of_sweep(figure.name):  # these restate the figure that they come from
            name = self.sweep.leakage if "leakage" in figure.name else self.sweep.loss
            figure = figure.model_copy(update={"name": name})
        return [notice for notice in self.notices if notice.doubts(figure)]

    def as_json(self) -> bytes:
        text = json.dumps(self.model_dump(mode="json"), indent=1, ensure_ascii=False, allow_nan=False)
        return f"{text}\n".encode()

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.as_json())

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Read a `result.json`, or the one in a folder."""
        return read_record(cls, result_file(path), "result")


def result_file(path: str | Path) -> Path:
    return Path(path) / "result.json" if Path(path).is_dir() else Path(path)


def read_record(kind: type[R], path: Path, title: str) -> R:
    """Read a versioned JSON file, saying plainly when it is damaged or from a later release."""
    content = read_bytes(path)
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        problems = error.errors()
        for problem in problems:
            if problem["loc"] == ("schema",) and isinstance(problem["input"], int):
                raise InputError(
                    f"{path} has format {problem['input']}, and this release reads format {SCHEMA}. "
                    "Upgrade privacy-audit."
                ) from error
        where = ".".join(map(str, problems[0]["loc"]))
        raise InputError(f"{path} is not a readable {title}: {where} {problems[0]['msg']}.") from error
