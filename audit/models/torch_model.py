"""A torch module as a frozen classifier."""

import copy
import hashlib

import numpy as np
import torch
from torch import Tensor, nn

from audit.core.errors import InputError
from audit.core.plugins import Trainer
from audit.core.rows import Dataset
from audit.core.space import Array

VALUES_PER_BATCH = 500_000


class TorchModel:
    """Works on a copy in evaluation mode, so the caller's module keeps its mode and buffers."""

    gives_scores = True
    has_gradients = True

    def __init__(self, module: nn.Module, retrain: Trainer | None = None) -> None:
        self.retrain = retrain
        self.module = copy.deepcopy(module).cpu().float().eval().requires_grad_(False)

    def logits(self, x: Tensor) -> Tensor:
        return self.module(x)

    def predict(self, x: Array) -> Array:
        return log_probabilities(self.module, x)

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for name, tensor in self.module.state_dict().items():
            digest.update(name.encode() + tensor.numpy().tobytes())
        return digest.hexdigest()


def log_probabilities(module: nn.Module, x: Array) -> Array:
    """float64 (n, classes), computed in batches that fit the processor's cache."""
    batches = torch.from_numpy(np.ascontiguousarray(x)).split(max(VALUES_PER_BATCH // x[0].size, 1))
    with torch.no_grad():
        logits = torch.cat([module(batch) for batch in batches])
    if not logits.isfinite().all():
        raise RuntimeError("A model returned NaN or infinite scores.")
    return logits.double().log_softmax(dim=1).numpy()


def adapt(module: nn.Module, data: Dataset) -> TorchModel:
    """A user's module, once it is seen to map these inputs to one logit for each class."""
    if any(len(column.features) != 1 or column.categories for column in data.space.columns):
        raise InputError(
            "A torch module needs complete numeric inputs. Encode the table, and pass it as 'x'."
        )
    model, x = TorchModel(module), torch.from_numpy(data.tuning.x[:16])
    try:
        output = model.logits(x)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"The model does not take inputs of shape {tuple(x.shape)}: {error}") from error
    if not isinstance(output, Tensor) or output.shape != (len(x), len(data.classes)):
        raise InputError(f"The model must return one logit for each of the classes {list(data.classes)}.")
    if (output >= 0).all() and torch.allclose(output.sum(dim=1), torch.ones(len(x)), atol=1e-4):
        raise InputError("The model returns probabilities. Pass it without its final softmax.")
    return model
