"""The one verdict of an audit, and its exit code."""

from audit.core.errors import ExitCode
from audit.core.result import Result
from audit.core.verdicts import Verdict, worst
from audit.policy.baseline import compare
from audit.policy.coverage import judged
from audit.policy.limits import judge_policy
from audit.policy.rules import Policy

OF_SWEEP: dict[str | None, Verdict] = {
    "confirmed": "pass",
    "unconfirmed": "inconclusive",
    "contradicted": "fail",
}


def with_verdict(
    result: Result, policy: Policy | None, baseline: Result | None = None, baseline_file: str | None = None
) -> Result:
    """Any earlier policy and comparison are replaced. Neither passes if the audit broke."""
    figures, comparison, definitions = judged(result), None, result.definitions
    if baseline:
        # A sweep that named no best setting is compared setting by setting.
        earlier = baseline if figures.sweep else judged(baseline)
        comparison = compare(figures, earlier, policy.rules if policy else [], baseline_file)
        compared = {change.before.name for change in comparison.changes}
        lost = [name for name in baseline.definitions if name in compared and name not in definitions]
        definitions = definitions | {name: baseline.definitions[name] for name in lost}
    parts = {"policy": policy and judge_policy(policy, figures, comparison), "baseline": comparison}
    for name, part in parts.items():
        if part and part.verdict == "pass" and result.broke:
            parts[name] = part.model_copy(update={"verdict": "inconclusive"})
    verdicts = [part.verdict for part in parts.values() if part] + _of_sweep(result)
    verdicts += ["inconclusive"] * result.broke if verdicts else []
    verdict = worst(verdicts) if verdicts else None
    return result.model_copy(update={**parts, "verdict": verdict, "definitions": definitions})


def _of_sweep(result: Result) -> list[Verdict]:
    """Where a policy alone let no setting through, its rules say whether that is a failure."""
    sweep = result.sweep
    if sweep is None or sweep.outcome is None:
        return []
    if sweep.outcome in OF_SWEEP:
        return [OF_SWEEP[sweep.outcome]]
    return ["not_tested" if (sweep.max_leakage, sweep.max_accuracy_loss) == (None, None) else "fail"]


def exit_code(result: Result) -> ExitCode:
    if result.broke:
        return ExitCode.BROKEN
    if result.verdict == "fail":
        return ExitCode.RULE_FAILED
    return ExitCode.INCONCLUSIVE if result.blocks else ExitCode.DONE
