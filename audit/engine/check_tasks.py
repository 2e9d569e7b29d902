"""The tasks of one attack or metric on one system, as a worker runs them."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic_core import to_json

from audit.core.measurement import Measurement
from audit.core.notices import UNTYPED, Notice
from audit.core.plugins import Check, Context, DefendedSystem
from audit.core.rows import Dataset
from audit.core.sketch import Sketch
from audit.core.space import Array
from audit.runtime.task import one_thread

T = TypeVar("T")


def is_built_in(plugin: type) -> bool:
    return plugin.__module__.startswith("audit.")


def own_copy(rows: T, plugin: type) -> T:
    """A copy, unless the plugin is ours. One that changed the rows would spoil other tasks, and the cache."""
    return rows if is_built_in(plugin) else deepcopy(rows)


@dataclass
class CheckOutput:
    """What a check measured, and what it gave its context."""

    measurements: list[Measurement] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    sketches: list[Sketch] = field(default_factory=list)
    notes: list[dict[str, Any]] = field(default_factory=list)
    records: dict[str, Array] = field(default_factory=dict)
    decoders: list[Callable[[Array], Array]] = field(default_factory=list)

    def __or__(self, later: "CheckOutput") -> "CheckOutput":
        lists = {name: own + vars(later)[name] for name, own in vars(self).items() if name != "records"}
        return CheckOutput(**lists, records=self.records | later.records)


@dataclass(frozen=True)
class Setting:
    """What a `Context` is made from. `scored` picks the evaluation rows to use, if not all."""

    data: Dataset
    inputs: Dataset
    scored: Array | None
    seed: int
    min_group_size: int
    systems: int
    references: bool
    trained_here: bool
    records: Mapping[str, Array] = field(default_factory=dict)
    attribute: str | None = None

    def context(self, check: type[Check], into: CheckOutput, steps: Mapping[Hashable, Any]) -> Context:
        data, inputs = own_copy((self._narrowed(self.data), self._narrowed(self.inputs)), check)
        return Context(
            data=data,
            inputs=inputs,
            min_group_size=self.min_group_size,
            systems=self.systems,
            references=self.references,
            trained_here=self.trained_here,
            steps=steps,
            warn=lambda given: into.notices.append(
                given if isinstance(given, Notice) else Notice(name=UNTYPED, cause=str(given))
            ),
            note=into.notes.append,
            record=lambda origin, columns: into.records.update(origin=origin, **columns),
            illustrate=into.decoders.append,
            _seed=self.seed,
            _sketches=into.sketches,
            records=own_copy(self.records, check),
            _attribute=self.attribute,
        )

    def _narrowed(self, data: Dataset) -> Dataset:
        return data if self.scored is None else replace(data, evaluation=data.evaluation[self.scored])


def parts_of(check: Check, setting: Setting) -> list[Setting]:
    """One for each task that measures. A user's subclass may not know that it could be split."""
    if check._by_attribute and is_built_in(type(check)) and len(setting.data.private) > 1:
        return [replace(setting, attribute=name) for name in setting.data.private]
    return [setting]


def list_steps(check: Check, system: DefendedSystem, setting: Setting) -> list[Hashable]:
    if type(check).steps is Check.steps:  # no need to copy the rows
        return []
    return list(dict.fromkeys(check.steps(system, setting.context(type(check), CheckOutput(), {}))))


def list_further_steps(
    check: Check, system: DefendedSystem, setting: Setting, steps: Mapping[Hashable, Any]
) -> list[Hashable]:
    if type(check).further_steps is Check.further_steps:
        return []
    with one_thread("cpu"):
        return list(check.further_steps(system, setting.context(type(check), CheckOutput(), steps)))


def take_step(check: type[Check], name: Hashable, system: DefendedSystem, setting: Setting) -> Any:
    return check.step(name, system, setting.context(check, CheckOutput(), {}))


def measure(
    check: Check, system: DefendedSystem, setting: Setting, steps: Mapping[Hashable, Any]
) -> CheckOutput:
    """Raises here what would otherwise keep the whole result from being written."""
    found = CheckOutput()
    context = setting.context(type(check), found, steps)
    found.measurements += check.measure(system.among(context.data), context)
    for (name, labels), count in Counter(
        (m.name, frozenset(m.labels.items())) for m in found.measurements
    ).items():
        if name not in check.definitions:
            raise ValueError(f"the measurement {name} has no definition")
        if count > 1:
            raise ValueError(f"{name} occurs twice with the labels {dict(sorted(labels))}")
    to_json(found.notes)
    return found
