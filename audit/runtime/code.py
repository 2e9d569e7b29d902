"""Which code a task runs: ours, the installed libraries', and the user's own."""

import csv
import hashlib
import platform
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions, version
from importlib.util import find_spec
from pathlib import Path

PLUGIN_PACKAGES = ("audit.attacks", "audit.defenses", "audit.metrics")
IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
VIEWS = ("cli", "commands", "policy", "reports")  # no task runs these
USUAL_FOLDERS = {"site-packages", "dist-packages"}
LIBRARIES = ("privacy-audit", "torch", "scikit-learn", "numpy", "scipy", "pandas", "opacus")


_version = cache(version)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: _version(name) for name in LIBRARIES}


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


def environment() -> str:
    return _environment(tuple(sys.path))


@cache
def _environment(path: tuple[str, ...]) -> str:
    """A package's RECORD lists its files' hashes, so a plugin reinstalled under one version counts too."""
    packages = {
        own.read_text("RECORD") or own.read_text("PKG-INFO") for own in distributions(path=list(path))
    }
    return _digest(
        text.encode() for text in (our_version(), sys.version, platform.machine(), *filter(None, packages))
    )


def is_users(module: str | None) -> bool:
    """Whether `environment` does not cover this module, and another machine may not have it."""
    top = (module or "builtins").partition(".")[0]
    if top == "audit" or top in sys.stdlib_module_names or top.startswith("_sysconfigdata"):
        return False  # the last is Python's too, and is named for the platform
    if top == "__main__" or top not in sys.modules:
        return True
    own = vars(sys.modules.get(module or "", sys.modules[top]))
    file = own.get("__file__")
    return bool(file) and not _is_installed(Path(str(file)))


def sources_near(module: str) -> str:
    """Of the files that a user's module could import only once it runs.

    Those are its package's or its folder's, and the user's other packages that any of them names.
    """
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None:
        return ""
    return _with_imports(_files_near(Path(file)))


def sources_of(imports: Iterable[str]) -> str:
    """Of the user's own packages among these top-level names, which need not be loaded yet."""
    return _with_imports({file for name in imports for file in _files_of(name)})


def _with_imports(files: set[Path]) -> str:
    sources, names, waiting = dict[Path, bytes](), set[bytes](), set(files)
    while waiting:
        file = waiting.pop()
        sources[file] = file.read_bytes()
        new = set(IMPORT.findall(sources[file])) - names
        names |= new
        waiting |= {found for name in new for found in _files_of(name.decode())} - sources.keys()
    return _digest(sources.values())


def _files_near(file: Path) -> set[Path]:
    packages = [folder for folder in file.parents if (folder / "__init__.py").is_file()]
    files = packages[-1].glob("**/*.py") if packages else file.parent.glob("*.py")
    return set(filter(Path.is_file, files))


def _files_of(name: str) -> set[Path]:
    """None for a library, or for a module that is not there."""
    is_ours = name in ("", "audit", "__main__") or name in sys.stdlib_module_names
    try:
        spec = None if is_ours else find_spec(name)
    except ValueError:  # it is loaded, but from no file
        return set()
    folders = list(spec.submodule_search_locations or ()) if spec else []
    places = folders or ([spec.origin or ""] if spec else [])
    own = [Path(place) for place in places if not _is_installed(Path(place, "__init__.py"))]
    files = (file for place in own for file in (place, *place.glob("**/*.py")))
    return {file for file in files if file.is_file() and not _is_installed(file)}


def _is_installed(file: Path) -> bool:
    """In the usual place, or by `pip install --target` in a folder on PYTHONPATH."""
    if USUAL_FOLDERS & set(file.parts):
        return True
    return str(file.absolute()) in _recorded(tuple(sys.path))


@cache
def _recorded(path: tuple[str, ...]) -> frozenset[str]:
    """The files of the packages in unusual folders. A checkout has no RECORD, so it stays the user's."""
    folders = [Path(own).absolute() for own in path if Path(own).name not in USUAL_FOLDERS]
    return frozenset(
        str(folder / row[0])
        for folder in folders
        for record in folder.glob("*.dist-info/RECORD")
        for row in csv.reader(record.read_text(encoding="utf-8").splitlines())
        if row
    )
