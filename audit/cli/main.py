"""The commands and their options. Each imports what it needs, so that `--help` answers at once."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from audit.cli.exits import exit_codes
from audit.core.errors import ExitCode, InputError

app = typer.Typer(
    help="Measure what a model still leaks, and to whom it is unfair, once a defense is on.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Names = list[str] | None
MinGroupSize = Annotated[int, Option(min=1, metavar="ROWS", help="A smaller group shows no rates.")]
Out = Annotated[Path, Option(metavar="DIR", help="For result.json and report.html.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"privacy-audit {version('privacy-audit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    *,
    data: Annotated[
        str, Option(metavar="NAME|FILE", help="adult, breast-cancer, mnist-10k, or a .csv or .npz file.")
    ] = "adult",
    holdout: Annotated[
        str | None, Option(metavar="FILE", help="Rows for tuning and evaluation; all of --data then trains.")
    ] = None,
    split_column: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Marks rows as train or holdout. Default: split, if present."),
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="What the model predicts.")] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The outcome whose rate is compared between groups.")
    ] = None,
    private: Annotated[
        Names, Option(metavar="COLUMN", help="An attribute to hide and to compare groups by. Repeatable.")
    ] = None,
    bands: Annotated[
        Names, Option(metavar="COLUMN=A+B", help="Cuts a numeric attribute, as in age=25+62. Repeatable.")
    ] = None,
    ignore: Annotated[Names, Option(metavar="COLUMN", help="Is no input to the model. Repeatable.")] = None,
    unit: Annotated[
        str | None, Option(metavar="COLUMN", help="Identifies a person or recording with several rows.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="RECIPE", help="mlp, lenet, forest, linear or bcd. Default: by the data.")
    ] = None,
    defense: Annotated[
        Names,
        Option(metavar="PLUGIN|DIR", help="Such as cloak, dp-bcd:epsilon=1 or a saved defense. Repeatable."),
    ] = None,
    attack: Annotated[
        Names, Option(metavar="PLUGIN", help="attribute, membership, attribute-query or canary. Repeatable.")
    ] = None,
    metric: Annotated[
        Names, Option(metavar="PLUGIN", help="One besides utility, fairness and epsilon. Repeatable.")
    ] = None,
    no_references: Annotated[
        bool, Option("--no-references", help="Leave out the references, such as the undefended model.")
    ] = False,
    min_group_size: MinGroupSize = 10,
    seed: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Drives splits, training and simulated releases. Default: 0. Giving it also fixes a "
            "training defense's noise, which makes its model unfit for release.",
        ),
    ] = None,
    out: Out = Path("audit-out"),
    save_defenses: Annotated[
        bool, Option("--save-defenses", help="Also write each defense to OUT/defenses/NAME.")
    ] = False,
    examples: Annotated[
        bool, Option("--examples", help="Show individual inputs beside their releases in the report.")
    ] = False,
    per_record: Annotated[
        bool, Option("--per-record", help="Write each row's membership risk to OUT/per-record.csv.")
    ] = False,
) -> None:
    """Audit a model behind each defense, and write the report."""
    from audit.cli import console

    with console.progress_bar() as progress:
        from audit.engine.api import run as run_audit

        result = run_audit(
            data=data,
            holdout=holdout,
            split_column=split_column,
            target=target,
            positive=positive,
            private=private or (),
            bands=_bands(bands or []),
            ignore=ignore or (),
            unit=unit,
            model=model,
            defense=defense or (),
            attack=attack or (),
            metric=metric or (),
            references=not no_references,
            min_group_size=min_group_size,
            seed=seed,
            out=out,
            save_defenses=save_defenses,
            examples=examples,
            per_record=per_record,
            progress=progress,
        )
    console.show_result(result, out, saved=save_defenses, per_record=per_record)
    # A proof that an audit refutes is a finding about the defense, and no fault of the audit.
    if any(m.status == "invalid" and m.name != "epsilon.proven" for m in result.measurements):
        raise typer.Exit(ExitCode.BROKEN)


def _bands(given: list[str]) -> dict[str, str]:
    bands = {column: edges for column, _, edges in (item.rpartition("=") for item in given)}
    if "" in bands or len(bands) < len(given):
        raise InputError("Give --bands once for each attribute, as COLUMN=EDGE+EDGE: --bands age=25+62.")
    return bands


@app.command()
def protect(
    defense_dir: Annotated[Path, Argument(help="A folder written by `audit run --save-defenses`.")],
    rows: Annotated[Path, Argument(metavar="INPUT", help="A .csv or .npz file with the defense's inputs.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the release: a .csv or an .npz.")],
) -> None:
    """Apply a saved defense to new rows, with fresh noise."""
    from audit.cli import console
    from audit.engine.protect import protect as protect_rows

    with console.plain_warnings():
        released = protect_rows(defense_dir, rows, out=out)
    console.say(f"Wrote the release of {len(released):,} rows to {out}")


@app.command()
def predict(
    model_dir: Annotated[
        Path, Argument(help="A training defense's folder, from `audit run --save-defenses`.")
    ],
    rows: Annotated[Path, Argument(metavar="INPUT", help="A .csv or .npz file with the model's inputs.")],
    out: Annotated[Path, Option(metavar="FILE", help="The .csv to write decisions and probabilities to.")],
) -> None:
    """Run a training defense's saved model on new rows."""
    from audit.cli import console
    from audit.engine.predict import predict as predict_rows

    with console.plain_warnings():
        table = predict_rows(model_dir, rows, out=out)
    console.say(f"Wrote the predictions for {len(table):,} rows to {out}")


