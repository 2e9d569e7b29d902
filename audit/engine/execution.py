"""Runs a plan: model, defenses, attacks and metrics, in that order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from audit.accounting.statement import without_refuted_proofs
from audit.core.measurement import Measurement
from audit.core.plugins import Check, Context
from audit.core.randomness import stream
from audit.core.result import (
    AuditedAttack,
    AuditedCheck,
    AuditedData,
    AuditedModel,
    Result,
    Split,
    Tasks,
)
from audit.core.space import Array
from audit.engine.pictures import channel_chart
from audit.engine.plan import Plan
from audit.engine.provenance import stamp
from audit.engine.saved import SavedDefense
from audit.engine.subjects import describe
from audit.engine.systems import Fitted, fit_systems, has_own_reference
from audit.stats.intervals import count_people

Progress = Callable[[str, int, int], None]
"""Told what is starting, how many tasks are done, and about how many there are."""


@dataclass(frozen=True)
class Outcome:
    result: Result
    systems: list[Fitted]
    records: dict[str, Array]  # figures for single rows, which never enter the result


def execute(plan: Plan, warnings: list[str], progress: Progress) -> Outcome:
    request, data, checks = plan.request, plan.data, [*plan.metrics, *plan.attacks]
    names = [describe(subject).name for subject in plan.subjects]
    expected = len(names) + request.references * (sum(map(has_own_reference, names)) + ("none" not in names))
    started = 0

    def begin(title: str) -> None:
        nonlocal started
        progress(title, started, 1 + expected * (1 + len(checks)))
        started += 1

    model = None
    if plan.obtain_model:
        begin("Training the model")
        model = plan.obtain_model(stream(request.seed, "model"))
    systems = fit_systems(plan, model, begin)

    measurements: list[Measurement] = []
    charts: list[dict[str, Any]] = []
    shared: dict[int, dict[Any, Any]] = {id(fitted.data): {} for fitted in systems}
    records: dict[str, Array] = {}

    def record(origin: Array, columns: dict[str, Array]) -> None:
        if fitted is systems[0]:
            records.update(origin=origin, **columns)

    for fitted in systems:
        system, notes, found = fitted.system, list[dict[str, Any]](), list[Measurement]()
        context = Context(
            fitted.data,
            request.min_group_size,
            len(systems),
            request.references,
            warnings.append,
            notes.append,
            record,
            request.seed,
            shared[id(fitted.data)],
        )
        if system.gaussian_channel is not None and fitted.record.name != "none":
            notes.append(channel_chart(system.gaussian_channel, data.space))
        for check in checks:
            if _applies(check, fitted):
                begin(f"Measuring {check.name} on {fitted.record.name}")
                found += check.measure(system, context)
        for figure in without_refuted_proofs(found):
            labels = fitted.labels | figure.labels
            if request.references or labels["role"] == "subject":
                measurements.append(figure.named(figure.name, **labels))
        charts += [fitted.labels | note for note in notes]

    audited_model = AuditedModel(
        name=str(request.record()["model"]) if model else systems[0].record.name,
        sha256=(model or systems[0].model).sha256(),
    )
    for fitted in systems:
        warnings += _doubts_about_saved(fitted, audited_model.sha256)
    result = Result(
        **stamp(),
        command=request.command(),
        options=request.record(),
        seed=request.seed,
        not_for_release=any(fitted.record.not_for_release for fitted in systems),
        data=_audited_data(plan),
        model=audited_model,
        defenses=[fitted.record for fitted in systems],
        attacks=[
            AuditedAttack(**dict(_audited_check(attack)), threat=attack.threat) for attack in plan.attacks
        ],
        metrics=[_audited_check(metric) for metric in plan.metrics],
        warnings=list(dict.fromkeys(warnings)),
        tasks=Tasks(computed=started, reused=0),
        charts=charts,
        definitions={name: meaning for check in checks for name, meaning in check.definitions.items()},
        measurements=measurements,
    )
    return Outcome(result, systems, records)


def _applies(check: Check, fitted: Fitted) -> bool:
    """A subject that lacks what a chosen check needs was refused. A reference is passed over."""
    system = fitted.system
    present = {"training": system.training, "gaussian_channel": system.gaussian_channel}
    is_able = all(present.get(need, True) is not None for need in check.needs)
    return is_able and (check.on_references or fitted.record.role == "subject")


def _audited_check(check: Check) -> AuditedCheck:
    return AuditedCheck(**dict(describe(check)), measures=list(check.definitions))


def _audited_data(plan: Plan) -> AuditedData:
    data = plan.data
    splits = {"training": data.training, "tuning": data.tuning, "evaluation": data.evaluation}
    return AuditedData(
        name=str(plan.request.record()["data"]),
        credit=plan.credit,
        target=data.target,
        classes=list(data.classes),
        positive=None if data.positive is None else data.classes[data.positive],
        private={name: list(values) for name, values in data.private.items()},
        splits={
            name: Split(rows=len(rows), units=count_people(rows.unit), sha256=rows.sha256())
            for name, rows in splits.items()
        },
    )


def _doubts_about_saved(fitted: Fitted, model_sha256: str) -> list[str]:
    if fitted.saved is None:
        return []
    title, doubts = f"The defense saved in {fitted.saved.folder} was fitted", []
    if isinstance(fitted.saved, SavedDefense) and fitted.saved.card.model_sha256 != model_sha256:
        doubts.append(f"{title} against another model than the one audited here.")
    if fitted.saved.card.tuning_sha256 == fitted.tuning_sha256:
        return doubts
    if fitted.training:
        return [f"{title} on other tuning rows. The figures hold only if its training rows are this audit's."]
    return [
        *doubts,
        f"{title} on other tuning rows than this audit's. If some of them are evaluation rows now, "
        "its accuracy looks better than it is.",
    ]
