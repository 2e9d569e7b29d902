"""The HTML report: one file that needs no network and runs no script."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from audit.core.errors import InputError
from audit.core.examples import Examples
from audit.core.files import write_atomically
from audit.core.result import Result
from audit.reports import frontier, images, wording
from audit.reports.findings import WITH_OWN_FINDINGS, findings
from audit.reports.findings.sweep import sweep_findings
from audit.reports.systems import FROZEN, OUTPUT, Systems, in_detail

WITH_OWN_SECTION = {*WITH_OWN_FINDINGS, "epsilon", "fairness", "mi", "utility"}


def report(result: Result | str | Path, *, out: str | Path) -> None:
    """Write the HTML report of a result, or of a stored `result.json`, to the file `out`."""
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report's name must end in .html, and {out} does not.")
    write_atomically(
        Path(out), render(result if isinstance(result, Result) else Result.load(result)).encode()
    )


def render(result: Result, examples: Examples | None = None, *, per_record: bool = False) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=wording.number,
        interval=wording.interval,
        figure=wording.figure,
        thousands="{:,}".format,
        noise_map=images.noise_map,
        roc_chart=images.roc_chart,
        accuracy_chart=images.accuracy_chart,
        frontier_chart=images.frontier_chart,
        picture=images.picture,
    )
    systems, swept = in_detail(result), Systems(result) if result.sweep else None
    gaps = result.select("fairness.demographic_parity_difference")
    comparisons: dict[str, dict[str | None, None]] = {}
    for gap in gaps:
        comparisons.setdefault(gap.labels["attribute"], {})[gap.labels.get("class")] = None
    sectioned = {
        name
        for plugin in (*result.attacks, *result.metrics)
        if plugin.name in WITH_OWN_SECTION
        for name in plugin.measures
    }
    return environment.get_template("report.html").render(
        result=result,
        systems=systems,
        findings=[(subject, findings(subject, systems, result)) for subject in systems.subjects],
        private_systems=[subject for subject in systems.subjects if subject.get("epsilon.proven")],
        comparisons=comparisons,
        others=[
            measurement
            for measurement in result.measurements
            if measurement.name not in sectioned and not measurement.name.startswith("sweep.")
        ],
        sweep_findings=list(sweep_findings(result)) if swept else [],
        panels=frontier.panels(result, swept) if swept else [],
        lines=frontier.lines_of(result, swept) if swept else [],
        figure_of=frontier.figure_of,
        examples=examples,
        per_record=per_record,
        plugin_attacks=[attack for attack in result.attacks if attack.name not in WITH_OWN_FINDINGS],
        FROZEN=FROZEN,
        OUTPUT=OUTPUT,
    )
