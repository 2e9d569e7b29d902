"""What broke in an audit."""

from dataclasses import dataclass

from audit.core.measurement import FAILED
from audit.core.result import Result
from audit.reports.wording import joined, sentence, system_title

MOST_NAMED = 4


@dataclass(frozen=True)
class Failure:
    """`checks` are the attacks and metrics whose figures it cost."""

    headline: str
    reason: str
    checks: frozenset[str]


def failures(result: Result) -> list[Failure]:
    """One for each plugin and reason. A refuted proof is none: it is a finding against the defense."""
    owners = {name: check.name for check in (*result.attacks, *result.metrics) for name in check.measures}
    systems: dict[tuple[str, str], dict[str, None]] = {}
    lost: dict[tuple[str, str], set[str]] = {}
    for m in (*result.measurements, *(result.sweep.confirmation if result.sweep else ())):
        if m.status != "invalid" or (m.name == "epsilon.proven" and FAILED not in m.labels):
            continue
        if m.name.startswith("sweep.confirmed"):  # a copy of a confirmation figure
            continue
        owner = owners.get(m.name, m.name.partition(".")[0])
        what = f"“{m.labels[FAILED]}” failed" if FAILED in m.labels else f"“{owner}” gave invalid figures"
        systems.setdefault((what, m.reason or ""), {})[system_title(m.labels, result)] = None
        lost.setdefault((what, m.reason or ""), set()).add(owner)

    def headline(what: str, whose: str) -> str:
        is_told = not result.model or what.casefold() == f"“{whose}” failed".casefold()
        return f"The plugin {what}." if is_told else f"The plugin {what} for {whose}."

    return [
        Failure(
            headline(what, joined(list(titles), MOST_NAMED)),
            sentence(reason),
            frozenset(lost[what, reason]),
        )
        for (what, reason), titles in systems.items()
    ]


def without_stand_ins(result: Result) -> Result:
    """A failed plugin's stand-ins lack the labels that tables are laid out by. `failures` tells of them."""
    kept = [m for m in result.measurements if FAILED not in m.labels]
    return result.model_copy(update={"measurements": kept})
