"""Writes made-up scores as a European spreadsheet would save them, and the applicants' attributes apart."""

from pathlib import Path

import numpy as np
import pandas as pd

rng, n, here = np.random.default_rng(0), 20_000, Path(__file__).parent
people = pd.DataFrame(
    {"id": range(n), "sex": rng.choice(["female", "male"], n), "age": rng.integers(18, 80, n)}
)
risk = rng.beta(1, 9, n)
scores = pd.DataFrame({"id": range(n), "defaulted": np.where(rng.random(n) < risk, "yes", "no")})
scores["risk"] = (risk + 0.03 * (people.age < 25)).round(4)  # too high for the young

scores.to_csv(here / "scores.csv", index=False, sep=";", decimal=",")
people.to_csv(here / "people.csv", index=False)
