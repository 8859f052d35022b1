"""Loops for `gnn.dense`: the products of narrow matrices in float32, with the activation in the same pass."""

from typing import Any

import numpy as np

from gnn.kernels.compiling import kernel
from gnn.kernels.lanes import clipped, count, filled, load, store, total

Arrays = tuple[np.ndarray, ...]

PIECE = 96  # the hidden features of so many rows stay in the processor's first cache
NONE, RELU, TANH, SIGMOID = range(4)
FEW_OUTPUTS = 3  # for at most so many, the lanes run along the inputs, where they would otherwise be mostly empty

# tanh x = x P(x²) / Q(x²) on ±9, beyond which it is ±1 in float32. This minimax fit is off by a share of 2e-8.
TANH_RANGE = 9.0
P = (1.341982635e-08, 2.066126562e-05, 3.498996256e-03, 1.338398042e-01, 1.0)
Q = (7.804731146e-07, 3.291038671e-04, 2.589020705e-02, 4.671730190e-01, 1.0)


@kernel
def forward(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, activation: int, y: np.ndarray) -> None:
    """Writes y = σ(x Wᵀ + b). The `bias` is [1, outputs], or [1, 0] if there is none."""
    _layer(x, weight, np.ascontiguousarray(weight.T), bias, activation, y)


@kernel
def stack(parts: Arrays, weights: Arrays, biases: Arrays, activations: tuple[int, ...], outs: Arrays) -> None:
    """Takes the parts, side by side, through several layers. Writes their first columns, and the result, to `outs`."""
    kept, y = outs
    transposed = [np.ascontiguousarray(weight.T) for weight in weights]
    inputs = [np.empty((PIECE, weight.shape[1]), y.dtype) for weight in weights]
    for low in range(0, len(y), PIECE):
        rows = min(PIECE, len(y) - low)
        x = inputs[0][:rows]
        side_by_side(parts, low, x)
        side_by_side((x,), 0, kept[low : low + rows])
        for k in range(len(weights)):
            out = inputs[k + 1][:rows] if k + 1 < len(weights) else y[low : low + rows]
            _layer(x, weights[k], transposed[k], biases[k], activations[k], out)
            x = out


@kernel
def _layer(
    x: np.ndarray, weight: np.ndarray, transposed: np.ndarray, bias: np.ndarray, activation: int, y: np.ndarray
) -> None:
    if len(weight) <= FEW_OUTPUTS and x.shape[1] >= count(x) and activation == NONE:
        _dot_products(x, weight, bias, y)
    else:
        _product(x, transposed, bias, activation, y)


@kernel
def backward(
    x: np.ndarray, weight: np.ndarray, y: np.ndarray, activation: int, by_y: np.ndarray, wanted: tuple[bool, bool]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turns the gradient by y into those by x and by the weight, as far as they are `wanted`, and that by the bias."""
    by_sum = _through(activation, y, by_y)
    no_bias = np.empty((1, 0), x.dtype)
    by_x = np.empty(x.shape, x.dtype)
    by_weight = np.empty(weight.shape, x.dtype)
    by_bias = np.empty((1, len(weight)), x.dtype)
    if wanted[0]:
        _product(by_sum, weight, no_bias, NONE, by_x)
    if wanted[1]:
        _product(by_sum.T, x, no_bias, NONE, by_weight)
    for column in range(0, len(weight), count(x)):
        sums = filled(x, 0)
        for row in range(len(x)):
            sums = sums + load(by_sum, row, column)
        store(by_bias, 0, column, sums)
    return by_x, by_weight, by_bias[0]


@kernel
def side_by_side(parts: Arrays, low: int, out: np.ndarray) -> None:
    """Fills `out` with the parts' rows from `low` on, one part beside the other, for as long as there is room."""
    first = 0
    for part in parts:
        place = out[:, first : first + part.shape[1]]
        for column in range(0, place.shape[1], count(out)):
            for row in range(len(out)):
                store(place, row, column, load(part, low + row, column))
        first += part.shape[1]


@kernel
def _product(a: np.ndarray, b: np.ndarray, bias: np.ndarray, activation: int, out: np.ndarray) -> None:
    """Writes σ(a b + bias). It works on eight rows at once, since that many sums keep the processor busy."""
    last = len(a) - 1
    for r0 in range(0, len(a), 8):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5, r6, r7 = min(r0 + 4, last), min(r0 + 5, last), min(r0 + 6, last), min(r0 + 7, last)
        for column in range(0, b.shape[1], count(b)):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = load(bias, 0, column)
            for k in range(len(b)):
                lanes = load(b, k, column)
                s0 = s0 + filled(b, a[r0, k]) * lanes
                s1 = s1 + filled(b, a[r1, k]) * lanes
                s2 = s2 + filled(b, a[r2, k]) * lanes
                s3 = s3 + filled(b, a[r3, k]) * lanes
                s4 = s4 + filled(b, a[r4, k]) * lanes
                s5 = s5 + filled(b, a[r5, k]) * lanes
                s6 = s6 + filled(b, a[r6, k]) * lanes
                s7 = s7 + filled(b, a[r7, k]) * lanes
            store(out, r0, column, _activated(activation, s0))
            store(out, r1, column, _activated(activation, s1))
            store(out, r2, column, _activated(activation, s2))
            store(out, r3, column, _activated(activation, s3))
            store(out, r4, column, _activated(activation, s4))
            store(out, r5, column, _activated(activation, s5))
            store(out, r6, column, _activated(activation, s6))
            store(out, r7, column, _activated(activation, s7))


@kernel
def _dot_products(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, y: np.ndarray) -> None:
    """Writes x Wᵀ + b, two outputs at a time."""
    for first in range(0, len(weight), 2):
        second = min(first + 1, len(weight) - 1)
        biases = (bias[0, first], bias[0, second]) if bias.shape[1] else (np.float32(0), np.float32(0))
        for row in range(len(x)):
            a = b = filled(x, 0)
            for column in range(0, x.shape[1], count(x)):
                lanes = load(x, row, column)
                a = a + lanes * load(weight, first, column)
                b = b + lanes * load(weight, second, column)
            y[row, first] = total(a) + biases[0]
            y[row, second] = total(b) + biases[1]


@kernel
def _activated(activation: int, x: Any) -> Any:
    if activation == NONE:
        return x
    if activation == RELU:
        return clipped(x, filled(x, 0), filled(x, np.inf))
    if activation == TANH:
        return _tanh(x)
    half = filled(x, 0.5)
    return half + half * _tanh(half * x)


@kernel
def _tanh(x: Any) -> Any:
    x = clipped(x, filled(x, -TANH_RANGE), filled(x, TANH_RANGE))
    square = x * x
    above = filled(x, P[0])
    below = filled(x, Q[0])
    for k in range(1, len(P)):
        above = above * square + filled(x, P[k])
        below = below * square + filled(x, Q[k])
    return clipped(x * above / below, filled(x, -1), filled(x, 1))


@kernel
def _through(activation: int, y: np.ndarray, by_y: np.ndarray) -> np.ndarray:
    """Takes a gradient back through the activation that gave y."""
    if activation == NONE:
        return by_y
    one = np.float32(1)
    by_sum = np.empty_like(by_y)
    values, given, out = y.ravel(), by_y.ravel(), by_sum.ravel()
    for k in range(len(out)):
        if activation == RELU:
            out[k] = given[k] if values[k] > 0 else np.float32(0)
        elif activation == TANH:
            out[k] = given[k] * (one - values[k] * values[k])
        else:
            out[k] = given[k] * values[k] * (one - values[k])
    return by_sum
