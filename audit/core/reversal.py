"""When membership figures show that the training rows and the holdout were swapped.

The attack applies this rule to the figures that it measures, and a stored result to those that it holds.
"""

from collections.abc import Collection, Iterable

from audit.core.measurement import Measurement

HARMLESS_SHIFT = 0.02  # in AUC; with many rows, a difference this small is detected and changes little
CLEAR_DEVIATIONS = 3.5
LEARNED_DIRECTION = "mix"  # this method is fitted to the memberships, so it cannot show a swap


def reversed_aucs(found: Iterable[Measurement], plain: Collection[str] = ()) -> list[float]:
    """Among one system's figures, the AUCs of the methods that clearly rank non-members above members.

    A method that is not `plain` counts only if, turned round, it would beat the best.
    """
    aucs = {
        m.labels.get("method"): (m, m.value)
        for m in found
        if m.name == "membership.auc" and m.value is not None and "group" not in m.labels
    }
    best = aucs["best"][1] if "best" in aucs else 0.5
    return [
        value
        for method, (figure, value) in aucs.items()
        if method != LEARNED_DIRECTION and (method in plain or 1 - value > best)
        if value < 0.5 - HARMLESS_SHIFT and figure.deviations_above(0.5) < -CLEAR_DEVIATIONS
    ]
