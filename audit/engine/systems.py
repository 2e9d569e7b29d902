"""Fits the defenses that were asked for, and the references that they are compared with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from audit.core.channel import GaussianChannel
from audit.core.errors import InputError
from audit.core.plugins import DefendedSystem, Defense, FittedDefense, Model
from audit.core.randomness import stream
from audit.core.result import AuditedDefense
from audit.core.rows import Dataset
from audit.core.training import Training, TrainingDefense, train
from audit.data.public import PublicData
from audit.engine.cuts import AtCut, at_cut
from audit.engine.plan import Plan
from audit.engine.registry import DEFENSES, configure
from audit.engine.saved import SavedDefense
from audit.engine.saved_model import SavedModel
from audit.engine.subjects import Saved, Subject, Trains, cut_of, describe
from audit.models.cost import Cost, Ruled
from audit.models.defended import DefendedModel


@dataclass(frozen=True)
class Fitted:
    """`data` holds the audit's rows in the encoding that this system takes."""

    record: AuditedDefense
    data: Dataset
    model: Model
    defense: FittedDefense
    training: Training | None = None
    saved: Saved | None = None
    cut: AtCut | None = None

    @property
    def system(self) -> DefendedSystem:
        return DefendedSystem(self.model, self.defense, self.training)

    @property
    def labels(self) -> dict[str, str]:
        return {"defense": self.record.name, "setting": self.record.setting, "role": self.record.role}

    @property
    def key(self) -> tuple[str, str]:
        return self.record.name, self.record.setting

    @property
    def columns_sent(self) -> list[str] | None:
        channel, space = self.system.gaussian_channel, self.data.space
        if channel is None or space.kind != "table":
            return None
        return [space.columns[part].name for part in np.unique(space.parts[channel.keep])]

    def with_record(self, **changes: str | bool) -> "Fitted":
        return replace(self, record=self.record.model_copy(update=changes))


def has_own_reference(name: str) -> bool:
    return name not in ("none", "gaussian")


def fit_systems(plan: Plan, model: Model | None, begin: Callable[[str], None]) -> list[Fitted]:
    """The subjects in the order given, then the references. Only training defenses do without `model`."""
    data, seed = plan.data, plan.request.seed

    @cache
    def place(cut: str | None) -> tuple[Model, Dataset, AtCut | None]:
        assert model is not None
        if cut is None:
            return model, data, None
        halves = at_cut(model, cut, data)
        return halves.tail, halves.data, halves

    def fit(defense: Subject, role: str) -> Fitted:
        record = AuditedDefense(**dict(describe(defense)), role=role, cut=cut_of(defense))
        own_model, own_data, halves = place(record.cut)
        if isinstance(defense, SavedDefense):
            if defense.card.cut and defense.card.cut.space.shape != own_data.space.shape:
                raise InputError(f"The defense in {defense.folder} was fitted on a layer of another shape.")
            return Fitted(record, own_data, own_model, defense.fitted, saved=defense, cut=halves)
        assert isinstance(defense, Defense)
        begin(f"Fitting {record.name}")
        rng = stream(seed, "fit", record.name, record.setting)
        fitted = defense.fit(Ruled(own_model, data.decide), own_data.space, own_data.tuning, rng)
        return Fitted(record, own_data, own_model, fitted, cut=halves)

    subjects = [
        _train(subject, plan.public[index], plan, begin)
        if isinstance(subject, Trains)
        else fit(subject, "subject")
        for index, subject in enumerate(plan.subjects)
    ]
    keys = [subject.key for subject in subjects]
    for index, subject in enumerate(subjects):
        if subject.saved:
            repeated = f",saved={index + 1}" if keys.count(subject.key) > 1 else ""
            setting = f"{subject.record.setting}{repeated}".lstrip(",")
            subjects[index] = subject.with_record(setting=setting, saved_from=str(subject.saved.folder))
    if not plan.request.references or model is None:
        return subjects

    systems = {subject.key: subject for subject in subjects}
    if ("none", "") not in systems:
        systems["none", ""] = fit(DEFENSES.create("none"), "reference")
    for index, subject in enumerate(subjects):
        if subject.training and subject.training.noiseless:
            twin = _trained(subject.training.noiseless, subject.data, "reference")
            systems.setdefault(twin.key, twin)
            systems[subject.key] = subject.with_record(noiseless=twin.record.setting)
        elif not subject.training and has_own_reference(subject.record.name) and index not in plan.unmatched:
            cost = Cost(
                Ruled(subject.model, data.decide), subject.data.tuning, "accuracy", stream(seed, "match")
            )
            loss = min(max(round(cost.of(subject.defense), 4), 0.0), 0.9999)
            gaussian = configure(
                DEFENSES.load("gaussian"), {"accuracy_loss": loss, "cut": subject.record.cut}
            )
            key = ("gaussian", describe(gaussian).setting)
            if key not in systems:
                systems[key] = fit(gaussian, "reference")
            systems[subject.key] = subject.with_record(matched=key[1])
    return list(systems.values())


def _train(subject: Trains, public: PublicData, plan: Plan, begin: Callable[[str], None]) -> Fitted:
    """The noise comes from the operating system, unless the user gave a seed."""
    data, described = public.data, describe(subject)
    task = public.domain, public.places, len(data.classes)
    seeded = stream(plan.request.seed, "fit", described.name, described.setting)
    begin(f"Training {described.name}")
    if isinstance(subject, SavedModel):
        training = Training(subject.defense, subject.model, subject.card.ledger, *task)
    else:
        training = train(
            subject, data.training, *task, seeded if plan.request.fixes_noise else np.random.default_rng()
        )
    twin: TrainingDefense | None = training.defense.without_noise()
    if twin is not None and training.claims:
        rng = stream(plan.request.seed, "fit", twin.name, describe(twin).setting)
        training = replace(training, noiseless=train(twin, data.training, *task, rng))
    fitted = _trained(training, data, "subject")
    if isinstance(subject, SavedModel):
        return replace(fitted, saved=subject).with_record(not_for_release=subject.card.not_for_release)
    return fitted.with_record(not_for_release=plan.request.fixes_noise and training.claims)


def _trained(training: Training, data: Dataset, role: str) -> Fitted:
    model = DefendedModel(training)
    record = AuditedDefense(
        **dict(describe(training.defense)), role=role, trains=True, model_sha256=model.sha256()
    )
    return Fitted(record, data, model, GaussianChannel.identity(data.space.size), training)
