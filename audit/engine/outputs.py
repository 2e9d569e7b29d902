"""Writes an audit's folder: the result, the report and the saved defenses."""

from itertools import count
from pathlib import Path

from audit.core.errors import InputError
from audit.core.files import write_atomically
from audit.core.plugins import Defense
from audit.core.randomness import stream
from audit.core.result import AuditedPlugin
from audit.engine.execution import Outcome
from audit.engine.pictures import draw_examples
from audit.engine.plan import Plan
from audit.engine.registry import DEFENSES
from audit.engine.saved import save_defense
from audit.reports.page import render


def check_can_save(plan: Plan) -> None:
    for subject in plan.subjects:
        if not isinstance(subject, Defense) or "gaussian_channel" in subject.provides:
            continue
        if type(subject).restore is Defense.restore or subject.name not in DEFENSES.names():
            raise InputError(
                f"The defense '{subject.name}' could not be opened again once saved. For that, it must "
                "implement restore() and be installed with an entry point."
            )


def write_outputs(outcome: Outcome, plan: Plan, out: Path, *, save_defenses: bool, examples: bool) -> None:
    outcome.result.save(out / "result.json")
    shown = (
        draw_examples(outcome.systems, plan.data, stream(plan.request.seed, "examples")) if examples else None
    )
    write_atomically(out / "report.html", render(outcome.result, shown).encode())
    if save_defenses:
        _save_subjects(outcome, plan, out / "defenses")


def _save_subjects(outcome: Outcome, plan: Plan, parent: Path) -> None:
    """Each goes to NAME, or to NAME-2 and so on. A defense that was loaded is left where it is."""
    taken = {system.saved.folder.resolve() for system in outcome.systems if system.saved}
    for system in outcome.systems:
        if system.record.role != "subject" or system.saved:
            continue
        folders = (parent / (system.record.name + (f"-{n}" if n > 1 else "")) for n in count(1))
        folder = next(folder for folder in folders if folder.resolve() not in taken)
        taken.add(folder.resolve())
        save_defense(
            folder,
            system.defense,
            plugin=AuditedPlugin(**dict(system.record)),
            space=plan.data.space,
            model_sha256=outcome.result.model.sha256,
            tuning_sha256=outcome.result.data.splits["tuning"].sha256,
        )
