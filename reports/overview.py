"""Each defense's headline figures, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

from audit.core.measurement import Measurement
from audit.core.result import Result
from audit.core.verdicts import Verdict, worst
from audit.reports.systems import OUTPUT, RETRAINED, System, Systems
from audit.reports.wording import unit_of

MOST_COLUMNS = 5  # what fits across a sheet of A4
ABSENT = {"epsilon.proven": "no proof"}
BASES = {False: "the undefended model", True: "the same learner without noise"}  # by whether it trains
GUESSING = "AUC: 0.5 is guessing, 1 is certainty"


@dataclass(frozen=True)
class Cell:
    """`verdict` is that of the rules on this figure. `failed` says why there may be no figure.

    `is_partial` says that a rule worked the figure out anew, without the smaller groups.
    """

    figure: Measurement | None
    verdict: Verdict | None
    failed: bool
    is_partial: bool


@dataclass(frozen=True)
class Row:
    title: str
    scale: str
    unit: str
    absent: str
    cells: list[Cell]


def key_figures(result: Result, systems: Systems) -> list[tuple[list[System], list[Row]]]:
    """Tables with a column for each subject, and for the undefended systems that they are set against."""
    bare = [systems.undefended(subject) for subject in systems.subjects]
    shown = [*systems.subjects, *(s for s in systems.all if s.defense.role == "reference" and s in bare)]
    owners = {name: check.name for check in (*result.attacks, *result.metrics) for name in check.measures}
    rules = result.policy.rules if result.policy and not result.sweep else ()  # a sweep's are on other rows
    judged = [figure for rule in rules for figure in rule.figures]

    def cell(system: System, name: str, labels: dict[str, str]) -> Cell:
        found = system.all(name, **labels)
        # Of a task's several classes, the lowest ratio. A missing one is never passed over for a number.
        figure = min(found, key=lambda m: (m.value is not None, m.value or 0), default=None)
        ruled = [j for j in judged if j.figure.name == name and j.figure.labels in (m.labels for m in found)]
        failed = owners.get(name) in system.failures or bool(system.failures and not system.measurements)
        verdict = worst(own.verdict for own in ruled) if ruled else None
        return Cell(figure, verdict, failed, any(own.figure not in found for own in ruled))

    count = -(-len(shown) // MOST_COLUMNS)
    tables = []
    for columns in (shown[i * len(shown) // count : (i + 1) * len(shown) // count] for i in range(count)):
        rows = [
            Row(
                title,
                scale,
                unit_of(name, result),
                ABSENT.get(name, "not measured"),
                [cell(system, name, labels) for system in columns],
            )
            for title, scale, name, labels in _headlines(result, systems)
            if any(system.all(name, **labels) for system in columns)
        ]
        tables += [(columns, rows)] if rows else []
    return tables


def _headlines(result: Result, systems: Systems) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    """A title, a scale, and the name and labels. What attackers saw differently never shares a row."""
    views = [view for view in (RETRAINED, OUTPUT) if any(s.strongest_view == view for s in systems.subjects)]
    yield "Proven epsilon", "smaller is more private", "epsilon.proven", {"accountant": "tightest"}
    for view in views:
        source = f"from the {view['observes']}"
        for attribute in result.data.private:
            yield f"Reading {attribute} {source}", GUESSING, "attribute.auc", view | {"attribute": attribute}
        rebuilt = {"observes": view["observes"]}
        yield f"Rebuilding the input {source}", "100% is a perfect copy", "reconstruction.recovered", rebuilt
    yield "Telling who was in the training data", GUESSING, "membership.auc", {"method": "best"}
    for attribute in result.data.private:
        labels = {"attribute": attribute, "rows": "members"}
        yield f"What queries add to a guess of {attribute}", "0 is nothing", "attribute_query.gain", labels
    yield "Accuracy", "decisions that are right", "utility.accuracy", {}
    if any(subject.defense.name != "none" for subject in systems.subjects):
        against = dict.fromkeys(BASES[subject.defense.trains] for subject in systems.subjects)
        yield "Accuracy given up", f"against {' or '.join(against)}", "utility.accuracy_loss", {}
    scale = "1 is equal rates" + "; the lowest of any class" * (result.data.positive is None)
    for attribute in result.data.private:
        yield f"Impact ratio by {attribute}", scale, "fairness.impact_ratio", {"attribute": attribute}