@app.command()
def epsilon(
    *,
    noise: Annotated[
        float | None, Option(metavar="S", help="The standard deviation over the sensitivity.")
    ] = None,
    epsilon: Annotated[
        float | None, Option(metavar="E", help="In place of --noise: solves for the noise.")
    ] = None,
    sample_rate: Annotated[
        float,
        Option(metavar="Q", help="Each row's chance to be in a step. Poisson sampling only, not shuffling."),
    ] = 1.0,
    steps: Annotated[int, Option(metavar="T", help="The number of noisy releases.")] = 1,
    delta: Annotated[float, Option(metavar="D", help="Such as 1e-5.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write result.json and report.html.")] = None,
) -> None:
    """Give the epsilon of Gaussian noise by every accountant, or the noise that an epsilon needs."""
    from audit.cli import console
    from audit.engine.calculator import epsilon as account

    result = account(noise=noise, epsilon=epsilon, sample_rate=sample_rate, steps=steps, delta=delta, out=out)
    console.show_result(result, out)


@app.command()
def membership(
    file: Annotated[str, Argument(help="A .csv with one row for each record.")],
    *,
    member: Annotated[str, Option(metavar="COLUMN", help="1 for a training row, 0 for any other.")],
    score: Annotated[str, Option(metavar="COLUMN", help="Higher means more likely a member.")],
    private: Annotated[
        Names, Option(metavar="COLUMN", help="Also give the risk by its groups. Repeatable.")
    ] = None,
    min_group_size: MinGroupSize = 10,
    out: Out = Path("audit-out"),
) -> None:
    """Evaluate membership scores that another attack saved."""
    from audit.cli import console
    from audit.engine.saved_scores import membership as evaluate

    result = evaluate(
        file, member=member, score=score, private=private or (), min_group_size=min_group_size, out=out
    )
    console.show_result(result, out)


@app.command()
def report(
    result: Annotated[Path, Argument(help="A result.json, or the folder that holds one.")],
    out: Annotated[
        Path | None, Option(metavar="DIR|FILE", help="A folder or an .html file. Default: beside the result.")
    ] = None,
) -> None:
    """Render a stored result as HTML again."""
    from audit.cli import console
    from audit.reports.page import report as write_report

    place = out or (result if result.is_dir() else result.parent)
    page = place if place.suffix and not place.is_dir() and out else place / "report.html"
    write_report(result, out=page)
    console.say(f"Report: {page}")


@app.command(name="list")
def list_plugins() -> None:
    """Show the plugins, models and data sets, with their options."""
    from audit.cli.listing import show_choices

    show_choices()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks a character must not end the audit
    with exit_codes():
        app(prog_name="audit")
