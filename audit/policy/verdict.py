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
    """Any earlier policy and comparison are replaced."""
    figures, rules = judged(result), policy.rules if policy else []
    comparison = compare(figures, judged(baseline), rules, baseline_file) if baseline else None
    result = result.model_copy(
        update={"policy": policy and judge_policy(policy, figures, comparison), "baseline": comparison}
    )
    verdicts = [part.verdict for part in (result.policy, result.baseline) if part] + _of_sweep(result)
    verdicts += ["inconclusive"] * result.broke if verdicts else []
    return result.model_copy(update={"verdict": worst(verdicts) if verdicts else None})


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
