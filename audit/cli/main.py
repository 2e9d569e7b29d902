"""The commands and their options. Each imports what it needs, so that `--help` answers at once."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from audit.cli import audits
from audit.cli import options as o
from audit.cli.exits import exit_codes

OPEN_ENDED = {"mi": ("--x", "--z"), "fairness": ("--private",)}

app = typer.Typer(
    help="Measure what a model still leaks, and to whom it is unfair, once a defense is on.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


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


app.command()(audits.run)
app.command()(audits.sweep)


@app.command()
def protect(
    defense_dir: Annotated[Path, Argument(help="A folder written by `audit run --save-defenses`.")],
    rows: Annotated[
        Path,
        Argument(metavar="INPUT", help="A table, an .npz or a folder of images with the defense's inputs."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the release: a .csv or an .npz.")],
    columns: o.Columns = None,
) -> None:
    """Apply a saved defense to new rows, with fresh noise."""
    from audit.cli import console
    from audit.engine.protect import protect as protect_rows

    with console.plain_warnings():
        released = protect_rows(defense_dir, rows, columns=columns or (), out=out)
    console.say(f"Wrote the release of {len(released):,} rows to {out}")


@app.command()
def predict(
    model_dir: Annotated[
        Path, Argument(help="A training defense's folder, from `audit run --save-defenses`.")
    ],
    rows: Annotated[
        Path,
        Argument(metavar="INPUT", help="A table, an .npz or a folder of images with the model's inputs."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The .csv to write decisions and probabilities to.")],
    columns: o.Columns = None,
) -> None:
    """Run a training defense's saved model on new rows."""
    from audit.cli import console
    from audit.engine.predict import predict as predict_rows

    with console.plain_warnings():
        table = predict_rows(model_dir, rows, columns=columns or (), out=out)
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
    out: o.OptionalOut = None,
) -> None:
    """Give the epsilon of Gaussian noise by every accountant, or the noise that an epsilon needs."""
    from audit.cli import console
    from audit.engine.calculator import epsilon as account

    result = account(noise=noise, epsilon=epsilon, sample_rate=sample_rate, steps=steps, delta=delta, out=out)
    console.show_result(result, out)


@app.command()
def membership(
    data: Annotated[str, Argument(metavar="FILE", help="A table with one row for each record.")],
    *,
    member: Annotated[str, Option(metavar="COLUMN", help="1 for a training row, 0 for any other.")],
    score: Annotated[str, Option(metavar="COLUMN", help="Higher means more likely a member.")],
    private: Annotated[
        o.Names, Option(metavar="COLUMN", help="Also give the risk by its groups. Repeatable.")
    ] = None,
    bands: o.Bands = None,
    attributes: o.Attributes = None,
    id: o.Id = None,
    columns: o.Columns = None,
    min_group_size: o.MinGroupSize = 10,
    out: o.Out = Path("audit-out"),
) -> None:
    """Evaluate membership scores that another attack saved."""
    _evaluate("membership", locals())


@app.command()
def fairness(
    data: Annotated[str, Argument(metavar="FILE", help="A table with one row for each decision.")],
    *,
    target: Annotated[str, Option(metavar="COLUMN", help="The true outcome.")],
    prediction: Annotated[str, Option(metavar="COLUMN", help="The decision, or with --threshold a score.")],
    private: Annotated[list[str], Option(metavar="COLUMN...", help="The attributes to compare groups by.")],
    positive: o.Positive = None,
    threshold: o.Threshold = None,
    score_of: o.ScoreOf = None,
    bands: o.Bands = None,
    unit: o.Unit = None,
    attributes: o.Attributes = None,
    id: o.Id = None,
    columns: o.Columns = None,
    min_group_size: o.MinGroupSize = 10,
    out: o.Out = Path("audit-out"),
) -> None:
    """Compare saved decisions or scores between groups."""
    _evaluate("fairness", locals())


def _evaluate(command: str, given: dict[str, Any]) -> None:
    import audit
    from audit.cli import console

    console.show_result(
        getattr(audit, command)(**given | {"bands": o.bands_of(given["bands"])}), given["out"]
    )


@app.command()
def mi(
    file: Annotated[str, Argument(help="A .csv, or an .npz whose array is named x.")],
    *,
    x: Annotated[list[str], Option(metavar="COLUMN...", help="The columns of one side.")],
    z: Annotated[list[str], Option(metavar="COLUMN...", help="Those of the other.")],
    noise: Annotated[
        float | None,
        Option(metavar="S", help="If z is x plus Gaussian noise of this deviation: adds an upper bound."),
    ] = None,
    columns: o.Columns = None,
    out: o.OptionalOut = None,
) -> None:
    """Estimate the mutual information between two sets of columns."""
    from audit.cli import console
    from audit.engine.between_columns import mi as estimate

    console.show_result(estimate(file, x=x, z=z, noise=noise, columns=columns or (), out=out), out)


def _one_flag_per_column(words: list[str]) -> list[str]:
    """`mi FILE --x a b` is `--x a --x b`. Typer has no option with an open number of values."""
    if len(words) < 2 or words[1].startswith("--"):  # the file comes later, and could be taken for a column
        return words
    spelt: list[str] = []
    for word in words:
        continues = len(spelt) > 2 and spelt[-2] in OPEN_ENDED.get(words[0], ()) and not word.startswith("--")
        spelt += [spelt[-2], word] if continues else [word]
    return spelt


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
        app(_one_flag_per_column(sys.argv[1:]), prog_name="audit")
