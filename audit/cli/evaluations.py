"""The commands that run no model: `fairness`, `membership`, `mi` and `epsilon`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from audit.cli import options as o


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
    policy: o.Policy = None,
    baseline: o.Baseline = None,
    out: o.OptionalOut = None,
) -> None:
    """Give the epsilon of Gaussian noise by every accountant, or the noise that an epsilon needs."""
    _evaluate("epsilon", locals())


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
    policy: o.Policy = None,
    baseline: o.Baseline = None,
    out: o.Out = Path("audit-out"),
) -> None:
    """Evaluate membership scores that another attack saved."""
    _evaluate("membership", locals())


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
    policy: o.Policy = None,
    baseline: o.Baseline = None,
    out: o.Out = Path("audit-out"),
) -> None:
    """Compare saved decisions or scores between groups."""
    _evaluate("fairness", locals())


def mi(
    data: Annotated[str, Argument(metavar="FILE", help="A .csv, or an .npz whose array is named x.")],
    *,
    x: Annotated[list[str], Option(metavar="COLUMN...", help="The columns of one side.")],
    z: Annotated[list[str], Option(metavar="COLUMN...", help="Those of the other.")],
    noise: Annotated[
        float | None,
        Option(metavar="S", help="If z is x plus Gaussian noise of this deviation: adds an upper bound."),
    ] = None,
    columns: o.Columns = None,
    policy: o.Policy = None,
    baseline: o.Baseline = None,
    out: o.OptionalOut = None,
) -> None:
    """Estimate the mutual information between two sets of columns."""
    _evaluate("mi", locals() | {"columns": columns or ()})


def _evaluate(command: str, given: dict[str, Any]) -> None:
    import audit
    from audit.cli import console
    from audit.policy.verdict import exit_code

    bands = {"bands": o.bands_of(given["bands"])} if "bands" in given else {}
    with console.plain_warnings():
        result = getattr(audit, command)(**given | bands)
    console.show_result(result, given["out"])
    raise Exit(exit_code(result))
