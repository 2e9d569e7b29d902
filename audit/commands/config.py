"""The options of `audit run` in a TOML file."""

from pathlib import Path
from typing import Any

from audit.commands.options import EXTRAS, RunOptions
from audit.core.arguments import several
from audit.core.errors import Problems, unknown
from audit.core.recording import PLUGINS, THEN
from audit.core.registry import DEFENSES, option_text, parse_options
from audit.core.user_code import IN_FILE
from audit.data.bundled import BUNDLED
from audit.data.encoders import TFIDF
from audit.data.readers.text import read_toml
from audit.text.hub import PREFIX

KNOWN = {name: known for name, known in RunOptions.declared.items() if name != "progress"}  # it is a function
FILES = [name for name, known in KNOWN.items() if known.is_file]


def read_config(path: str | Path) -> dict[str, Any]:
    """A config file's keywords for `audit.run` or `audit.sweep`, with paths taken from its folder."""
    path = Path(path)
    options = {key.replace("-", "_"): value for key, value in read_toml(path, "config").items()}
    for name, known in KNOWN.items():
        if known.default is True and f"no_{name}" in options:
            options[name] = not options.pop(f"no_{name}")
    problems = Problems()
    for key, value in options.items():
        if key not in KNOWN:
            problems.add(str(unknown(f"option in {path}", key, KNOWN)))
        elif key == "policy" and value and isinstance(value, list) and all(isinstance(v, str) for v in value):
            options[key] = [str(path.parent / file) for file in value]
        elif key in FILES and not isinstance(value, str):
            problems.add(f"{path}: {key} must be text in quotes.")
        elif key in EXTRAS and not isinstance(value, bool):
            problems.add(f"{path}: {key} must be true or false.")
    if options.get("trust_model"):
        problems.add(f"{path}: a file cannot vouch for a model. Give --trust-model yourself.")
    problems.raise_any()
    for key in (key for key in FILES if isinstance(options.get(key), str)):
        options[key] = options[key] if _is_name(key, options[key]) else str(path.parent / options[key])
    for key in options.keys() & PLUGINS:
        options[key] = _plugin(list(several(options[key])), path.parent, is_defense=key == "defense")
    return options


def _is_name(key: str, value: str) -> bool:
    """Of bundled data, a recipe, a model on the hub or the built-in encoder, where a path could stand too."""
    if key == "data":
        return value in BUNDLED
    if key == "model":
        return value.partition(":")[0].replace("-", "").isalnum()
    return value.startswith(PREFIX) or (key == "encoder" and value.casefold() == TFIDF)


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # a chain's text can be too long for a file's name
        return False


def _plugin(given: object, folder: Path, *, is_defense: bool) -> object:
    """With its own file, its saved folder and its bounds taken from `folder`. So is each link of a chain."""
    if isinstance(given, list):
        return [_plugin(link, folder, is_defense=is_defense) for link in given]
    if isinstance(given, dict):
        named = {"name": _plugin(given["name"], folder, is_defense=False)} if "name" in given else {}
        return given | named | ({"bounds": str(folder / str(given["bounds"]))} if "bounds" in given else {})
    if not isinstance(given, str):
        return given
    if is_defense and THEN in given and not _is_folder(folder / given):
        return THEN.join(str(_plugin(link.strip(), folder, is_defense=True)) for link in given.split(THEN))
    if IN_FILE.fullmatch(given):
        return str(folder / given)
    name, _, text = given.partition(":")
    if is_defense and name not in DEFENSES.names():
        return str((folder / given).absolute()) if _is_folder(folder / given) else given
    options = parse_options(text)
    if "bounds" not in options:
        return given
    options["bounds"] = str(folder / options["bounds"])
    return f"{name}:" + ",".join(f"{key}={option_text(value)}" for key, value in options.items())
