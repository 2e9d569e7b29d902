"""The commands for CI: `check` and `init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from audit.cli import options as o


def check(
    result: Annotated[Path, Argument(help="A result.json, or the folder that holds one.")],
    *,
    policy: o.Policy = None,
    baseline: o.Baseline = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the judged result and its report.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML, for a CI system.")] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Write a summary for a pull request.")
    ] = None,
) -> None:
    """Judge a stored result by a policy or a baseline. The exit code is the verdict."""
    import audit
    from audit.cli import console
    from audit.policy.verdict import exit_code

    with console.plain_warnings():
        judged = audit.check(
            result, policy=policy, baseline=baseline, out=out, junit=junit, markdown=markdown
        )
    console.show_result(judged, out)
    raise Exit(exit_code(judged))


def register(app: Typer) -> None:
    app.command()(check)
