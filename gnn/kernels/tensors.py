"""Decides whether a tensor may go to a kernel, and takes it there and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy
from torch._C import _are_functorch_transforms_active
from torch.compiler import is_compiling

ENABLED = True  # with False, every step runs on the torch forms

LinearMap = Callable[[np.ndarray], np.ndarray]


def can_take(tensor: Tensor) -> bool:
    """Says whether an operation on this tensor may use its kernel. It may not while torch traces or transforms it."""
    return not is_compiling() and ENABLED and tensor.is_cpu and not _are_functorch_transforms_active()


def needs_gradient(*tensors: Tensor | None) -> bool:
    """Says whether what is computed from these tensors must be differentiable."""
    return torch.is_grad_enabled() and any(values is not None and values.requires_grad for values in tensors)


def array_of(tensor: Tensor) -> np.ndarray:
    """Gives a tensor's values, without their gradient, as an array whose rows follow each other in memory."""
    return np.ascontiguousarray(tensor.numpy(force=True))


def stored(gradient: Tensor) -> Tensor:
    """Gives a gradient memory if it has none. Torch may hand on zeros without any, and 2.9 lets numpy read those."""
    return gradient.clone() if gradient._is_zerotensor() else gradient


def linear(values: Tensor, forward: LinearMap, transposed: LinearMap) -> Tensor:
    """Applies a kernel that is linear in the values. Its transpose takes the gradient back."""
    if values.requires_grad and torch.is_grad_enabled():
        return _Linear.apply(values, forward, transposed)
    return from_numpy(forward(array_of(values)))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, forward: LinearMap, transposed: LinearMap) -> Tensor:
        context.maps = transposed, forward
        return from_numpy(forward(array_of(values)))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return linear(stored(gradient), *context.maps), None, None


def gradients_in_torch(
    torch_form: Callable[..., Tensor], inputs: tuple[Tensor | None, ...], gradient: Tensor
) -> list[Tensor | None]:
    """Takes a gradient back through a kernel's torch form, which leaves the graph for a second derivative."""
    apart = [None if values is None else values.view_as(values) for values in inputs]  # one tensor may be given twice
    wanted = [values for values in apart if values is not None and values.requires_grad]
    found = iter(torch.autograd.grad(torch_form(*apart), wanted, gradient, create_graph=True))
    return [next(found) if needs_gradient(values) else None for values in apart]
