"""Figures and defenses as a reader sees them."""

from math import floor

from audit.core.measurement import Estimate
from audit.core.result import AuditedDefense, Result

FOUR_FIFTHS = 0.8
NAMES = {
    "cloak": "Cloak",
    "dp-bcd": "DP-BCD",
    "dp-bcd-paper": "DP-BCD as printed",
    "dp-sgd": "DP-SGD",
    "drop": "Dropping columns",
    "gaussian": "Gaussian noise",
    "none": "No defense",
    "shredder": "Shredder-style noise",
}

# For each unit: factor, decimals, suffix. `points` is a difference between two fractions.
FORMATS = {
    "fraction": (100, 1, "%"),
    "points": (100, 1, " points"),
    "auc": (1, 3, ""),
    "ratio": (1, 2, ""),
    "bits": (1, 2, " bits"),
}


def number(value: float | None, unit: str, *, suffix: bool = True) -> str:
    """Rounded, but never onto nothing, everything or the four-fifths screen."""
    if value is None:
        return "no value"
    if unit in ("epsilon", "mse"):
        return f"{value:.{4 if unit == 'epsilon' else 3}g}"
    if unit not in FORMATS:
        return f"{value:.4g} {unit if suffix else ''}".strip()
    factor, decimals, ending = FORMATS[unit]
    shown, step = round(value * factor, decimals), 10**-decimals
    if shown == 0 and value != 0:
        text = f"{value * factor:.1g}" if abs(value) >= 1e-4 else "about 0"
    elif unit == "ratio" and shown == FOUR_FIFTHS > value:
        text = f"{floor(value * 1e4 + 1e-9) / 1e4:.4f}"
    elif shown == factor and value < 1:
        text = f">{factor - step:.{decimals}f}"
    else:
        text = f"{shown + 0:.{decimals}f}"
    return text + (ending if suffix else "")


def interval(estimate: Estimate, unit: str) -> str:
    if estimate.low == estimate.high:
        return ""
    low, high = (number(end, unit, suffix=False) for end in (estimate.low, estimate.high))
    return "" if low == high else f"{low} to {high}"


def figure(estimate: Estimate, unit: str) -> str:
    """The value with its interval, or the status."""
    if estimate.value is None:
        return estimate.status
    limits = interval(estimate, unit)
    return number(estimate.value, unit) + (f" ({limits})" if limits else "")


def title(defense: AuditedDefense, result: Result) -> str:
    """A defense's name, with its setting where the name alone would be ambiguous."""
    if not result.model:
        return "As saved"
    name, notes = NAMES.get(defense.name, defense.name), []
    is_twin = defense.trains and defense.role == "reference"
    namesakes = [
        d for d in result.defenses if d.name == defense.name and (d.role == defense.role or not d.trains)
    ]
    if len(namesakes) > 1 and defense.setting:
        notes.append(defense.setting)
    proofs = result.select(
        "epsilon.proven", defense=defense.name, setting=defense.setting, accountant="tightest"
    )
    if any(proof.value is None for proof in proofs):
        notes.append("no guarantee")
    return name + " without noise" * is_twin + (f" ({'; '.join(notes)})" if notes else "")
