"""`audit fairness` against fairlearn's bootstrap on 100,000 rows, and alone on a million.

python benchmarks/saved_predictions.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from processes import AUDIT, measure

import audit


def table(rows):
    rng = np.random.default_rng(0)
    groups = {"sex": rng.choice(["female", "male"], rows), "race": rng.choice(list("abcde"), rows)}
    score = rng.random(rows).round(6)
    outcome = {"truth": (rng.random(rows) < score).astype(int), "decision": (score >= 0.5).astype(int)}
    return pd.DataFrame({"id": np.arange(rows), **groups, **outcome, "score": score})


def command(path, *prediction):
    """Seconds and peak GB."""
    options = ["--target", "truth", "--private", "sex", "race", "--prediction"]
    cost = measure(*AUDIT, "fairness", path, *options, *prediction, folder=path.parent)
    return cost.seconds, cost.gigabytes


def timed(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    rows, path = table(100_000), Path(folder, "rows.csv")
    table(1_000_000).to_csv(path, index=False)
    for prediction in (["decision"], ["score", "--threshold", "0.5"]):
        print(
            "a million rows, {}: {:.1f} s, {:.2f} GB".format(prediction[0], *command(path, *prediction)),
            flush=True,
        )
    rows.to_csv(path, index=False)
    whole = min(command(path, "decision")[0] for _ in range(3))
    call = min(
        timed(lambda: audit.fairness(rows, target="truth", prediction="decision", private=["sex", "race"]))
        for _ in range(3)
    )
    print(f"100,000 rows: {whole:.2f} s as a command, {call:.3f} s as a function", flush=True)
    metrics = {"selection": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    peer = timed(
        lambda: MetricFrame(
            metrics=metrics,
            y_true=rows.truth,
            y_pred=rows.decision,
            sensitive_features=rows[["sex", "race"]],
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        ).difference_ci()
    )
    print(f"fairlearn: {peer:.0f} s, which is {peer / whole:.0f} and {peer / call:.0f} times as long")
