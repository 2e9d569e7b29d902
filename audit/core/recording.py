"""Writes a command's options back for its result: as JSON, and as the command line that repeats it."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from audit.core.arguments import Option, several
from audit.core.errors import InputError
from audit.core.options import Plugin
from audit.core.registry import ATTACKS, DEFENSES, METRICS, Registry, option_text, setting_of

PLUGINS = ("defense", "attack", "metric")
JOINED_BY_PLUS = ("columns", "classes", "normalize", "image_size")
THEN = " then "  # between the defenses of a chain


def record_of(options: Mapping[str, Any]) -> dict[str, JsonValue]:
    return {
        name: _recorded(value, keeps_tables=name in (*PLUGINS, "bands")) for name, value in options.items()
    }


def _recorded(value: object, *, keeps_tables: bool) -> JsonValue:
    """An option as JSON. Data and models are recorded by their type alone."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Plugin):
        return f"{value.name}:{setting_of(value)}".rstrip(":")
    if isinstance(value, tuple) or (keeps_tables and isinstance(value, list)):
        return [_recorded(item, keeps_tables=keeps_tables) for item in value]
    if keeps_tables and isinstance(value, dict):
        return to_jsonable_python(value)
    return f"<{type(value).__name__}>"


def command_line(verb: str, options: Mapping[str, Any], declared: Mapping[str, Option]) -> str | None:
    words: list[object] = ["audit", verb]
    for name, value in options.items():
        known, flag = declared[name], declared[name].flag(name)
        if not known.kw_only:
            words.append(value)
        elif isinstance(value, bool):
            words += [flag] * (value != known.default)
        else:
            words += [word for item in _items(name, value) for word in (flag, item)]
    is_text = all(isinstance(word, str | Path | int | float) for word in words)
    return shlex.join(map(str, words)) if is_text else None


def _items(name: str, value: Any) -> tuple[object, ...]:
    """What follows each use of the option's flag."""
    if name == "bands":
        return tuple(f"{column}={option_text(edges)}" for column, edges in value.items())
    if name == "defense":
        return tuple(map(_chain, value))
    if name in PLUGINS:
        return tuple(_typed(own, ATTACKS if name == "attack" else METRICS) for own in several(value))
    if name in JOINED_BY_PLUS and value and not any("+" in str(item) or "," in str(item) for item in value):
        return (option_text(value),)
    return several(value)


def _chain(defense: object) -> object:
    links = [_typed(link, DEFENSES) for link in several(defense)]
    return THEN.join(map(str, links)) if all(isinstance(link, str | Path) for link in links) else defense


def _typed(plugin: object, registry: Registry[Any]) -> object:
    """A config's table as `name:key=value`, if that is read back as the same plugin."""
    if isinstance(plugin, dict) and plugin.get("name") in registry.names():
        options = ",".join(f"{key}={option_text(value)}" for key, value in plugin.items() if key != "name")
        text = f"{plugin['name']}:{options}" if options else plugin["name"]
        with suppress(InputError):
            if THEN not in text and registry.create(text) == registry.create(plugin):
                return text
    return plugin


def option_prefixes(names: list[str]) -> list[str]:
    """What stands before the options of each part: `drop.` or `drop-2.`, and nothing if it is alone."""
    counts = [names[:place].count(name) for place, name in enumerate(names, 1)]
    return [f"{name}{f'-{n}' * (n > 1)}." * (len(names) > 1) for name, n in zip(names, counts, strict=True)]
