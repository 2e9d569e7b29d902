"""Where torch computes. Modules rest on the CPU, so that they can be hashed, cached and sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn

_DEVICE = ContextVar("device", default="cpu")


def has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def current() -> str:
    return _DEVICE.get()


@contextmanager
def using(device: str) -> Iterator[None]:
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)


@contextmanager
def on_device(module: "nn.Module") -> Iterator[str]:
    """Move it to the current device, which is yielded, and then back. Make any optimizer inside."""
    module.to(current())
    try:
        yield current()
    finally:
        module.cpu()
