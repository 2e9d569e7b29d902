"""Runs attacks and metrics on defended systems, and gathers what they yield."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from audit.accounting.statement import without_refuted_proofs
from audit.core.channel import GaussianChannel
from audit.core.measurement import Measurement
from audit.core.plugins import Attack, Check, Context, DefendedSystem, Model
from audit.core.rows import Dataset
from audit.core.space import Array
from audit.engine.pictures import channel_chart
from audit.engine.plan import Plan
from audit.engine.systems import Fitted


@dataclass
class Bench:
    """`systems` counts those in the audit. `scored` picks the evaluation rows to use, if not all."""

    plan: Plan
    model: Model | None
    systems: int
    warn: Callable[[str], None]
    begin: Callable[[str], None]
    scored: Array | None = None
    measurements: list[Measurement] = field(default_factory=list)
    charts: list[dict[str, Any]] = field(default_factory=list)
    records: dict[str, Array] = field(default_factory=dict)
    decoders: dict[tuple[str, str], Callable[[Array], Array]] = field(default_factory=dict)
    _shared: dict[int, dict[Hashable, Any]] = field(default_factory=lambda: defaultdict(dict))

    def measure(self, fitted: Fitted, checks: Sequence[Check]) -> None:
        found: list[Measurement] = []
        if fitted.system.gaussian_channel is not None and fitted.record.name != "none":
            self.charts.append(
                fitted.labels | channel_chart(fitted.system.gaussian_channel, fitted.data.space)
            )
        for check in checks:
            if _applies(check, fitted):
                self.begin(f"Measuring {check.name} on {fitted.record.name}")
                system, data = fitted.system, fitted.data
                if fitted.cut and self.model and isinstance(check, Attack) and check.on_bare_model:
                    data = self.plan.data
                    system = DefendedSystem(self.model, GaussianChannel.identity(data.space.size))
                found += check.measure(system, self._context(fitted, data))
        for figure in without_refuted_proofs(found):
            labels = fitted.labels | figure.labels
            if self.plan.request.references or labels["role"] == "subject":
                self.measurements.append(figure.named(figure.name, **labels))

    def _context(self, fitted: Fitted, data: Dataset) -> Context:
        request, is_first = self.plan.request, not self.measurements

        def record(origin: Array, columns: dict[str, Array]) -> None:
            if is_first:
                self.records.update(origin=origin, **columns)

        own = self._narrowed(data)
        return Context(
            data=own,
            inputs=self._narrowed(self.plan.data) if data.space.kind == "layer" else own,
            min_group_size=request.min_group_size,
            systems=self.systems,
            references=request.references,
            warn=self.warn,
            note=lambda note: self.charts.append(fitted.labels | note),
            record=record,
            illustrate=lambda decoder: self.decoders.update({fitted.key: decoder}),
            _seed=request.seed,
            _shared=self._shared[id(data)],
        )

    def _narrowed(self, data: Dataset) -> Dataset:
        return data if self.scored is None else replace(data, evaluation=data.evaluation[self.scored])


def _applies(check: Check, fitted: Fitted) -> bool:
    """A subject that lacks what a chosen check needs was refused. A reference is passed over."""
    present = {"training": fitted.training, "gaussian_channel": fitted.system.gaussian_channel}
    is_able = all(present.get(need, True) is not None for need in check.needs)
    return is_able and (check.on_references or fitted.record.role == "subject")
