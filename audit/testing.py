"""Checks for a user's own tests."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.core.options import Plugin
from audit.core.plugins import Attack, Defense, Metric
from audit.core.result import Result
from audit.core.training import TrainingDefense
from audit.engine.api import run
from audit.engine.protect import protect
from audit.engine.registry import DEFENSES, description_of

__all__ = ["check_plugin"]


def check_plugin(plugin: Plugin, **options: Any) -> Result:
    """Run a plugin object on a small table, and raise `AssertionError` unless it behaves as plugins must.

    It must describe itself and its options, be measured, give the same figures for the same seed, and survive
    being stored. `options` go to `audit.run`, for a plugin that needs other data or another defense.
    """
    kind = "attack" if isinstance(plugin, Attack) else "metric" if isinstance(plugin, Metric) else "defense"
    _require(bool(description_of(type(plugin))), "It needs a docstring, which describes it to users.")
    for name, field in type(plugin).model_fields.items():
        _require(bool(field.description), f"Its option '{name}' needs a description.")
    _require(
        type(plugin)(**plugin.model_dump(mode="json")) == plugin,
        "Its options must survive being stored as JSON.",
    )
    usual = {"data": _table(), "target": "approved", "private": "sex", "references": False, "seed": 0}
    if kind != "defense":
        usual["defense"] = "dp-bcd" if "training" in getattr(plugin, "needs", ()) else "gaussian:sigma=0.3"
    given: dict[str, Any] = usual | options | {kind: plugin}
    can_restore = type(plugin).__dict__.get("restore") and plugin.name in DEFENSES.names()
    saves = isinstance(plugin, Defense | TrainingDefense) and bool(
        can_restore or "gaussian_channel" in plugin.provides
    )
    with tempfile.TemporaryDirectory() as folder:
        result = run(**given, out=folder, save_defenses=saves)
        _require(Result.load(folder) == result, "Its result must survive being stored.")
        _require(
            run(**given).measurements == result.measurements,
            "It must take all its randomness from the rng it is given.",
        )
        if saves:
            saved = Path(folder, "defenses", plugin.name)
            given["defense"] = saved
            again = run(**given)
            _require(
                again.select("utility.auc") == result.select("utility.auc"),
                "Restored, it must do what it did before.",
            )
            if isinstance(plugin, Defense):
                protect(saved, given["data"])
    if isinstance(plugin, Attack | Metric):
        own = [m for m in result.measurements if m.name in plugin.definitions]
        _require(any(m.status == "ok" for m in own), "It must yield a measurement with a value.")
        _require(all(m.status != "invalid" for m in own), "It must pass its own controls.")
    return result


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise AssertionError(message)


def _table() -> pd.DataFrame:
    rng, n = np.random.default_rng(0), 800
    is_male, income = rng.random(n) < 0.5, rng.normal(40_000, 9000, n)
    return pd.DataFrame(
        {
            "income": income,
            "height": rng.normal(165, 6, n) + 12 * is_male,
            "sex": np.where(is_male, "male", "female"),
            "approved": income + rng.normal(0, 4000, n) > 42_000,
        }
    )
