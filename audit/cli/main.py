"""The `audit` command and its subcommands. Each imports what it needs, so that `--help` answers at once."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from audit.cli import cache
from audit.cli.exits import exit_codes, marking_refused_reruns
from audit.cli.flags import one_flag_per_value, with_flags
from audit.cli.garbage import collect_less
from audit.cli.watch import watched
from audit.commands import options as o
from audit.core.arguments import Options
from audit.core.errors import InputError

# Each command's options, and the function of `audit.cli.actions` that runs it.
COMMANDS: dict[str, tuple[type[Options], str]] = {
    "run": (o.RunOptions, "run_audit"),
    "sweep": (o.SweepOptions, "run_audit"),
    "fix": (o.FixOptions, "run_audit"),
    "check": (o.CheckOptions, "evaluate"),
    "fairness": (o.FairnessOptions, "evaluate"),
    "membership": (o.MembershipOptions, "evaluate"),
    "table": (o.TableOptions, "evaluate"),
    "mi": (o.MiOptions, "evaluate"),
    "epsilon": (o.EpsilonOptions, "evaluate"),
    "protect": (o.ProtectOptions, "write_rows"),
    "predict": (o.PredictOptions, "write_rows"),
    "plant": (o.PlantOptions, "write_secrets"),
    "report": (o.ReportOptions, "write_report"),
}

NEXT_STEPS = """
Next{place}:
  1. {first}
       audit run audit.toml --policy audit-policy.toml
  2. Name your data and model in audit.toml, choose your limits in audit-policy.toml, and run that again.
  3. Keep the result as your baseline, and commit it.
       cp audit-out/result.json audit-baseline.json
  4. Check every change, with `pytest tests/test_audit.py` or with the job in audit-ci.yml."""
FIRST_TRY = (
    "Try it on the bundled census data. There the policy fails, which shows you what a finding looks like."
)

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


def _act(name: str, given: dict[str, Any]) -> None:
    collect_less()
    from audit.cli import actions, console

    with console.plain_warnings():
        getattr(actions, COMMANDS[name][1])(name, given)


for name, (options, _) in COMMANDS.items():
    app.command(name)(with_flags(name, options, _act, takes_config=issubclass(options, o.RunOptions)))
app.add_typer(cache.app, name="cache")


@app.command()
def init(folder: Annotated[Path, Argument(help="The root of your repository.")] = Path()) -> None:
    """Write a config, a policy, a test and a CI job to start from. It overwrites nothing."""
    from audit.cli import console
    from audit.commands.init import write_starter

    written = write_starter(folder)
    for path, is_new in written.items():
        console.say(f"Wrote {path}" if is_new else f"Kept {path}, which was already there")
    first = FIRST_TRY if written[folder / "audit.toml"] else "Try it with the config that you have."
    console.say(NEXT_STEPS.format(first=first, place="" if folder == Path() else f", in {folder}"))


@app.command(name="list")
def list_plugins() -> None:
    """Show the plugins, models and data sets, with their options."""
    from audit.cli.listing import show_choices

    show_choices()


def _refuse_second_baseline(words: list[str]) -> None:
    """The last would win in silence, and the first look as if it had been checked."""
    if sum(word.partition("=")[0] == "--baseline" for word in words) > 1:
        raise InputError("Give one --baseline. To compare with another too, run `audit check` again.")


def main() -> None:
    watched(_command)


def _command() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks a character must not end the audit
    words = sys.argv[1:]
    with_folder = [name for name, (options, _) in COMMANDS.items() if issubclass(options, o.Reported)]
    with marking_refused_reruns(words, with_folder), exit_codes():
        _refuse_second_baseline(words)
        if words and words[0] in COMMANDS:
            words = one_flag_per_value(words, COMMANDS[words[0]][0])
        app(words, prog_name="audit")
