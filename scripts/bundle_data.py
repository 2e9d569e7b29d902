"""Rebuild the data sets in audit/data/bundled from their published files.

    python scripts/bundle_data.py FOLDER

FOLDER holds tables/adult.data, tables/adult.test and mnist.npz, as docs/benchmarks.md describes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

BUNDLED = Path(__file__).parents[1] / "audit" / "data" / "bundled"
ADULT_HEADER = (
    "age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,"
    "race,sex,capital_gain,capital_loss,hours_per_week,native_country,income"
)


def main(folder: Path) -> None:
    adult = pd.concat(
        pd.read_csv(
            folder / "tables" / name, names=ADULT_HEADER.split(","), skipinitialspace=True, comment="|"
        )
        for name in ("adult.data", "adult.test")
    )
    adult["income"] = adult["income"].str.rstrip(".")
    adult.to_csv(BUNDLED / "adult.csv.gz", index=False, compression={"method": "gzip", "mtime": 0})

    mnist = np.load(folder / "mnist.npz")
    test = mnist["split"] == "holdout"
    arrays = {name: mnist[name][test] for name in ("x", "digit", "above_five", "parity")}
    np.savez_compressed(BUNDLED / "mnist-10k.npz", **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
