"""A torch module cut in two at a named layer: the user runs the head, and the provider the tail."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import torch
from torch import Tensor, nn

from audit.core.errors import InputError, unknown
from audit.core.space import Array

PROBE_ROWS = 32


class _Reached(Exception):
    """Ends a forward pass at the cut."""


@contextmanager
def hooked(layer: nn.Module, hook: Callable[[Tensor], Tensor | None]) -> Iterator[None]:
    """`hook` sees the layer's output, and can return another."""
    handle = layer.register_forward_hook(lambda module, inputs, output: hook(output))
    try:
        yield
    finally:
        handle.remove()


class Head(nn.Module):
    def __init__(self, whole: nn.Module, name: str) -> None:
        super().__init__()
        self.whole, self.name = whole, name

    def forward(self, x: Tensor) -> Tensor:
        def stop(output: Tensor) -> None:
            raise _Reached(output)

        try:
            with hooked(self.whole.get_submodule(self.name), stop):
                self.whole(x)
        except _Reached as reached:
            return reached.args[0]
        raise RuntimeError(f"The model did not run the layer '{self.name}'.")


class Tail(nn.Module):
    """Runs the whole module on a blank input, with the layer's output replaced.

    One blank row is enough, and nearly free, unless the module takes the batch's size from its input.
    """

    def __init__(self, whole: nn.Module, name: str, blank: Tensor, *, one_row: bool) -> None:
        super().__init__()
        self.whole, self.name, self.blank, self.one_row = whole, name, blank, one_row

    def forward(self, z: Tensor) -> Tensor:
        blank = self.blank if self.one_row else self.blank.expand(len(z), *self.blank.shape[1:])
        with hooked(self.whole.get_submodule(self.name), lambda _: z.clone()):
            return self.whole(blank.to(z.device, copy=True))


@torch.no_grad()
def cut(module: nn.Module, name: str, x: Array) -> tuple[Head, Tail]:
    """`module` is in evaluation mode. Some inputs `x` show whether all that it computes passes the cut."""
    layers, probe = dict(module.named_modules()), torch.tensor(x[:PROBE_ROWS])
    if not name or name not in layers:
        raise unknown("layer to cut at", name, filter(None, layers))
    outputs: list[object] = []
    with hooked(layers[name], outputs.append):
        expected = module(probe.clone())
    if len(outputs) != 1:
        raise InputError(
            f"The layer '{name}' runs {len(outputs)} times for each input. Cut at one that runs once."
        )
    if not isinstance(outputs[0], Tensor) or outputs[0].ndim < 2 or len(outputs[0]) != len(probe):
        raise InputError(f"The layer '{name}' does not give one tensor with rows first. Cut elsewhere.")
    head, blank = Head(module, name), torch.zeros_like(probe[:1])
    for one_row in (True, False):
        tail = Tail(module, name, blank, one_row=one_row)
        with suppress(RuntimeError, ValueError):  # how torch refuses a batch of another size
            found = tail(head(probe.clone()))
            if found.shape == expected.shape and torch.allclose(found, expected, rtol=1e-5, atol=1e-6):
                return head, tail
    raise InputError(
        f"A skip connection bypasses the layer '{name}', so the input would still reach the provider. "
        "Cut at the end of the block that holds it."
    )


@torch.no_grad()
def activations(head: nn.Module, x: Array) -> Array:
    batches = torch.from_numpy(np.ascontiguousarray(x)).split(256)
    return torch.cat([head(batch.clone()).contiguous() for batch in batches]).numpy()
