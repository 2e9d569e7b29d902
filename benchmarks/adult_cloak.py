"""Cloak on Adult over ten seeds: does it land on its target, and is our adversary as strong as a peer?

The peer is scikit-learn's gradient boosting, trained on `audit.protect`'s release of the training and
tuning rows and scored on its release of the evaluation rows.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import audit
from audit.core.randomness import stream
from audit.data.bundled import FOLDER
from audit.data.splits import split

TARGET = 0.01
ATTRIBUTES = ("sex", "race")


def peer_auc(release: pd.DataFrame, secret: pd.Series, seed: int) -> float:
    training, tuning, evaluation = split(np.arange(len(release)), None, stream(seed, "split"))
    known, x = np.concatenate([training, tuning]), release.to_numpy()
    scores = (
        HistGradientBoostingClassifier(random_state=seed)
        .fit(x[known], secret[known])
        .predict_proba(x[evaluation])
    )
    return roc_auc_score(
        secret[evaluation], scores[:, 1] if scores.shape[1] == 2 else scores, multi_class="ovr"
    )


def one_seed(rows: pd.DataFrame, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        result = audit.run(
            defense="cloak", attack="attribute", references=False, seed=seed, out=out, save_defenses=True
        )
        release = audit.protect(Path(out, "defenses", "cloak"), rows)
    figures = {"loss": result.select("utility.accuracy_loss")[0].value}
    for attribute in ATTRIBUTES:
        (ours,) = result.select(
            "attribute.auc", attribute=attribute, observes="release", adversary="retrained"
        )
        figures |= {
            attribute: ours.value,
            f"{attribute} lead": ours.value - peer_auc(release, rows[attribute], seed),
        }
    return figures


def main() -> None:
    rows = pd.read_csv(FOLDER / "adult.csv.gz")
    table = pd.DataFrame(one_seed(rows, seed) for seed in range(10)).rename_axis("seed")
    print(pd.concat([table, table.agg(["min", "mean", "max"])]).round(4).to_string())
    landed = ((table.loss - TARGET).abs() <= 0.005).sum()
    print(f"loss within 0.5 points of the target: {landed} of 10 (target 8)")
    print(f"smallest lead over the peer: {table.filter(like='lead').min(axis=None):+.4f} AUC (target -0.01)")


if __name__ == "__main__":
    main()
