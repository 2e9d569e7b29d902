"""Runs a plan: model, defenses, attacks and metrics, in that order."""

from collections.abc import Callable
from dataclasses import dataclass

from audit.core.plugins import Attack, Check, Model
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
from audit.core.rows import Rows
from audit.core.space import Array
from audit.engine.bench import Bench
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
    """Only `result` is stored. The rest describes single rows, and is written on request."""

    result: Result
    systems: list[Fitted]
    model: Model | None
    records: dict[str, Array]
    decoders: dict[tuple[str, str], Callable[[Array], Array]]


def execute(plan: Plan, warnings: list[str], progress: Progress, scored: Array | None = None) -> Outcome:
    """`scored` picks the evaluation rows to use, if not all."""
    request, checks = plan.request, [*plan.metrics, *plan.attacks]
    names = [describe(subject).name for subject in plan.subjects]
    own_references = sum(has_own_reference(name) and i not in plan.unmatched for i, name in enumerate(names))
    expected = len(names) + request.references * (own_references + ("none" not in names))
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
    bench = Bench(plan, model, len(systems), warnings.append, begin, scored)
    for fitted in systems:
        bench.measure(fitted, checks)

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
        about=request.about,
        not_for_release=any(fitted.record.not_for_release for fitted in systems),
        data=_audited_data(plan),
        model=audited_model,
        defenses=[
            fitted.record.model_copy(update={"columns_sent": fitted.columns_sent}) for fitted in systems
        ],
        attacks=[audited_attack(attack) for attack in plan.attacks],
        metrics=[_audited_check(metric) for metric in plan.metrics],
        warnings=list(dict.fromkeys(warnings)),
        tasks=Tasks(computed=started, reused=0),
        charts=bench.charts,
        definitions=plan.definitions,
        measurements=bench.measurements,
    )
    return Outcome(result, systems, model, bench.records, bench.decoders)


def _audited_check(check: Check) -> AuditedCheck:
    return AuditedCheck(**dict(describe(check)), measures=list(check.definitions))


def audited_attack(attack: Attack) -> AuditedAttack:
    return AuditedAttack(**dict(_audited_check(attack)), threat=attack.threat, effort=list(attack.effort))


def _audited_data(plan: Plan) -> AuditedData:
    data = plan.data
    splits = {"training": data.training, "tuning": data.tuning, "evaluation": data.evaluation}
    return AuditedData(
        name=str(plan.request.record()["data"]),
        credit=plan.credit,
        target=data.target,
        classes=list(data.classes),
        positive=None if data.positive is None else data.classes[data.positive],
        threshold=data.decide.threshold,
        score_of=None if data.decide.threshold is None else data.classes[data.decide.score_of],
        private={name: list(values) for name, values in data.private.items()},
        splits={name: split_of(rows) for name, rows in splits.items()},
    )


def split_of(rows: Rows) -> Split:
    return Split(rows=len(rows), units=count_people(rows.unit), sha256=rows.sha256())


def _doubts_about_saved(fitted: Fitted, model_sha256: str) -> list[str]:
    if fitted.saved is None:
        return []
    if not isinstance(fitted.saved, SavedDefense):
        return [
            f"The model in {fitted.saved.folder} does not record its training rows. The figures hold only if "
            "they are this audit's. Its ledger is taken on trust, and canaries test the installed code."
        ]
    card, title, doubts = fitted.saved.card, f"The defense saved in {fitted.saved.folder} was fitted", []
    if card.model_sha256 != model_sha256:
        doubts.append(f"{title} against another model than the one audited here.")
    if card.tuning_sha256 != fitted.data.tuning.sha256():
        doubts.append(
            f"{title} on other tuning rows than this audit's. If some of them are evaluation rows now, "
            "its accuracy looks better than it is."
        )
    return doubts
