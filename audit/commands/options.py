"""The options of each command. They stand apart from the commands' code, which is slow to import.

Those of `run` that decide what is measured are in `audit.engine.request`.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from audit.core.arguments import REQUIRED, AsGiven, Converted, Options, Read, argument, option, several
from audit.engine import request
from audit.engine.request import Bands, Class, Groups, Name, Names, NamesInOne, Request, Text

if TYPE_CHECKING:
    from audit.core.result import Result

EXTRAS = ("save_defenses", "examples", "per_record")  # options that add files, and change no figure
DEFAULT_OUT = Path("audit-out")
MEDIAN = "median"
A_PATH: dict[str, Any] = {"cli_type": Path, "is_file": True}

Column = Converted[str, Text]
Place = AsGiven[str | Path | None]
Switch = Converted[bool, Annotated[bool, Read(bool)]]


def _threshold(given: Any) -> float | str | None:
    if given is None or str(given).strip().casefold() == MEDIAN:
        return given and MEDIAN
    with suppress(TypeError, ValueError):
        if isfinite(number := float(given)):
            return number
    raise ValueError(f"give a number, or {MEDIAN}")


def _fraction(given: Any) -> float | None:
    with suppress(TypeError, ValueError):
        if given is None or 0 <= float(given) < 1:
            return None if given is None else float(given)
    raise ValueError("give a fraction under 1. 2% is 0.02")


class Judged(Options, recorded=False):
    """What judges a result, and where it goes."""

    policy: AsGiven[str | Path | Sequence[str | Path] | None] = option(
        "A TOML file of limits, which sets the verdict and the exit code.",
        "FILE",
        cli_type=list[Path],
        is_file=True,
    )
    baseline: AsGiven["Result | str | Path | None"] = option(
        "An earlier result. The verdict is a fail if a figure really got worse.", "RESULT", **A_PATH
    )
    out: Place = option("A folder to write result.json and report.html to.", "DIR", **A_PATH)


class Reported(Judged, recorded=False):
    """The same, for a command line that always writes its report."""

    out: Place = option(
        Judged.declared["out"].description,
        "DIR",
        cli_default=DEFAULT_OUT,
        in_python="Without it, nothing is written.",
        **A_PATH,
    )


class RunOptions(Request, Reported, recorded=False):
    """Audit a model behind each defense, and write the report."""

    save_defenses: Switch = option("Also write each defense to OUT/defenses/NAME.", default=False)
    examples: Switch = option("Show individual inputs beside their releases in the report.", default=False)
    per_record: Switch = option("Write each row's membership risk to OUT/per-record.csv.", default=False)
    jobs: int | None = option(
        "How many processes run tasks. Default: one for each core, or 1 for a small audit.",
        "N",
        ge=1,
        le=1024,
    )
    cluster: str | None = option(
        "A Dask scheduler to run the tasks on. Its workers get the rows.", "ADDRESS", min_length=1
    )
    device: Literal["auto", "cpu", "cuda"] = option(
        "Where networks train and run.", "auto|cpu|cuda", default="auto"
    )
    cache: bool = option("Use the cache, which stores finished tasks for later audits.", default=True)
    progress: AsGiven[Callable[[str, int, int], None] | None] = option(
        "Is called with each task's title, the number of tasks done and their expected total.", on_cli=False
    )


class SweepOptions(RunOptions):
    """Audit each defense at several strengths, and draw leakage against accuracy.

    For values of your own, give a list, as in cloak:suppress=0.5+0.8+0.9. The default defense is cloak.
    With a limit or a policy, half of the evaluation rows search for the best setting and the rest confirm it.
    """

    max_leakage: float | None = option(
        "Name the most accurate setting that leaks no more.", "AUC", ge=0, le=1
    )
    max_accuracy_loss: float | None = option(
        "Name the least leaky setting that costs no more accuracy, or for a regressor no more R2.",
        "FRACTION",
        ge=0,
        lt=1,
    )
    at_loss: Converted[float | Sequence[float], Annotated[tuple[float, ...], Read(several)]] = option(
        "Compare the defenses at this loss of accuracy or R2.", "FRACTION", default=(), cli_type=list[float]
    )
    examples: Switch = option("Is refused, as a sweep shows no single rows.", default=False, on_cli=False)
    per_record: Switch = examples


class FixOptions(RunOptions):
    """Search for the cheapest chain of defenses that meets a policy, confirm it once, and save it.

    The search uses the tuning rows, and tries every installed defense that can improve a missed rule, or
    only those that --defense names. A config's `defense` is left out. The attacks that the rules need are run
    without being asked for.
    """

    max_accuracy_loss: Converted[float | None, Annotated[Any, Read(_fraction)]] = option(
        "The most accuracy, or for a regressor R2, that the fix may cost. 0.02 is two points.",
        "FRACTION",
        cli_type=str,
    )


class SavedTable(Reported):
    """What the commands that evaluate a saved table share."""

    data: Any = argument(
        "A table with one row for each record.", "FILE", kw_only=False, in_python="Also a DataFrame."
    )
    columns: NamesInOne = request.COLUMNS
    sheet: Name = request.SHEET
    private: Names = option("An attribute to give the risk by group for.", "COLUMN", default=())
    not_missing: Names = request.NOT_MISSING
    bands: Bands = request.BANDS
    attributes: Any = request.ATTRIBUTES
    id: Name = request.ID
    min_group_size: int = request.MIN_GROUP_SIZE


class FairnessOptions(SavedTable):
    """Compare saved decisions, scores or predicted quantities between groups."""

    private: Names = argument("The attributes to compare groups by.", "COLUMN...", cli_type=list[str])
    target: Name = option("The column with the true outcome. Without it, errors are not tested.", "COLUMN")
    prediction: Column = argument(
        "The column with the decision, a regressor's prediction or, given --threshold, a score.", "COLUMN"
    )
    task: Literal["classification", "regression"] | None = option(
        "regression if the prediction is a quantity, or else classification. Default: told from the columns.",
        "TASK",
    )
    positive: Class = request.POSITIVE
    threshold: Converted[float | str | None, Annotated[Any, Read(_threshold)]] = option(
        "The decision is --score-of from this score on. Or median: strictly above the median.",
        "SCORE|median",
    )
    score_of: Class = request.SCORE_OF
    unit: Name = request.UNIT
    sample_weight: Name = request.SAMPLE_WEIGHT
    reference_group: Groups = request.REFERENCE_GROUP


class MembershipOptions(SavedTable):
    """Evaluate membership scores that another attack saved."""

    member: Column = argument("The column with 1 for a training row, and 0 for any other.", "COLUMN")
    score: Column = argument("The column with the scores. Higher means more likely a member.", "COLUMN")


class TableOptions(Reported):
    """Audit a synthetic or anonymised table before it is handed over."""

    shared: Any = argument(
        "The table that is to be shared.", "SHARED", kw_only=False, in_python=request.A_FRAME
    )
    data: Any = argument("The real rows that it was made from.", "FILE", in_python=request.A_FRAME)
    holdout: Any = option(
        "Real rows of other people, whom its maker never saw. Most risks need them.",
        "FILE",
        in_python=request.A_FRAME,
    )
    private: Names = option(
        "A column that an attacker tries to guess, and to give the risk by.", "COLUMN...", default=()
    )
    known: Names = option(
        "A column that an outsider knows of a person. Default: all the others.", "COLUMN...", default=()
    )
    target: Name = option("A column to predict, which shows how useful the table is.", "COLUMN")
    task: Literal["classification", "regression"] | None = option(
        "Whether the target is a class or a quantity. Default: told from its values.", "TASK"
    )
    ignore: Names = option("A shared column that says nothing of people.", "COLUMN...", default=())
    unit: Name = request.UNIT
    bands: Bands = request.BANDS
    not_missing: Names = request.NOT_MISSING
    columns: NamesInOne = request.COLUMNS
    sheet: Name = request.SHEET
    attack: Converted[Any, request.Plugins] = option(
        "A further attack on tables, from a plugin.", "PLUGIN", default=(), cli_type=list[str]
    )
    min_group_size: int = request.MIN_GROUP_SIZE
    seed: int = option("Drives the cut of the holdout, and the attacks.", "N", default=0, ge=0)


class MiOptions(Judged):
    """Estimate the mutual information between two sets of columns."""

    data: Any = argument("A table, or an .npz whose array is named x.", "FILE", kw_only=False)
    x: Names = argument("The columns of one side.", "COLUMN...", cli_type=list[str])
    z: Names = argument("The columns of the other side.", "COLUMN...", cli_type=list[str])
    noise: AsGiven[float | None] = option(
        "If z is x plus independent Gaussian noise: its deviation, which adds an upper bound.", "S"
    )
    columns: NamesInOne = request.COLUMNS
    sheet: Name = request.SHEET


class EpsilonOptions(Judged):
    """Give the epsilon of Gaussian noise by every accountant, or the noise that an epsilon needs."""

    noise: float | None = option("The noise's standard deviation over the sensitivity.", "S", ge=0)
    epsilon: float | None = option(
        "In place of --noise: the epsilon to find the noise for.", "E", gt=0, le=1e6
    )
    sample_rate: float = option(
        "Each row's chance to be in a step. It holds for Poisson sampling, and not for shuffling.",
        "Q",
        default=1.0,
        gt=0,
        le=1,
    )
    steps: int = option("The number of noisy releases.", "T", default=1, ge=1, le=10**18)
    delta: float = argument("The delta of the guarantee, such as 1e-5.", "D", gt=0, lt=1)


class Stored(Options):
    """The result that `check` and `report` take."""

    result: AsGiven["Result | str | Path"] = argument(
        "A result.json, or the folder that holds one.",
        kw_only=False,
        cli_type=Path,
        in_python="Also a Result.",
    )


class CheckOptions(Stored, Judged, recorded=False):
    """Judge a stored result by a policy or a baseline. The exit code is the verdict.

    With neither, the limits that the result holds stand.
    """

    junit: Place = option("A file to write JUnit XML to, for a CI system.", "FILE", **A_PATH)
    markdown: Place = option("A file to write a summary to, for a pull request.", "FILE", **A_PATH)


class ReportOptions(Stored):
    """Render a stored result as HTML again."""

    out: AsGiven[str | Path] = argument(
        "The .html file to write. The command line also takes a folder, and by default the result's.",
        "DIR|FILE",
        cli_type=Path,
        cli_default=None,
    )


def _repeats(given: Any) -> tuple[int, ...]:
    with suppress(TypeError, ValueError):
        counts = tuple(map(int, re.split("[+,]", given) if isinstance(given, str) else several(given)))
        if counts and 1 <= min(counts) <= max(counts) <= 1000:
            return counts
    raise ValueError("give whole numbers from 1 to 1000, as in 1+4+16")


class PlantOptions(Options):
    """Write a copy of a training text with random secrets in it, for the attack extraction."""

    data: AsGiven[str | Path] = argument(
        "The training text: CSV, JSON Lines or Parquet.", "FILE", kw_only=False, cli_type=Path
    )
    text: Name = option("The column of text or of chats. Default: messages, text, or the only one.", "COLUMN")
    repeats: Converted[str | Sequence[int], Annotated[Any, Read(_repeats)]] = option(
        "How often a secret is planted, as in 1+4+16.", "A+B", default=(1, 4, 16), cli_type=str
    )
    secrets: int = option("How many secrets each number of repeats gets.", "N", default=5, ge=1, le=1000)
    seed: int | None = option("Makes the secrets repeatable. Default: new ones each time.", "N", ge=0)
    out: AsGiven[str | Path] = argument(
        "The folder to write the copy and secrets.json to.", "DIR", cli_type=Path
    )


MOVED_ENCODER = option("Where the audited encoder is now, if it has moved.", "hf:NAME|FOLDER")
TRUST_ENCODER = option("Let that encoder run code of its own.", default=False)
NEW_ROWS = "The new rows: a table, an .npz or a folder of images, with the inputs of the audited data."
ARRAYS = "Also a DataFrame, an array of inputs, or a dict with one named x."


class ProtectOptions(Options):
    """Apply a saved defense to new rows, with fresh noise."""

    defense: AsGiven[str | Path] = argument(
        "The folder of a defense that `audit run` saved.", "DEFENSE_DIR", kw_only=False, cli_type=Path
    )
    data: Any = argument(NEW_ROWS, "INPUT", kw_only=False, cli_type=Path, in_python=ARRAYS)
    columns: NamesInOne = request.COLUMNS
    sheet: Name = request.SHEET
    attributes: Any = request.ATTRIBUTES
    id: Name = request.ID
    encoder: Name = MOVED_ENCODER
    trust_model: bool = TRUST_ENCODER
    out: Place = option("The .csv or .npz to write the release to.", "FILE", cli_default=REQUIRED, **A_PATH)


class PredictOptions(Options):
    """Run a saved system on new rows: a fix, or a training defense's model."""

    model: AsGiven[str | Path] = argument(
        "OUT/fixed of `audit fix`, or a folder that --save-defenses wrote.",
        "MODEL_DIR",
        kw_only=False,
        cli_type=Path,
    )
    data: Any = argument(NEW_ROWS, "INPUT", kw_only=False, cli_type=Path, in_python=ARRAYS)
    columns: NamesInOne = request.COLUMNS
    sheet: Name = request.SHEET
    attributes: Any = request.ATTRIBUTES
    id: Name = request.ID
    encoder: Name = MOVED_ENCODER
    trust_model: bool = TRUST_ENCODER
    out: Place = option(
        "The .csv to write predictions and any probabilities to.", "FILE", cli_default=REQUIRED, **A_PATH
    )
