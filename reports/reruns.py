"""Commands that can be pasted: the audit's own, with one thing changed.

An audit that was given Python objects has no command. It gets the call, with `...` for its other arguments.
"""

import shlex
from collections.abc import Collection, Mapping
from itertools import pairwise

from audit.core.recording import THEN
from audit.core.result import Result

SWITCHES = ("--explain", "--whole-holdout", "--no-references")
OF_SEARCHES = ("--max-leakage", "--max-accuracy-loss", "--at-loss")


def verb_of(result: Result) -> str:
    """The command that made a result which has a model."""
    return result.command.split()[1] if result.command else "sweep" if result.sweep else "run"


def explained(result: Result) -> str:
    """Empty if the result has no model to explain, or has its explanation."""
    if not result.model or result.sweep or any(metric.name == "explain" for metric in result.metrics):
        return ""
    return _changed(result, verb_of(result), {"explain": True})


def defended(result: Result, defense: str, *, place: str = "alone", attack: str | None = None) -> str:
    """With this defense `alone`, or `first` or `last` in a chain with the audit's own, and with the attack.

    Empty if the result has no model or has tried that defense, and for a fix or private training, which the
    command would drop.
    """
    subjects = [own for own in result.defenses if own.role == "subject"]
    tried = {name for own in subjects for name in own.name.split(THEN)}
    if not result.model or result.fix or defense in tried or all(own.trains for own in subjects):
        return ""
    typed = [value for flag, value in pairwise(shlex.split(result.command or "")) if flag == "--defense"]
    given, own = typed or result.options.get("defense"), subjects[0]
    can_join = verb_of(result) == "run" and not (
        own.name == "none" or own.cut or own.trains or own.saved_from
    )
    if can_join and place != "alone" and isinstance(given, list) and len(given) == 1:
        links = given[0] if isinstance(given[0], list) else given
        if all(isinstance(link, str) for link in links):
            chain = THEN.join(map(str, links))
            defense = THEN.join([defense, chain] if place == "first" else [chain, defense])
    ran = [own.name for own in result.attacks]
    added = {"attack": attack} if attack and attack not in ran else {}
    # A private model alone would leave --model without a use, unless it is there as a reference.
    return _changed(
        result, "run", {"defense": defense, **added}, ["--defense", "--explain", "--no-references"]
    )


def swept(result: Result) -> str:
    """Over the strengths of the audit's defense, or of plain noise. Empty if it was a search already, or
    if the defense is not of the kind that noise could replace.
    """
    if not result.model or result.sweep or result.fix:
        return ""
    own = result.defenses[0]
    is_plain = own.name != "none" and THEN not in own.name and not own.saved_from
    if not is_plain and own.stages and not own.trains and set(own.stages) != {"release"}:
        return ""
    defense = own.name if is_plain else own.twin if own.trains else "gaussian"
    return _changed(result, "sweep", {"defense": defense}, ["--defense", "--explain"])


def fixed(result: Result) -> str:
    """`audit fix`, where a rule failed or is inconclusive, and no fix was sought yet."""
    verdicts = {rule.verdict for rule in result.policy.rules} if result.policy else set()
    if not result.model or verb_of(result) == "fix" or verdicts.isdisjoint({"fail", "inconclusive"}):
        return ""
    assert result.policy is not None
    files = [source.file for source in result.policy.files]
    changes = {"policy": files if files[1:] else files[0]}
    without = "" if result.command or not result.options.get("defense") else "  # without defense="
    command = _changed(result, "fix", changes, ["--defense", "--policy", "--explain"])
    return command and command + without


def _changed(result: Result, verb: str, added: Mapping[str, object], removed: Collection[str] = ()) -> str:
    """Whatever is advised needs tuning rows, so --whole-holdout goes.

    Empty if the model came with a saved system, and the command would lose it for a recipe.
    """
    if result.data.task == "language":  # no defense applies
        return ""
    is_implied = not result.options.get("model") and any(
        d.saved_from and not d.trains for d in result.defenses
    )
    if is_implied and "--defense" in removed:
        return ""
    if result.command is None:
        return f"audit.{verb}(..., {', '.join(f'{name}={value!r}' for name, value in added.items())})"
    removed = {*removed, "--whole-holdout", *(OF_SEARCHES if verb != verb_of(result) else ())}
    words, given = ["audit", verb], iter(shlex.split(result.command)[2:])
    for word in given:
        if word not in removed:
            words.append(word)
        elif word not in SWITCHES:
            next(given)
    for name, value in added.items():
        values = list(map(str, value if isinstance(value, list) else [value]))
        words += [f"--{name}"] if value is True else [word for own in values for word in (f"--{name}", own)]
    return shlex.join(words)
