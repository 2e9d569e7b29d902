"""Models that the audit trains itself."""

from abc import ABC, abstractmethod
from itertools import islice, pairwise
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import BeforeValidator, Field, PositiveInt
from torch import Tensor, nn

from audit.core.errors import InputError
from audit.core.plugins import Plugin, split_list
from audit.core.rows import Dataset
from audit.core.space import Space
from audit.models.torch_model import TorchModel
from audit.models.training import batches, seeded

BATCH = 128


class Recipe(Plugin, ABC):
    image_size: ClassVar[int | None] = None  # images are resized to this before any defense sees them
    learning_rate: ClassVar[float]
    weight_decay: ClassVar[float]

    steps: PositiveInt | None = Field(
        None, description="Training steps of 128 rows. Default: set by the data."
    )

    @abstractmethod
    def build(self, space: Space, classes: int) -> nn.Module: ...

    @abstractmethod
    def default_steps(self, rows: int) -> int: ...

    def train(self, data: Dataset, rng: np.random.Generator) -> TorchModel:
        x, y = torch.from_numpy(data.training.x), torch.from_numpy(data.training.y)
        steps = self.steps or self.default_steps(len(y))
        with seeded(rng):
            network = self.build(data.space, len(data.classes))
            optimizer = torch.optim.AdamW(network.parameters(), weight_decay=self.weight_decay, fused=True)
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimizer, self.learning_rate, total_steps=steps + 1
            )
            for batch in islice(batches(len(y), BATCH, rng), steps):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
                optimizer.step()
                schedule.step()
        return TorchModel(network)


class Standardise(nn.Module):
    center: Tensor
    scale: Tensor

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.register_buffer("center", torch.tensor(space.center))
        self.register_buffer("scale", torch.tensor(space.scale))

    def forward(self, x: Tensor) -> Tensor:
        return (x.flatten(1) - self.center) / self.scale


class Mlp(Recipe):
    """A fully connected network on standardised inputs. The default for tables and arrays."""

    name = "mlp"
    learning_rate = 3e-3
    weight_decay = 0.05

    hidden: Annotated[tuple[Annotated[int, Field(gt=0, le=8192)], ...], BeforeValidator(split_list)] = Field(
        (128, 64), description="The width of each hidden layer."
    )

    def build(self, space: Space, classes: int) -> nn.Module:
        widths = [space.size, *self.hidden]
        layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
        return nn.Sequential(Standardise(space), *layers, nn.Linear(widths[-1], classes))

    def default_steps(self, rows: int) -> int:
        return int(np.clip(6 * rows / BATCH, 200, 10_000))


class LeNet(Recipe):
    """LeNet-5 on images resized to 32 x 32. The default for images."""

    name = "lenet"
    image_size = 32
    learning_rate = 5e-3
    weight_decay = 0.05

    def check(self, data: Dataset) -> None:
        if data.space.kind != "image":
            raise InputError(
                "The recipe lenet needs images: an .npz whose 'x' is (rows, height, width) or (rows, height, "
                "width, 3), as integers from 0 to 255 or floats from 0 to 1. Use --model mlp for other data."
            )
        if data.space.shape[1:] != (32, 32):
            raise InputError("The recipe lenet takes 32 x 32 images, and the saved defense has another size.")

    def build(self, space: Space, classes: int) -> nn.Module:
        network = nn.Sequential(
            *(nn.Conv2d(space.shape[0], 6, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(
                nn.Flatten(),
                nn.Linear(400, 120),
                nn.ReLU(),
            ),  # the third 5 x 5 convolution covers its whole input
            *(nn.Linear(120, 84), nn.ReLU()),
            nn.Linear(84, classes),
        )
        return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def default_steps(self, rows: int) -> int:
        return int(np.clip(20 * rows / BATCH, 200, 4000))


RECIPES: dict[str, type[Recipe]] = {recipe.name: recipe for recipe in (LeNet, Mlp)}
