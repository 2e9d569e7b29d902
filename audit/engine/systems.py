"""Fits the defenses that were asked for, and the references that they are compared with."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from audit.core.plugins import Defense, FittedDefense, Model
from audit.core.randomness import stream
from audit.core.result import AuditedDefense
from audit.engine.plan import Plan, describe
from audit.engine.registry import DEFENSES
from audit.engine.saved import SavedDefense
from audit.models.cost import Cost


@dataclass(frozen=True)
class Fitted:
    record: AuditedDefense
    defense: FittedDefense
    saved: SavedDefense | None = None

    @property
    def labels(self) -> dict[str, str]:
        return {"defense": self.record.name, "setting": self.record.setting, "role": self.record.role}

    @property
    def key(self) -> tuple[str, str]:
        return self.record.name, self.record.setting

    def with_record(self, **changes: str) -> "Fitted":
        return replace(self, record=self.record.model_copy(update=changes))


def needs_match(name: str) -> bool:
    return name not in ("none", "gaussian")


def fit_systems(plan: Plan, model: Model, begin: Callable[[str], None]) -> list[Fitted]:
    """The subjects in the order given, then the references."""
    data, seed = plan.data, plan.request.seed

    def fit(defense: Defense | SavedDefense, role: str) -> Fitted:
        record = AuditedDefense(**dict(describe(defense)), role=role)
        if isinstance(defense, SavedDefense):
            return Fitted(record, defense.fitted, defense).with_record(saved_from=str(defense.folder))
        begin(f"Fitting {record.name}")
        rng = stream(seed, "fit", record.name, record.setting)
        return Fitted(record, defense.fit(model, data.space, data.tuning, rng))

    subjects = [fit(subject, "subject") for subject in plan.subjects]
    keys = [subject.key for subject in subjects]
    for index, subject in enumerate(subjects):
        if subject.saved and keys.count(subject.key) > 1:
            setting = f"{subject.record.setting},saved={index + 1}".lstrip(",")
            subjects[index] = subject.with_record(setting=setting)
    if not plan.request.references:
        return subjects

    systems = {subject.key: subject for subject in subjects}
    cost = Cost(model, data.tuning, "accuracy", stream(seed, "match"))
    if ("none", "") not in systems:
        systems["none", ""] = fit(DEFENSES.create("none"), "reference")
    for subject in subjects:
        if needs_match(subject.record.name):
            loss = min(max(round(cost.of(subject.defense), 4), 0.0), 0.9999)
            gaussian = DEFENSES.create(f"gaussian:accuracy_loss={loss}")
            key = ("gaussian", describe(gaussian).setting)
            if key not in systems:
                systems[key] = fit(gaussian, "reference")
            systems[subject.key] = subject.with_record(matched=key[1])
    return list(systems.values())
