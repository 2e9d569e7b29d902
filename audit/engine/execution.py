"""Runs a plan: model, defenses, attacks and metrics, in that order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from audit.core.measurement import Measurement
from audit.core.plugins import Check, Context, DefendedSystem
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
from audit.engine.plan import Plan, describe
from audit.engine.provenance import stamp
from audit.engine.systems import Fitted, fit_systems, needs_match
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
    expected = len(names) + request.references * (sum(map(needs_match, names)) + ("none" not in names))
    started = 0

    def begin(title: str) -> None:
        nonlocal started
        progress(title, started, 1 + expected * (1 + len(checks)))
        started += 1

    begin("Training the model")
    model = plan.obtain_model(stream(request.seed, "model"))
    systems = fit_systems(plan, model, begin)

    measurements: list[Measurement] = []
    charts: list[dict[str, Any]] = []
    shared: dict[Any, Any] = {}
    records: dict[str, Array] = {}

    def record(origin: Array, columns: dict[str, Array]) -> None:
        records.update(origin=origin, **columns)

    for fitted in systems:
        system, notes = DefendedSystem(model, fitted.defense), list[dict[str, Any]]()
        context = Context(
            data,
            request.min_group_size,
            len(systems),
            warnings.append,
            notes.append,
            record,
            request.seed,
            shared,
        )
        if system.gaussian_channel is not None and fitted.record.name != "none":
            notes.append(channel_chart(system.gaussian_channel, data.space))
        for check in checks:
            begin(f"Measuring {check.name} on {fitted.record.name}")
            for figure in check.measure(system, context):
                labels = fitted.labels | figure.labels
                if request.references or labels["role"] == "subject":
                    measurements.append(figure.named(figure.name, **labels))
        charts += [fitted.labels | note for note in notes]

    audited, model_sha256 = _audited_data(plan), model.sha256()
    for fitted in systems:
        warnings += _doubts_about_saved(fitted, model_sha256, audited.splits["tuning"].sha256)
    result = Result(
        **stamp(),
        command=request.command(),
        options=request.record(),
        seed=request.seed,
        data=audited,
        model=AuditedModel(name=str(request.record()["model"]), sha256=model_sha256),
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


def _doubts_about_saved(fitted: Fitted, model_sha256: str, tuning_sha256: str) -> list[str]:
    if fitted.saved is None:
        return []
    card, title = fitted.saved.card, f"The defense saved in {fitted.saved.folder} was fitted"
    doubts = []
    if card.model_sha256 != model_sha256:
        doubts.append(f"{title} against another model than the one audited here.")
    if card.tuning_sha256 != tuning_sha256:
        doubts.append(
            f"{title} on other tuning rows than this audit's. If some of them are evaluation rows now, "
            "its accuracy looks better than it is."
        )
    return doubts
