"""Writes a command's options back for its result: as JSON, and as the command line that repeats it."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from audit.core.arguments import Option, several
from audit.core.options import Plugin
from audit.core.registry import option_text, setting_of

PLUGINS = ("defense", "attack", "metric")
JOINED_BY_PLUS = ("columns", "classes", "normalize", "image_size")
THEN = " then "  # between the defenses of a chain
PLAIN = re.compile(r"[\w./-]+")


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
        return tuple(map(_typed, several(value)))
    if name in JOINED_BY_PLUS and value and not any("+" in str(item) or "," in str(item) for item in value):
        return (option_text(value),)
    return several(value)


def _chain(defense: object) -> object:
    links = [_typed(link) for link in several(defense)]
    return THEN.join(map(str, links)) if all(isinstance(link, str | Path) for link in links) else defense


def _typed(plugin: object) -> object:
    """A config's table as `name:key=value`, if that says the same."""
    if not isinstance(plugin, dict):
        return plugin
    options = {key: value for key, value in plugin.items() if key != "name"}
    lists = [value if isinstance(value, list) and value else [value] for value in options.values()]
    items = [plugin.get("name"), *(item for own in lists for item in own)]
    if not all(isinstance(item, str | int | float) and PLAIN.fullmatch(str(item)) for item in items):
        return plugin
    text = ",".join(f"{key}={option_text(value)}" for key, value in options.items())
    return f"{plugin['name']}:{text}".rstrip(":")


def option_prefixes(names: list[str]) -> list[str]:
    """What stands before the options of each part: `drop.` or `drop-2.`, and nothing if it is alone."""
    counts = [names[:place].count(name) for place, name in enumerate(names, 1)]
    return [f"{name}{f'-{n}' * (n > 1)}." * (len(names) > 1) for name, n in zip(names, counts, strict=True)]
