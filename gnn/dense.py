"""The dense part of a layer, which is where most of a step's arithmetic is."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy, nn

from gnn import activations
from gnn.kernels import dense as kernels
from gnn.kernels import lanes
from gnn.kernels.tensors import array_of, can_take, gradients_in_torch, needs_gradient, stored

Activation = Callable[[Tensor], Tensor]

DenseLayer = tuple[Tensor, Tensor | None, Activation]
"""A weight, a bias and an activation, as `dense` takes them."""

IN_KERNEL: dict[Activation, int] = {
    activations.none: kernels.NONE,
    torch.relu_: kernels.RELU,
    activations.tanh: kernels.TANH,
    torch.sigmoid_: kernels.SIGMOID,
}
FEWEST_ROWS = 200  # for fewer, the way to a kernel and back takes longer than the kernel saves
MOST_WEIGHTS = 2**15  # more do not stay in the processor's cache
MOST_SERIAL_PRODUCTS = 2**26  # beyond so many, torch gains more from many threads than the kernel does on one
FLOAT = np.dtype(np.float32)
NO_BIAS = np.zeros((1, 0), np.float32)


def dense(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: Activation = activations.none) -> Tensor:
    """Gives σ(x Wᵀ + b), for x of [rows, inputs] and a `weight` of [outputs, inputs]."""
    if not (_has_many_rows(x) and _suits_the_kernel(x, weight)):
        return _in_torch(x, weight, bias, activation)
    if activation not in IN_KERNEL:
        return activation(dense(x, weight, bias))
    if needs_gradient(weight, x, bias):
        return _Dense.apply(x, weight, bias, activation)
    return _in_kernel(x, weight, bias, activation)


def applied(layer: nn.Linear, x: Tensor, activation: Activation = activations.none) -> Tensor:
    """Gives σ(layer(x))."""
    return dense(x, layer.weight, layer.bias, activation)


def dense_stack(parts: list[Tensor], layers: Sequence[DenseLayer], keep: int = 0) -> tuple[Tensor | None, Tensor]:
    """Sets the parts side by side, and takes them through the layers in turn.

    Gives the first `keep` columns of the joined parts, if any, and the result. Where no gradient is needed, one kernel
    does it all, a few rows at a time, so that no hidden layer is ever written to memory.
    """
    if not _has_many_rows(parts[0]):
        x = torch.cat(parts, 1)
        kept = x.narrow(1, 0, keep).contiguous() if keep else None
        for layer in layers:
            x = _in_torch(x, *layer)
        return kept, x
    if not torch.is_grad_enabled() and (found := _stack_in_kernel(parts, layers, keep)) is not None:
        return found
    x = side_by_side(parts) if len(parts) > 1 else parts[0]
    kept = first_columns(x, keep) if keep else None
    for layer in layers:
        x = dense(x, *layer)
    return kept, x


def _stack_in_kernel(
    parts: list[Tensor], layers: Sequence[DenseLayer], keep: int
) -> tuple[Tensor | None, Tensor] | None:
    """Gives None for anything that the kernel cannot take. That includes shapes that do not fit, which torch names."""
    arrays = tuple([array_of(part) for part in parts])
    rows = len(arrays[0])
    width = 0
    for array in arrays:
        if array.dtype != FLOAT or array.ndim != 2 or len(array) != rows:
            return None
        width += array.shape[1]
    weights, biases, codes = [], [], []
    for weight, bias, activation in layers:
        matrix = array_of(weight)
        fits = matrix.dtype == FLOAT and matrix.shape[1] == width
        if not fits or matrix.size > MOST_WEIGHTS or activation not in IN_KERNEL:
            return None
        width = len(matrix)
        weights.append(matrix)
        biases.append(_bias_row(bias))
        codes.append(IN_KERNEL[activation])
    kept = np.empty((rows, keep), FLOAT)
    y = np.empty((rows, width), FLOAT)
    kernels.stack(arrays, tuple(weights), tuple(biases), tuple(codes), (kept, y))
    return from_numpy(kept) if keep else None, from_numpy(y)


def _bias_row(bias: Tensor | None) -> np.ndarray:
    return NO_BIAS if bias is None else array_of(bias)[None]


def side_by_side(parts: list[Tensor]) -> Tensor:
    """Gives `torch.cat(parts, 1)`, which torch is slow at where rows are short."""
    first = parts[0]
    if not _has_many_rows(first) or not all(_is_plain(part, first.shape[0]) for part in parts):
        return torch.cat(parts, 1)
    return _joined(parts, sum([part.shape[1] for part in parts]))


def first_columns(x: Tensor, width: int) -> Tensor:
    """Gives `x[:, :width]` as a tensor of its own."""
    if _has_many_rows(x) and _is_plain(x, x.shape[0]) and width < x.shape[1]:
        return _joined([x], width)
    return x.narrow(1, 0, width).contiguous()


def _has_many_rows(x: Tensor) -> bool:
    """Says whether x is a matrix that a kernel can take, and large enough to gain by that."""
    shape = x.shape
    return len(shape) == 2 and type(shape[0]) is int and shape[0] >= FEWEST_ROWS and lanes.ARE_NATIVE and can_take(x)


def _is_plain(x: Tensor, rows: int) -> bool:
    return x.dtype is torch.float32 and not x.requires_grad and x.ndim == 2 and x.shape[0] == rows


def _joined(parts: Sequence[Tensor], width: int) -> Tensor:
    arrays = tuple([array_of(part) for part in parts])
    out = np.empty((len(arrays[0]), width), np.float32)
    kernels.side_by_side(arrays, 0, out)
    return from_numpy(out)


def _suits_the_kernel(x: Tensor, weight: Tensor) -> bool:
    rows, width = x.shape
    outputs, inputs = weight.shape
    if not (x.dtype is weight.dtype is torch.float32 and width == inputs and inputs * outputs <= MOST_WEIGHTS):
        return False
    return rows * inputs * outputs <= MOST_SERIAL_PRODUCTS or torch.get_num_threads() <= 2


def _in_torch(x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation) -> Tensor:
    return activation(nn.functional.linear(x, weight, bias))


def _in_kernel(x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation) -> Tensor:
    inputs = array_of(x)
    weights = array_of(weight)
    y = np.empty((len(inputs), len(weights)), np.float32)
    kernels.forward(inputs, weights, _bias_row(bias), IN_KERNEL[activation], y)
    return from_numpy(y)


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation) -> Tensor:
        y = _in_kernel(x, weight, bias, activation)
        context.save_for_backward(x, weight, bias, None if activation is activations.none else y)
        context.activation = activation
        return y

    @staticmethod
    def backward(context: Any, by_y: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, bias, y = context.saved_tensors
        if torch.is_grad_enabled():
            return *gradients_in_torch(partial(_in_torch, activation=context.activation), (x, weight, bias), by_y), None
        wanted = context.needs_input_grad
        given = array_of(stored(by_y))
        outputs = given if y is None else array_of(y)
        activation = IN_KERNEL[context.activation]
        found = kernels.backward(array_of(x), array_of(weight), outputs, activation, given, wanted[:2])
        return tuple(from_numpy(found[k]) if is_wanted else None for k, is_wanted in enumerate(wanted))
