"""Runs attacks and metrics on defended systems, and gathers what they yield."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import or_
from typing import Any

from audit.accounting.statement import without_refuted_proofs
from audit.core.measurement import FAILED, Estimate, Measurement
from audit.core.notices import Notice
from audit.core.plugins import Attack, Check, Metric, Model
from audit.core.registry import UNDEFENDED
from audit.core.sketch import Sketch
from audit.core.space import Array
from audit.engine.chains import CHANNEL
from audit.engine.check_tasks import (
    CheckOutput,
    Setting,
    list_further_steps,
    list_steps,
    measure,
    parts_of,
    take_step,
)
from audit.engine.keys import file_changes, store_plugin
from audit.engine.pictures import channel_chart
from audit.engine.plan import Plan
from audit.engine.systems import Failed, Fitted, System
from audit.runtime.runner import Runner
from audit.runtime.task import Task, TaskFailure, attempt
from audit.stats.certificate import without_refuted_certificates
from audit.storage.saved_chain import Saved

# Controls share their level among this many systems or a multiple of it, so that one more changes no key.
SYSTEMS_AT_A_TIME = 16


@dataclass
class Findings:
    """`records` and `decoders` describe single rows."""

    measurements: list[Measurement] = field(default_factory=list)
    charts: list[dict[str, Any]] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    sketches: list[Sketch] = field(default_factory=list)
    records: dict[str, Array] = field(default_factory=dict)
    decoders: dict[tuple[str, str], Callable[[Array], Array]] = field(default_factory=dict)


class Measurer:
    """`systems` is at least how many the audit has. `scored` picks the evaluation rows to use, if not all."""

    def __init__(
        self, plan: Plan, runner: Runner, model: Awaitable[Model | None], systems: int, scored: Array | None
    ) -> None:
        self.plan, self.runner, self.model, self.systems, self.scored = plan, runner, model, systems, scored
        self._checks = [store_plugin(check, runner.store) for check in plan.checks]
        self._outputs: dict[tuple[str, str, str], Awaitable[CheckOutput | TaskFailure]] = {}

    def on_other_rows(self, system: System, scored: Array) -> Findings:
        """The same fitted system, measured again."""
        again = Measurer(self.plan, self.runner, self.model, self.systems, scored)
        again.start(system)
        return self.runner.run(again.findings([system]))

    def start(self, system: System) -> None:
        """Its checks need not wait for any other system."""
        for check in reversed(self._checks):  # the slow ones first
            if isinstance(system, Fitted) and _applies(check, system):
                self._outputs[*system.key, check.name] = self.runner.start(self._measure(system, check))

    async def findings(self, systems: Sequence[System]) -> Findings:
        findings = Findings()
        for system in systems:
            found: list[Measurement] = []
            channel = system.system.gaussian_channel if isinstance(system, Fitted) else None
            if isinstance(system, Fitted) and channel and system.record.name != UNDEFENDED:
                findings.charts.append(system.labels | channel_chart(channel, system.data.space))
            for check in (check for check in self._checks if _applies(check, system)):
                if isinstance(system, Failed):
                    stand_ins = _stand_ins(check, system.record.name, system.failure)
                    found += [m for m in stand_ins if m not in found]
                    continue
                own = _unless_taken(await self._outputs[*system.key, check.name], found)
                if isinstance(own, TaskFailure):
                    found += _stand_ins(check, check.name, own)
                else:
                    found += own.measurements
                    _add_extras(findings, own, system, is_first=system is systems[0])
            for figure in without_refuted_certificates(without_refuted_proofs(found)):
                labels = system.labels | figure.labels
                if self.plan.request.references or labels["role"] == "subject":
                    findings.measurements.append(figure.named(figure.name, **labels))
        return findings

    async def _measure(self, fitted: Fitted, check: Check) -> CheckOutput | TaskFailure:
        """First the check's steps, which see the system without its release, and so are shared."""
        if isinstance(check, Attack) and check.on_bare_model:
            fitted = fitted.queried
            if fitted.cut and (whole := await self.model):
                fitted = replace(fitted, model=whole, data=self.plan.data, cut=None)
        setting, unreleased = self._setting(fitted), fitted.unreleased.system
        steps: dict[Hashable, Any] = {}
        for listing in (list_steps, partial(list_further_steps, steps=steps)):
            names = attempt(partial(listing, check, unreleased, setting))
            if isinstance(names, TaskFailure):
                return names
            started = {}
            for name in names:
                work = partial(take_step, type(check), name, unreleased, setting)
                started[name] = self.runner.task(
                    Task(f"Preparing {check.name}: {name}", work, file_changes(check))
                )
            for name, node in started.items():
                steps[name] = await node
            if failure := next((own for own in steps.values() if isinstance(own, TaskFailure)), None):
                return failure
        if isinstance(check, Metric) and check.reads_records:
            setting = replace(setting, records=await self._records(fitted))
        rank = 1 if isinstance(check, Attack) else 2  # nothing waits for these, and metrics are quick
        nodes = []
        for part in parts_of(check, setting):
            title = f"Measuring {check.name} on {fitted.record.name}"
            title += "" if part.attribute is None else f": {part.attribute}"
            work = partial(measure, check, fitted.system, part, steps)
            nodes.append(self.runner.task(Task(title, work, rank=rank)))
        outputs = [await node for node in nodes]
        return next((own for own in outputs if isinstance(own, TaskFailure)), None) or reduce(or_, outputs)

    async def _records(self, fitted: Fitted) -> dict[str, Array]:
        """The figures for each row, from the first attack on this system that has any."""
        for attack in self.plan.attacks:
            if attack.writes_records and _applies(attack, fitted):
                own = await self._outputs[*fitted.key, attack.name]
                if isinstance(own, CheckOutput) and own.records:
                    return own.records
        return {}

    def _setting(self, fitted: Fitted) -> Setting:
        request, saved = self.plan.request, any(isinstance(own, Saved) for own in fitted.chain.at("model"))
        return Setting(
            fitted.data,
            self.plan.data if fitted.cut else fitted.data,
            self.scored,
            request.seed,
            request.min_group_size,
            -(-self.systems // SYSTEMS_AT_A_TIME) * SYSTEMS_AT_A_TIME,
            request.references,
            trained_here=not saved if fitted.training else fitted.chain.retrains or not self.plan.trained,
        )


def _applies(check: Check, system: System) -> bool:
    """A subject that lacks what a chosen check needs was refused. A reference is passed over."""
    provided = system.chain.provides
    if isinstance(system, Fitted) and system.system.gaussian_channel is None:
        provided -= {CHANNEL}
    return check.needs <= provided and (check.on_references or system.record.role == "subject")


def _unless_taken(own: CheckOutput | TaskFailure, earlier: list[Measurement]) -> CheckOutput | TaskFailure:
    taken = {(m.name, frozenset(m.labels.items())) for m in earlier}
    for figure in () if isinstance(own, TaskFailure) else own.measurements:
        if (figure.name, frozenset(figure.labels.items())) in taken:
            return TaskFailure(f"Another plugin gives {figure.name} with the same labels.")
    return own


def _stand_ins(check: Check, plugin: str, failure: TaskFailure) -> list[Measurement]:
    """One for each name, so that no rule passes for want of a figure."""
    return [
        Estimate.invalid(failure.reason, n=0).named(name, **{FAILED: plugin}) for name in check.definitions
    ]


def _add_extras(findings: Findings, own: CheckOutput, system: System, *, is_first: bool) -> None:
    findings.notices += [notice.limited_to(system.names) for notice in own.notices]
    if system.record.role == "subject":
        findings.sketches += [s.model_copy(update={"labels": system.names | s.labels}) for s in own.sketches]
    findings.charts += [system.labels | note for note in own.notes]
    findings.records |= own.records if is_first else {}
    findings.decoders |= {system.key: own.decoders[-1]} if own.decoders else {}
