"""What every result says about how it was made."""

from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version
from typing import Any

from audit.core.result import SCHEMA

LIBRARIES = ("privacy-audit", "torch", "scikit-learn", "numpy", "scipy", "pandas", "opacus")


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in LIBRARIES}


def stamp(**computed_on: str) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions() | computed_on,
    }
