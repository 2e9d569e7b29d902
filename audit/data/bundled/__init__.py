"""The data sets that need no file. All but `mnist` need no network either. NOTICE gives their terms."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from audit.data.bundled.mnist import read_mnist
from audit.data.source import Source, read_source

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Bundled:
    """A data set with the options that it implies."""

    read: Callable[[], Source]
    target: str
    positive: str
    private: tuple[str, ...]
    credit: str


def _breast_cancer() -> Source:
    from sklearn.datasets import load_breast_cancer

    bunch = load_breast_cancer(as_frame=True)
    return read_source(bunch.data.assign(diagnosis=bunch.target_names[bunch.target]))


BUNDLED = {
    "adult": Bundled(
        lambda: read_source(pd.read_csv(FOLDER / "adult.csv.gz")),
        target="income",
        positive=">50K",
        private=("sex", "race"),
        credit="Adult: Becker and Kohavi (1996), UCI Machine Learning Repository, "
        "doi:10.24432/C5XW20, CC BY 4.0",
    ),
    "breast-cancer": Bundled(
        _breast_cancer,
        target="diagnosis",
        positive="malignant",
        private=(),
        credit="Breast Cancer Wisconsin (Diagnostic): Wolberg, Street and Mangasarian, through scikit-learn",
    ),
    "mnist": Bundled(
        lambda: read_source(read_mnist()),
        target="above_five",
        positive="1",
        private=("digit",),
        credit="MNIST: LeCun, Cortes and Burges, CC BY-SA 3.0",
    ),
    "mnist-10k": Bundled(
        lambda: read_source(FOLDER / "mnist-10k.npz"),
        target="above_five",
        positive="1",
        private=("digit",),
        credit="MNIST: LeCun, Cortes and Burges, CC BY-SA 3.0",
    ),
}
