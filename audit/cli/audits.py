"""The commands that audit a model: `run` and `sweep`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from audit.cli import options as o
from audit.core.errors import ExitCode, InputError

SWEEP_EXITS = {
    "none qualifies": ExitCode.RULE_FAILED,
    "contradicted": ExitCode.RULE_FAILED,
    "unconfirmed": ExitCode.INCONCLUSIVE,
}


def run(
    *,
    data: o.Data = "adult",
    holdout: o.Holdout = None,
    split_column: o.SplitColumn = None,
    target: o.Target = None,
    positive: o.Positive = None,
    private: o.Private = None,
    bands: o.Bands = None,
    ignore: o.Ignore = None,
    unit: o.Unit = None,
    model: o.Model = None,
    defense: o.Defenses = None,
    attack: o.Attacks = None,
    metric: o.Metrics = None,
    no_references: o.NoReferences = False,
    min_group_size: o.MinGroupSize = 10,
    seed: o.Seed = None,
    out: o.Out = Path("audit-out"),
    save_defenses: o.SaveDefenses = False,
    examples: o.Examples = False,
    per_record: o.PerRecord = False,
) -> None:
    """Audit a model behind each defense, and write the report."""
    _audit("run", locals())


def sweep(
    *,
    data: o.Data = "adult",
    holdout: o.Holdout = None,
    split_column: o.SplitColumn = None,
    target: o.Target = None,
    positive: o.Positive = None,
    private: o.Private = None,
    bands: o.Bands = None,
    ignore: o.Ignore = None,
    unit: o.Unit = None,
    model: o.Model = None,
    defense: Annotated[
        o.Names,
        Option(
            metavar="PLUGIN",
            help="Such as cloak, or cloak:suppress=0.5+0.8+0.9 for your own values. Repeatable.",
        ),
    ] = None,
    attack: o.Attacks = None,
    metric: o.Metrics = None,
    max_leakage: Annotated[
        float | None, Option(metavar="AUC", help="Name the most accurate setting that leaks no more.")
    ] = None,
    max_accuracy_loss: Annotated[
        float | None, Option(metavar="FRACTION", help="Name the least leaky setting that costs no more.")
    ] = None,
    at_loss: Annotated[
        list[float] | None,
        Option(metavar="FRACTION", help="Compare the defenses at this accuracy loss. Repeatable."),
    ] = None,
    no_references: o.NoReferences = False,
    min_group_size: o.MinGroupSize = 10,
    seed: o.Seed = None,
    out: o.Out = Path("audit-out"),
    save_defenses: Annotated[
        bool,
        Option(
            "--save-defenses", help="Also write the best setting, or without a limit each, to OUT/defenses."
        ),
    ] = False,
) -> None:
    """Audit each defense at several strengths, and draw leakage against accuracy."""
    _audit("sweep", locals())


def _audit(command: str, given: dict[str, Any]) -> None:
    import audit
    from audit.cli import console

    given |= {"references": not given.pop("no_references"), "bands": _bands(given["bands"] or [])}
    with console.progress_bar() as progress:
        result = getattr(audit, command)(**given, progress=progress)
    console.show_result(
        result, given["out"], saved=given["save_defenses"], per_record=given.get("per_record", False)
    )
    # A proof that an audit refutes is a finding about the defense, and no fault of the audit.
    if any(m.status == "invalid" and m.name != "epsilon.proven" for m in result.measurements):
        raise typer.Exit(ExitCode.BROKEN)
    if result.sweep and result.sweep.outcome in SWEEP_EXITS:
        raise typer.Exit(SWEEP_EXITS[result.sweep.outcome])


def _bands(given: list[str]) -> dict[str, str]:
    bands = {column: edges for column, _, edges in (item.rpartition("=") for item in given)}
    if "" in bands or len(bands) < len(given):
        raise InputError("Give --bands once for each attribute, as COLUMN=EDGE+EDGE: --bands age=25+62.")
    return bands
