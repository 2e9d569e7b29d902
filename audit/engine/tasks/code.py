"""Which code a task runs: ours, the installed libraries', and the user's own."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

PLUGIN_PACKAGES = ("audit.attacks", "audit.defenses", "audit.metrics")
VIEWS = ("cli", "policy", "reports")  # no task runs these


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(part).digest() for part in contents))).hexdigest()


@cache
def our_version() -> str:
    """Of the source itself, as a checkout can change and keep its version number."""
    folders = [path for path in _folder("audit").iterdir() if path.is_dir() and path.name not in VIEWS]
    folders += map(_folder, PLUGIN_PACKAGES)
    return _digest({file.read_bytes() for folder in folders for file in folder.glob("**/*.py")})


def _folder(package: str) -> Path:
    spec = find_spec(package)
    assert spec is not None
    return Path(spec.origin or "").parent


@cache
def environment() -> str:
    """A package's RECORD lists its files' hashes, so a plugin reinstalled under one version counts too."""
    packages = {package.read_text("RECORD") or package.read_text("PKG-INFO") for package in distributions()}
    return _digest(
        text.encode() for text in (our_version(), sys.version, platform.machine(), *filter(None, packages))
    )


def is_users(module: str | None) -> bool:
    """Whether `environment` does not cover this module, and another machine may not have it."""
    top = (module or "builtins").partition(".")[0]
    if top == "audit" or top in sys.stdlib_module_names:
        return False
    if top == "__main__" or top not in sys.modules:
        return True
    own = vars(sys.modules.get(module or "", sys.modules[top]))
    file = own.get("__file__")
    return bool(file) and not {"site-packages", "dist-packages"} & set(Path(str(file)).parts)


def sources_near(module: str) -> str:
    """Of the files that a user's module could import only once it runs: its package's, or its folder's."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None:
        return ""
    packages = [folder for folder in Path(file).parents if (folder / "__init__.py").is_file()]
    files = packages[-1].glob("**/*.py") if packages else Path(file).parent.glob("*.py")
    return _digest(path.read_bytes() for path in files if path.is_file())
