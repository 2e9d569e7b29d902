"""torch's own files: weights, whole modules and exported programs."""

import io
import pickle
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from audit.core.errors import InputError
from audit.core.files import read_bytes


class Exported(nn.Module):
    """An exported program, which has no modes, and may take one size of batch only."""

    def __init__(self, program: torch.export.ExportedProgram) -> None:
        super().__init__()
        nodes = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
        if len(nodes) != 1:
            raise InputError("An exported program must take one tensor.")
        size = nodes[0].meta["val"].shape[0]
        self.program, self.batch = program.module(), size if isinstance(size, int) else None

    def train(self, mode: bool = True) -> "Exported":
        return self

    def forward(self, x: Tensor) -> Tensor:
        size = self.batch or max(len(x), 2)
        padded = x[torch.arange(-(-len(x) // size) * size) % len(x)]
        return torch.cat([self.program(batch) for batch in padded.split(size)])[: len(x)]


def load_whole(content: bytes, path: Path) -> nn.Module:
    if path.suffix.lower() == ".pt2":
        return Exported(torch.export.load(io.BytesIO(content)))
    module = torch.load(io.BytesIO(content), map_location="cpu", weights_only=False)
    if not isinstance(module, nn.Module):
        raise InputError(f"{path} holds weights and no model. Give --model FILE.py:NAME --weights {path}.")
    return module


def load_weights(module: Any, path: Path, *, trusted: bool) -> nn.Module:
    """From safetensors, a state dict, or a checkpoint that holds one."""
    if not isinstance(module, nn.Module):
        raise InputError(f"--weights is for a torch module, and the model is a {type(module).__name__}.")
    content = read_bytes(path)
    try:
        if path.suffix.lower() == ".safetensors":
            state: Any = safetensors.torch.load(content)
        else:
            state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=not trusted)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} holds more than weights, and could run any code when it is loaded. If you trust its "
            "source, add --trust-model."
        ) from error
    except (safetensors.SafetensorError, RuntimeError, EOFError, ValueError, KeyError, OSError) as error:
        raise InputError(f"{path} holds no readable weights: {error}") from error
    if not isinstance(state, dict):
        raise InputError(f"{path} holds no state dict.")
    state = next(
        (
            state[key]
            for key in ("state_dict", "model_state_dict", "model")
            if isinstance(state.get(key), dict)
        ),
        state,
    )
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(
            f"The weights in {path} do not fit the model. {' '.join(str(error).split())}"
        ) from error
    return module
