"""Trains a pipeline on made-up loans, and saves it beside its rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

rng, n, here = np.random.default_rng(0), 3000, Path(__file__).parent
is_male = rng.random(n) < 0.5
loans = pd.DataFrame(
    {
        "income": (rng.normal(38_000, 9000, n) + 4000 * is_male).round(),
        "job": np.where(rng.random(n) < 0.3 + 0.4 * is_male, "driver", "nurse"),
        "sex": np.where(is_male, "male", "female"),
    }
)
loans["defaulted"] = np.where(loans.income + rng.normal(0, 6000, n) < 30_000, "yes", "no")
training, holdout = loans[:1500], loans[1500:]

columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["job"]), remainder="passthrough")
model = make_pipeline(columns, RandomForestClassifier(30, min_samples_leaf=10, random_state=0))
model.fit(training[["income", "job"]], training.defaulted)

skops.io.dump(model, here / "model.skops")
training.to_csv(here / "train.csv", index=False)
holdout.to_csv(here / "holdout.csv", index=False)
