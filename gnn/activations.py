"""The pointwise nonlinearities, all 1-Lipschitz. Each may overwrite its argument."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor


def tanh(x: Tensor) -> Tensor:
    if torch.compiler.is_compiling():
        return torch.tanh(x)
    if x.requires_grad or not x.is_cpu:
        return torch.sigmoid(2 * x) * 2 - 1  # torch's own tanh is several times slower on many processors
    values = x.numpy()
    np.tanh(values, out=values)
    return x


def none(x: Tensor) -> Tensor:
    return x


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"none": none, "relu": torch.relu_, "tanh": tanh, "abs": torch.abs}
