"""A clip that a controller can be trained through."""

from typing import Any

import torch
from torch import Tensor


def saturated(values: Tensor, limit: float) -> Tensor:
    """Clips to ±limit. Beyond the limit, a gradient still passes if descending it leads back toward the limit.

    With the true gradient, which is zero there, a network that has once saturated never learns to come back.
    """
    if not values.requires_grad:
        return values.clamp(-limit, limit)
    return _Saturation.apply(values, limit)


class _Saturation(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, limit: float) -> Tensor:
        clipped = values.clamp(-limit, limit)
        context.save_for_backward(values - clipped)
        return clipped

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (excess,) = context.saved_tensors
        return gradient * (gradient * excess >= 0), None
