"""The notices that the membership attack draws from its own figures."""

from collections.abc import Iterable

from scipy import special

from audit.core.measurement import Estimate, Measurement
from audit.core.notices import Notice, figures_named
from audit.core.reversal import reversed_aucs
from audit.stats.membership import FPRS

FLOOR_LEVEL = 0.01  # how often a model that leaks nothing may be doubted for its lack of shadows


def doubt(name: str, cause: str, remedy: str) -> Notice:
    """One that says that the training rows are the wrong ones also holds for a search of the model's file."""
    topics = ["membership", *["parameters"] * (name in ("not-training-rows", "reversed-scores"))]
    return Notice(name=name, cause=cause, remedy=remedy, figures=figures_named(*topics))


def reversed_scores(auc: float) -> Notice:
    return doubt(
        "reversed-scores",
        f"The model knows the held-out rows better than those given as its training rows (membership AUC "
        f"{auc:.2f}, where guessing gets 0.5). Most likely --data and --holdout are swapped.",
        "Give the rows that it was trained on as --data, and rows that it never saw as --holdout.",
    )


def check_direction(found: Iterable[Measurement], plain: str) -> list[Notice]:
    lows = reversed_aucs(found, [plain])
    return [reversed_scores(min(lows))] if lows else []


def no_shadows(why: str, remedy: str, found: Iterable[Measurement], gap: Estimate) -> Notice:
    """A doubt if the weak methods already show a leak. `gap` is the AUC of guessing by right decisions."""
    cause = f"The strongest membership methods need shadow models and were left out: {why}."
    return _floor("no-shadows", cause, remedy, found, [gap.deviations_above(0.5)])


def stopped_early(usual: int) -> Notice:
    return doubt(
        "stopped-early",
        "Two shadow models made the leak plain, so no more were trained. The membership figures are only a "
        "floor, and the true ones may be far higher.",
        f"Give shadows={usual} for the full figures.",
    )


def no_reference(found: Iterable[Measurement], *, is_itself: bool) -> Notice:
    """The same for a language model. `is_itself` says that the reference was a copy of the model."""
    why = "the one given answers just as the model does" if is_itself else "none was given"
    cause = f"The strongest membership methods need a reference model, and {why}."
    return _floor(
        "no-reference", cause, "Give the model that it was tuned from as --reference-model.", found, []
    )


def _floor(
    name: str, cause: str, remedy: str, found: Iterable[Measurement], deviations: list[float]
) -> Notice:
    for figure in found:
        if figure.name == "membership.auc":
            deviations.append(figure.deviations_above(0.5))
        elif figure.labels == {"method": "best", "fpr": FPRS[0]}:
            deviations.append(figure.deviations_above(float(FPRS[0])))
    if max(deviations) <= special.ndtri(1 - FLOOR_LEVEL / len(deviations)):
        return Notice(name=name, cause=cause, remedy=remedy)
    floor = "The weaker methods already find a leak, so the true figures may be far higher."
    return doubt(name, f"{cause} {floor}", remedy)
