"""What earlier releases did not write into a result: typed notices, and what its figures mean."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from audit.core.measurement import Definition, Gap, Measurement, prefix
from audit.core.notices import MEASURED_ON_ROWS, READ_FROM_INPUTS, UNTYPED, Notice, figures_named, merged
from audit.core.reversal import reversed_aucs

MEMBERSHIP, FAIRNESS = figures_named("membership"), figures_named("fairness")
# The warnings that stood beside a false pass, by a phrase of each. Any other leaves its verdict as it was.
DOUBTS = {
    "is text with over": ("unread-column", READ_FROM_INPUTS),
    "is text with many rare values": ("unread-column", READ_FROM_INPUTS),
    "Members have the lower": ("reversed-scores", MEMBERSHIP),
    "Shadows closer to the model": ("unlike-shadows", MEMBERSHIP),
    "The shadow models memorise far less": ("unlike-shadows", MEMBERSHIP),
    "Many holdout rows are copies": ("holdout-copies", MEASURED_ON_ROWS),
    "Every score is on one side": ("one-decision", FAIRNESS),
}
NO_SHADOWS = "The strongest membership methods need shadow models"
SWAPPED = "Training rows score lower than the others. The data and the holdout may be swapped."
FAR = 3  # standard errors

FIRST_FIELDS = {"title", "unit", "worse", "kind"}
SELECTION, TPR, FPR = "fairness.selection_rate", "fairness.tpr", "fairness.fpr"
SHARE = "fairness.weight_share"
SECONDARY = (
    *("attribute.accuracy", "attribute.balanced_accuracy", "attribute.bits", "attribute_query.accuracy"),
    *("attribute_query.member_gap", "membership.advantage", "reconstruction.error", "mi.upper_bound"),
    *("mi.lower_bound", "utility.accuracy_loss", "utility.auc_loss", "epsilon.noise"),
    *("epsilon.tpr_ceiling", "canary.epsilon"),
)
# What the first release knew of its own figures, by a name or its prefix. New names never go here.
RELEASED: dict[str, dict[str, Any]] = {
    "attribute": {
        "where": {"adversary": "retrained", "observes": ["release", "output"]},
        "incidental": ["repeats"],
    },
    "attribute_query": {"where": {"adversary": "query", "rows": "members"}},
    "membership": {"where": {"method": "best"}},
    "epsilon": {"where": {"accountant": "tightest"}},
    "mi": {"incidental": ["estimator"]},
    "attribute.auc": {
        "headline": True,
        "chance": 0.5,
        "topic": "attribute inference",
        "sentence": "An attacker reads {attribute} from the {observes} with AUC {value}.",
    },
    "attribute_query.gain": {
        "headline": True,
        "chance": 0,
        "topic": "inference by queries",
        "sentence": "Querying the model helps to reveal {attribute} for training records.",
    },
    "reconstruction.recovered": {
        "headline": True,
        "chance": 0,
        "topic": "reconstruction",
        "sentence": "A decoder rebuilds {value} of the input's variation from the {observes}.",
        "where": {"observes": ["release", "output"]},
    },
    "membership.auc": {
        "headline": True,
        "chance": 0.5,
        "sliced": True,
        "topic": "membership",
        "sentence": "An attacker tells training records from others better than chance: AUC {value}.",
        "aids": {"shadow models": {"method": "base"}, "reference model": {"method": "reference"}},
    },
    "membership.tpr": {"compared": "wide", "sliced": True},
    "membership.worst_auc": {"compared": "wide"},
    "epsilon.measured": {"compared": "required"},
    "utility.accuracy": {"is_accuracy": True},
    "utility.auc": {"compared": "wide"},
    "fairness.demographic_parity_difference": {
        "gap": Gap(rates=[SELECTION], selection=SELECTION, share=SHARE)
    },
    "fairness.equal_opportunity_difference": {
        "compared": "wide",
        "gap": Gap(rates=[TPR], selection=SELECTION, share=SHARE, opposite=FPR),
    },
    "fairness.equalized_odds_difference": {
        "compared": "wide",
        "gap": Gap(rates=[TPR, FPR], selection=SELECTION, share=SHARE),
    },
    "fairness.impact_ratio": {
        "compared": "wide",
        "gap": Gap(rates=[SELECTION], selection=SELECTION, share=SHARE, by="ratio", opposite=SELECTION),
    },
    **{name: {"compared": "secondary"} for name in SECONDARY},
}


def completed(
    definitions: Mapping[str, Definition], attacks: Iterable[Collection[str]], *, has_model: bool = True
) -> dict[str, Definition]:
    """The definitions of a result or a plugin from the first release, with the fields added since.

    `attacks` holds the names that each attack measures. If one names no headline, its AUCs are taken for it.
    """
    found = dict(definitions)
    for name, meaning in definitions.items():
        if meaning.model_fields_set <= FIRST_FIELDS:
            beside_attacks = {"compared": "secondary"} if name == "mi.estimate" and has_model else {}
            found[name] = meaning.but(
                **RELEASED.get(prefix(name), {}) | RELEASED.get(name, {}) | beside_attacks
            )
    for names in attacks:
        own = {name: found[name] for name in names if name in found}
        has_headline = any(meaning.headline for meaning in own.values())
        for name, meaning in own.items():
            is_leak = (meaning.unit, meaning.worse) == ("auc", "higher") and meaning.kind != "descriptive"
            if is_leak and (meaning.headline or not has_headline):
                found[name] = meaning.but(
                    **{"headline": True, "chance": 0.5} | meaning.model_dump(exclude_unset=True)
                )
    return found


def notices_from_warnings(
    warnings: Sequence[str], measurements: Sequence[Measurement], options: Mapping[str, object]
) -> list[Notice]:
    aucs = [m for m in measurements if m.name == "membership.auc" and "group" not in m.labels]
    has_leak = any(m.deviations_above(0.5) > FAR for m in aucs)
    kinds = DOUBTS | ({NO_SHADOWS: ("no-shadows", MEMBERSHIP)} if has_leak else {})
    typed = []
    for text in warnings:
        name, figures = next((kind for phrase, kind in kinds.items() if phrase in text), (UNTYPED, []))
        typed.append(Notice(name=name, cause=text, figures=figures))
    unsaid = _unsaid(measurements, aucs, options)
    return merged([*typed, *(notice for notice in unsaid if notice.name not in (n.name for n in typed))])


def _unsaid(
    measurements: Sequence[Measurement], aucs: Sequence[Measurement], options: Mapping[str, object]
) -> Iterator[Notice]:
    """The doubts that had no warning, and that the figures still show."""
    for m in aucs:
        if m.labels.get("method") in ("best", "loss") and m.deviations_above(0.5) < -FAR:
            yield _doubt("reversed-scores", SWAPPED, "membership", **_system_of(m))
    rates: dict[tuple[tuple[str, str], ...], set[float]] = {}
    for m in measurements:
        if m.name == "fairness.selection_rate" and m.value is not None and "class" not in m.labels:
            rates.setdefault(tuple(_system_of(m).items()), set()).add(m.value)
    for system in (system for system, values in rates.items() if values in ({0}, {1})):
        yield _doubt("one-decision", "Every row gets the same decision.", "fairness", **dict(system))
    if "prediction" in options and str(options["prediction"]).casefold() == str(options["target"]).casefold():
        yield _doubt("prediction-is-target", "The --prediction is the --target column.", "fairness")


def unsaid_reversals(measurements: Sequence[Measurement], notices: Sequence[Notice]) -> list[Notice]:
    """A doubt for each system that only some methods show to be reversed, unless it has that doubt."""
    said = [notice for notice in notices if notice.name == "reversed-scores"]
    systems: dict[tuple[tuple[str, str], ...], list[Measurement]] = {}
    for m in measurements:
        if m.name == "membership.auc" and not any(notice.doubts(m) for notice in said):
            systems.setdefault(tuple(_system_of(m).items()), []).append(m)
    return merged(
        _doubt("reversed-scores", SWAPPED, "membership", "parameters", **dict(system))
        for system, aucs in systems.items()
        if reversed_aucs(aucs)
    )


def _doubt(name: str, cause: str, *topics: str, **system: str) -> Notice:
    remedy = "Run the audit again for the details."
    return Notice(name=name, cause=cause, remedy=remedy, figures=figures_named(*topics, **system))


def _system_of(m: Measurement) -> dict[str, str]:
    return {key: m.labels[key] for key in ("defense", "setting") if key in m.labels}
