"""Finds plugins by name, and turns `name:key=value` into a configured one and back."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from audit.core.errors import InputError, Problems, unknown
from audit.core.options import Plugin
from audit.core.plugins import Attack, Defense, Metric, TableAttack
from audit.core.retraining import RetrainingDefense
from audit.core.stages import DecisionDefense
from audit.core.training import TrainingDefense
from audit.core.user_code import IN_FILE, defined_in

M = TypeVar("M", bound=BaseModel)
P = TypeVar("P", bound=Plugin)

# These names of ours were once free, so a user's plugin that has one keeps it.
YIELDING = {
    "erase",
    "extraction",
    "transformers",
    "certificate",
    "explain",
    "generalize",
    "parameters",
    "parity",
    "regularize",
    "round",
}


@dataclass(frozen=True)
class Registry(Generic[P]):
    """One kind of plugin. Nothing is imported until it is asked for."""

    kind: str
    group: str
    bases: tuple[type[P], ...]

    def _entries(self) -> dict[str, set[EntryPoint]]:
        entries: dict[str, set[EntryPoint]] = {}
        for entry in entry_points(group=self.group):
            entries.setdefault(entry.name, set()).add(entry)
        for name in YIELDING & entries.keys():
            entries[name] = {own for own in entries[name] if not own.value.startswith("audit.")} or entries[
                name
            ]
        return entries

    def names(self) -> list[str]:
        return sorted(self._entries())

    def installed(self) -> Iterator[type[P]]:
        """Each that can be loaded, as one broken package must not hide the other plugins."""
        for name in self.names():
            with suppress(Exception):
                yield self.load(name)

    def load(self, name: str) -> type[P]:
        entries = self._entries().get(name)
        if not entries:
            raise unknown(self.kind, name, self.names())
        if len(entries) > 1:
            sources = " and ".join(sorted(entry.value for entry in entries))
            raise InputError(f"The {self.kind} '{name}' is registered twice, by {sources}. Uninstall one.")
        plugin = self._checked(next(iter(entries)).load(), name)
        if plugin.name != name:
            raise InputError(f"The {self.kind} registered as '{name}' calls itself '{plugin.name}'.")
        return plugin

    def create(self, given: object) -> P:
        """From `name:options`, `file.py:Class:options`, a table with a `name`, or a plugin object."""
        if isinstance(given, Mapping):
            options = dict(given)
            plugin, inline = self.parse(str(options.pop("name", "")))
            return configure(plugin, inline | options)
        if not isinstance(given, str):
            self._checked(type(given), repr(given))
            assert isinstance(given, self.bases)
            return given
        return configure(*self.parse(given))

    def parse(self, given: str) -> tuple[type[P], dict[str, str]]:
        if found := IN_FILE.fullmatch(given):
            plugin = self._checked(defined_in(Path(found["path"]), found["name"]), given)
            return plugin, parse_options(found["options"] or "")
        name, _, options = given.partition(":")
        if name.strip().endswith(".py"):
            raise InputError(f"Name the {self.kind}'s class after its file, as in {name.strip()}:MyClass.")
        return self.load(name.strip()), parse_options(options)

    def _checked(self, plugin: object, title: str) -> type[P]:
        if not (isinstance(plugin, type) and issubclass(plugin, self.bases)):
            bases = " or ".join(f"audit.{base.__name__}" for base in self.bases)
            raise InputError(f"{title} is no {self.kind}: it must derive from {bases}.")
        required = [name for name in ("name", "definitions", "threat") if name in plugin.__class_vars__]
        missing = [name for name in required if not getattr(plugin, name, None)] + sorted(
            plugin.__abstractmethods__
        )
        if missing:
            raise InputError(f"The {self.kind} {title} does not define: {', '.join(missing)}.")
        if not re.fullmatch(r"\w[\w-]*", plugin.name):
            raise InputError(f"The {self.kind} {title} needs a name made of letters, digits, - and _.")
        return plugin


AnyDefense = Defense | TrainingDefense | RetrainingDefense | DecisionDefense

DEFENSES = Registry[AnyDefense]("defense", "audit.defenses", get_args(AnyDefense))
ATTACKS = Registry("attack", "audit.attacks", (Attack,))
METRICS = Registry("metric", "audit.metrics", (Metric,))
TABLE_ATTACKS = Registry("table attack", "audit.table_attacks", (TableAttack,))

# What an audit adds by itself: two references, and each of these metrics that applies to one of its systems.
UNDEFENDED, MATCHED_NOISE = "none", "gaussian"
USUAL_METRICS = ("utility", "fairness", "mi", "epsilon", "certificate")
USUAL_TABLE_ATTACKS = ("copies", "membership", "singling-out", "linkability", "inference", "k-anonymity")
SWITCHED_METRICS = ("explain",)  # each is added by the option of its own name


def others_modules() -> set[str]:
    """Those in which other packages define plugins."""
    found = entry_points()
    groups = [group for group in found.groups if group.startswith("audit.")]
    modules = {own.module for group in groups for own in found.select(group=group)}
    return {name for name in modules if not name.startswith("audit.")}


def parse_options(text: str) -> dict[str, str]:
    options = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"Write the option '{item}' as key=value, with + between the items of a list.")
        if key in options:
            raise InputError(f"The option '{key}' is given twice.")
        options[key] = value
    return options


def configure(plugin: type[P], options: Mapping[str, Any]) -> P:
    problems = Problems()
    for key in options:
        if key not in plugin.model_fields:
            problems.add(str(unknown(f"{plugin.name} option", key, plugin.model_fields)))
    problems.raise_any()
    try:
        return plugin(**options)
    except ValidationError as error:
        raise InputError(explain(error, f"{plugin.name}:")) from error


def validated(options: type[M], given: Mapping[str, Any]) -> M:
    """A command's options, or an error that names each invalid one."""
    try:
        return options.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error, "The option ")) from error


def explain(error: ValidationError, prefix: str) -> str:
    """One line for each invalid option."""
    lines = []
    for problem in error.errors():
        message = problem["msg"].removeprefix("Value error, ")
        option = "".join(map(str, problem["loc"][:1]))
        given = f"={problem['input']}" if option and problem["type"] != "missing" else ""
        lines.append(f"{prefix}{option}{given}: {message}.".replace("::", ":"))
    return "\n".join(lines)


def option_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(option_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def setting_of(plugin: Plugin) -> str:
    """The options that differ from their defaults, and any claimed epsilon, in alphabetical order."""
    options = plugin.model_dump(mode="json", exclude_defaults=True)
    if isinstance(plugin, TrainingDefense):
        options["epsilon"] = plugin.epsilon
    return ",".join(f"{key}={option_text(value)}" for key, value in sorted(options.items()))


def strength_of(plugin: type[AnyDefense]) -> str | None:
    """The name of the option that makes a defense stronger. That option may itself be called `strength`."""
    return "strength" if "strength" in plugin.model_fields else getattr(plugin, "strength", None)


def description_of(plugin: type[Plugin]) -> str:
    return " ".join((plugin.__doc__ or "").strip().split("\n\n")[0].split())
