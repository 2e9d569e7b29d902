"""How often --baseline raises a false alarm, and how often it catches a planted rise in leakage.

python benchmarks/baseline.py

One column is normal with a mean that depends on sex, so the best possible AUC behind Gaussian noise has a
closed form.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.linear_model import LogisticRegression

import audit

PAIRS = 100
EVALUATION_ROWS = 5000
SHIFT = 1.0  # of `height` between the sexes, in deviations within a sex
TRUE_AUC = {"usual": 0.65, "risen": 0.70}
INPUTS = ["income", "height"]


def people(rows, rng):
    is_male, income = rng.random(rows) < 0.5, rng.normal(size=rows)
    return pd.DataFrame(
        {
            "income": income,
            "height": rng.normal(size=rows) + SHIFT * is_male,
            "sex": np.where(is_male, "male", "female"),
            "approved": np.where(income + rng.normal(0, 0.5, rows) > 0, "yes", "no"),
        }
    )


training = people(2000, np.random.default_rng(0))
model = LogisticRegression().fit(training[INPUTS], training.approved)


def audit_of(seed, **options):
    """Each seed has its own tuning and evaluation rows, release noise and attackers."""
    holdout = people(2 * EVALUATION_ROWS, np.random.default_rng([1, seed]))
    task = {"target": "approved", "positive": "yes", "private": "sex", "references": False, "cache": False}
    return audit.run(data=training, holdout=holdout, model=model, seed=seed, **task, **options)


def saved_defense(folder, auc):
    """AUC = Phi(SHIFT / sqrt(2 (1 + noise^2))). The option sigma counts in the column's own deviations."""
    noise = np.sqrt((SHIFT / ndtri(auc)) ** 2 / 2 - 1)
    audit_of(0, defense=f"gaussian:sigma={noise / training.height.std():.4f}", out=folder, save_defenses=True)
    return folder / "defenses" / "gaussian"


def leak(comparison):
    (change,) = (change for change in comparison.changes if change.before.name == "attribute.auc")
    return change


def show(title, pairs):
    comparisons = [audit.check(later, baseline=earlier).baseline for earlier, later in pairs]
    verdicts, leaks = pd.Series([c.verdict for c in comparisons]), [leak(c) for c in comparisons]
    changes = [change.worsening for change in leaks]
    print(f"{title}: {verdicts.value_counts().to_dict()}")
    print(f"  attribute.auc failed in {sum(change.verdict == 'fail' for change in leaks)} of {len(leaks)}")
    print(f"  it was {np.mean([change.before.value for change in leaks]):.4f} on average")
    print(f"  it changed by {np.mean(changes):.4f}, with a deviation of {np.std(changes, ddof=1):.4f}")
    print(f"  the smallest change that would fail was {np.mean([change.detectable for change in leaks]):.4f}")


def main(folder):
    usual, risen = (saved_defense(folder / name, auc) for name, auc in TRUE_AUC.items())
    # Each pair is independent of the others of its kind. The two kinds share their baselines.
    trios = [
        [
            audit_of(3 * pair + place, defense=defense, attack="attribute")
            for place, defense in enumerate([usual, usual, risen], 1)
        ]
        for pair in range(PAIRS)
    ]
    show("No change", [(baseline, again) for baseline, again, _ in trios])
    show(
        "A rise from {usual} to {risen}".format(**TRUE_AUC),
        [(baseline, worse) for baseline, _, worse in trios],
    )
    print(f"{time.process_time() / 60:.1f} minutes of CPU")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
