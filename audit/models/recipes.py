"""Models that the audit trains itself. Their libraries load only when one is trained."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from audit.core.errors import InputError
from audit.core.options import Plugin, Widths
from audit.core.plugins import Model
from audit.core.rows import Dataset
from audit.models import bcd

if TYPE_CHECKING:
    from audit.models.networks import Schedule

BATCH = 128
STEPS = Field(None, description=f"Training steps of {BATCH} rows. Default: set by the data.")


class Recipe(Plugin, ABC):
    image_size: ClassVar[int | None] = None  # images are resized to this before any defense sees them
    has_gradients: ClassVar[bool] = True

    @abstractmethod
    def train(self, data: Dataset, rng: np.random.Generator) -> Model: ...


def _schedule(
    steps: int | None, rows: int, *, epochs: int, most_steps: int, learning_rate: float
) -> "Schedule":
    from audit.models.networks import Schedule

    return Schedule(steps or int(np.clip(epochs * rows / BATCH, 200, most_steps)), BATCH, learning_rate)


class Mlp(Recipe):
    """A fully connected network on standardised inputs. The default for tables and arrays."""

    name = "mlp"

    steps: PositiveInt | None = STEPS
    hidden: Widths = Field((128, 64), description="The width of each hidden layer.")

    def train(self, data: Dataset, rng: np.random.Generator) -> Model:
        from audit.models.networks import NetworkTrainer, mlp

        schedule = _schedule(self.steps, len(data.training), epochs=6, most_steps=10_000, learning_rate=3e-3)
        return NetworkTrainer(lambda: mlp(data.space, self.hidden, len(data.classes)), schedule).model(
            data.training, rng
        )


class LeNet(Recipe):
    """LeNet-5 on images resized to 32 x 32. The default for images."""

    name = "lenet"
    image_size = 32

    steps: PositiveInt | None = STEPS

    def check(self, data: Dataset) -> None:
        if data.space.kind != "image":
            raise InputError(
                "The recipe lenet needs images: an .npz whose 'x' is (rows, height, width) or (rows, height, "
                "width, 3), as integers from 0 to 255 or floats from 0 to 1. Use --model mlp for other data."
            )
        if data.space.shape[1:] != (32, 32):
            raise InputError("The recipe lenet takes 32 x 32 images, and the saved defense has another size.")

    def train(self, data: Dataset, rng: np.random.Generator) -> Model:
        from audit.models.networks import NetworkTrainer, lenet

        schedule = _schedule(self.steps, len(data.training), epochs=20, most_steps=4000, learning_rate=5e-3)
        return NetworkTrainer(lambda: lenet(data.space, len(data.classes)), schedule).model(
            data.training, rng
        )


class Bcd(Recipe):
    """A ReLU network trained by three-block coordinate descent, without privacy."""

    name = "bcd"

    hidden: Widths = Field((), description="Each hidden layer's width. Default: 2000 for images, else 64.")
    epochs: int = Field(3, ge=1, le=1000, description="Sweeps over all the blocks.")

    def check(self, data: Dataset) -> None:
        bcd.check_fits(data.space, len(data.training), self.hidden or bcd.usual_hidden(data.space))

    def train(self, data: Dataset, rng: np.random.Generator) -> Model:
        from audit.models.bcd_network import BcdTrainer

        widths = (*(self.hidden or bcd.usual_hidden(data.space)), len(data.classes))
        return BcdTrainer(data.space, widths, self.epochs).model(data.training, rng)


def _fit_estimator(estimator: Any, data: Dataset, rng: np.random.Generator) -> Any:
    from audit.models.estimator import EstimatorTrainer

    return EstimatorTrainer(estimator, np.arange(len(data.classes))).model(data.training, rng)


class Forest(Recipe):
    """scikit-learn's random forest, grown in full."""

    name = "forest"
    has_gradients = False

    trees: int = Field(100, gt=0, le=10_000, description="The number of trees.")

    def train(self, data: Dataset, rng: np.random.Generator) -> Model:
        from sklearn.ensemble import RandomForestClassifier

        return _fit_estimator(RandomForestClassifier(self.trees), data, rng)


class Linear(Recipe):
    """scikit-learn's logistic regression on standardised inputs."""

    name = "linear"

    def train(self, data: Dataset, rng: np.random.Generator) -> Model:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        from audit.models.estimator import LinearModel

        fitted = _fit_estimator(make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)), data, rng)
        return LinearModel(fitted.estimator, fitted.retrain, data.training.x)


RECIPES: dict[str, type[Recipe]] = {recipe.name: recipe for recipe in (Bcd, Forest, LeNet, Linear, Mlp)}
