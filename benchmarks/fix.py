"""Whether `audit fix` reaches a policy, what that costs, and whether its fixes hold on rows it never saw.

python benchmarks/fix.py forest [SEED ...]
AUDIT_DATA_DIR=FOLDER python benchmarks/fix.py adult|wages|loans|bank [SEED ...]
"""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import audit
from audit.data.bundled import BUNDLED

LEAK, RATIO = ("membership.auc", "max", 0.6), ("fairness.impact_ratio", "min", 0.8)
GAP, SECRET = ("fairness.demographic_parity_difference", "max", 0.08), ("attribute.auc", "max", 0.7)
LOOSE_LEAK = (*LEAK[:2], 0.65)
SHARES = (0.3, 0.7)  # where the training rows end, and the holdout. The product never sees the rest
Rule = tuple[str, str, float]


def policy(folder: str, rules: tuple[Rule, ...]) -> Path:
    text = "".join(f'[[rule]]\nmeasurement = "{name}"\n{side} = {limit}\n' for name, side, limit in rules)
    (path := Path(folder, "policy.toml")).write_text(f"schema = 1\n{text}")
    return path


def timed(command: Callable[..., audit.Result], **options: object) -> tuple[audit.Result, float]:
    start = time.process_time()
    return command(jobs=1, cache=False, **options), time.process_time() - start


def worst(result: audit.Result) -> list[float]:
    """Each rule's figure that is furthest on the wrong side."""
    return [
        (max if own.rule.max is not None else min)(
            (f.figure.value for f in own.figures if f.figure.value is not None), default=np.nan
        )
        for own in result.policy.rules
    ]


def cost(result: audit.Result) -> float:
    return next(
        m.value for own in ("accuracy", "r2") for m in result.select(f"utility.{own}_loss", role="subject")
    )


def forest(seeds: list[int]) -> None:
    rows = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            given = {"private": "sex", "model": "forest", "attack": "membership", "seed": seed}
            given |= {"policy": policy(folder, (LEAK, RATIO))}
            (before, once), (after, seconds) = timed(audit.run, **given), timed(audit.fix, **given)
        rows.append(
            [*worst(before), *worst(after), 100 * cost(after), seconds / once, after.verdict == "pass"]
        )
        chain = after.fix.candidates[after.fix.chosen].chain
        print(
            seed,
            np.round(rows[-1], 3),
            f"{once:.0f} s, {len(after.fix.candidates)} tried:",
            chain,
            flush=True,
        )
    names = (
        "AUC before",
        "ratio before",
        "AUC after",
        "ratio after",
        "points lost",
        "times one audit",
        "passed",
    )
    print(pd.DataFrame(rows, columns=names).astype(float).agg(["mean", "min", "max"]).round(3).to_string())


def cases(name: str) -> tuple[pd.DataFrame, dict[str, str], list[tuple[str, tuple[Rule, ...]]]]:
    """The rows, their roles, and for each seed in turn a model and the rules that it is to meet."""
    tables = Path(os.environ["AUDIT_DATA_DIR"], "tables")
    if name == "adult":
        table = BUNDLED["adult"].read().columns.drop(columns="split", errors="ignore")
        table = table.apply(
            lambda own: own if pd.to_numeric(own, "coerce").isna().any() else pd.to_numeric(own)
        )
        problems = [
            ("boosted", (RATIO,)),
            ("forest", (LEAK,)),
            ("forest", (LEAK, GAP)),
            ("boosted", (SECRET,)),
        ]
        return table, {"target": "income", "positive": ">50K", "private": "sex"}, problems
    if name == "wages":
        table = pd.read_csv(tables / "cps1988_wages.csv")
        problems = [("forest", (LEAK,)), ("boosted", (SECRET,))]
        return table, {"target": "wage", "private": "parttime"}, problems
    if name == "loans":
        table = pd.read_csv(tables / "lendingclub_loans.csv")
        known = ["annual_income", "debt_to_income", "delinq_2y", "inquiries_last_12m", "total_credit_limit"]
        known += ["total_credit_utilized", "account_never_delinq_percent", "loan_purpose", "term"]
        table = table[known].assign(
            rents=np.where(table.homeownership == "RENT", "yes", "no"),
            prime=np.where(table.grade.isin(["A", "B"]), "yes", "no"),
        )
        problems = [("forest", (LOOSE_LEAK,)), ("boosted", (SECRET,)), ("forest", (LOOSE_LEAK, GAP))]
        return table.dropna(), {"target": "prime", "positive": "yes", "private": "rents"}, problems
    table = pd.read_csv(tables / "bank-additional.csv", sep=";")
    table = table.assign(married=np.where(table.pop("marital") == "married", "yes", "no"))
    problems = [("forest", (LOOSE_LEAK,)), ("boosted", (SECRET,))]
    return table, {"target": "y", "positive": "yes", "private": "married"}, problems


def fitted(kind: str, rows: pd.DataFrame, target: str, seed: int) -> object:
    x, y = rows.drop(columns=target), rows[target]
    task = "Regressor" if pd.api.types.is_float_dtype(y) else "Classifier"
    family, options = (
        ("RandomForest", {"n_estimators": 40}) if kind == "forest" else ("HistGradientBoosting", {})
    )
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (encoder, list(x.select_dtypes(exclude="number"))), remainder="passthrough"
    )
    return make_pipeline(columns, getattr(ensemble, family + task)(random_state=seed, **options)).fit(x, y)


def trials(name: str, seeds: list[int]) -> Iterator[tuple[bool, bool]]:
    table, roles, problems = cases(name)
    for seed in seeds:
        kind, rules = problems[seed % len(problems)]
        rows = table.sample(frac=1, random_state=seed, ignore_index=True)
        first, second = (int(share * len(rows)) for share in SHARES)
        training, holdout, unseen = rows[:first], rows[first:second], rows[second:]
        with tempfile.TemporaryDirectory() as folder:
            given = {"data": training, "model": fitted(kind, training, roles["target"], seed), **roles}
            given |= {"policy": policy(folder, rules), "seed": seed}
            found, seconds = timed(audit.fix, holdout=holdout, out=folder, **given)
            values, holds = [], False
            if is_confirmed := found.verdict == "pass":
                attacks = list(dict.fromkeys(own.name for own in found.attacks))
                given |= {"holdout": unseen, "attack": attacks, "references": False}
                values = worst(timed(audit.run, defense=Path(folder, "fixed"), **given)[0])
                holds = all(
                    v <= r[2] if r[1] == "max" else v >= r[2] for v, r in zip(values, rules, strict=True)
                )
        print(
            f"{name} {seed} {kind}, {' and '.join(rule[0] for rule in rules)}: {found.verdict}",
            f"before {[own.state for own in found.fix.before]}, after {np.round(worst(found), 3)},",
            f"unseen {np.round(values, 3)}, holds {holds}, cost {cost(found):.3f}, {seconds:.0f} s,",
            found.fix.candidates[found.fix.chosen].chain,
            flush=True,
        )
        yield is_confirmed, holds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, seeds = next(iter(sys.argv[1:]), ""), list(map(int, sys.argv[2:]))
    if part == "forest":
        forest(seeds or list(range(5)))
    elif part in ("adult", "wages", "loans", "bank") and "AUDIT_DATA_DIR" in os.environ:
        confirmed, held = np.sum(outcomes := list(trials(part, seeds or list(range(10)))), axis=0)
        print(f"{confirmed} of {len(outcomes)} confirmed, and {held} of those hold on unseen rows")
    else:
        sys.exit(__doc__)
