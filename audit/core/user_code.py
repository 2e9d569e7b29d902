"""Loads what a user names as `file.py:name`."""

import hashlib
import importlib.util
import os
import re
import sys
from pathlib import Path

from audit.core.errors import InputError, unknown

IN_FILE = re.compile(r"(?P<path>.+\.py):(?P<name>\w+)(?::(?P<options>.*))?", re.DOTALL)


def defined_in(path: Path, name: str) -> object:
    """The file runs as a script would: it can import its neighbours."""
    # The cache finds the file's classes by the module's name, so that must not vary.
    place = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:16]
    spec = importlib.util.spec_from_file_location(f"audit_user_{place}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no file {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder := str(path.parent.resolve()))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    if not hasattr(module, name):
        own = [n for n, value in vars(module).items() if getattr(value, "__module__", None) == spec.name]
        raise unknown(f"name in {path}", name, own)
    return getattr(module, name)
