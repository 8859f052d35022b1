"""A filter's frequency response, H(λ) = Σ λ^k H_k, and its constants on an interval that holds the spectrum."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

Interval = tuple[float, float]


def response(taps: Tensor, frequencies: Tensor) -> Tensor:
    """H(λ), [frequencies, inputs, outputs], from taps [K, inputs, outputs]."""
    return torch.tensordot(torch.vander(frequencies, len(taps), increasing=True), taps, 1)


def largest_gain(taps: Tensor, interval: Interval) -> Tensor:
    """B ≥ max ‖H(λ)‖ on the interval, and at most 2% above it.

    A polynomial of degree n exceeds its values at M Chebyshev points by a factor of at most 1/cos(nπ/2M).
    """
    degree, (low, high) = len(taps) - 1, interval
    count = max(32, 8 * degree) if degree else 1
    points = torch.cos((torch.arange(count, dtype=taps.dtype) + 0.5) * math.pi / count)
    norms = torch.linalg.matrix_norm(response(taps, (low + high + (high - low) * points) / 2), 2)
    return norms.max() / math.cos(degree * math.pi / (2 * count))


def integral_lipschitz(taps: Tensor, interval: Interval) -> Tensor:
    """C ≥ max ‖λ H′(λ)‖ = max ‖Σ k λ^k H_k‖ on the interval, and at most 2% above it."""
    return largest_gain(taps * torch.arange(len(taps), dtype=taps.dtype)[:, None, None], interval)


def network_lipschitz(layers: Sequence[Tensor], interval: Interval) -> Tensor:
    """Σ_l C_l Π_{m≠l} B_m, from each layer's taps. Unlike C alone, no rescaling between layers can lower it."""
    gain, total = torch.tensor(1.0), torch.tensor(0.0)
    for taps in layers:
        largest = largest_gain(taps, interval)
        total = total * largest + (gain * integral_lipschitz(taps, interval) if len(taps) > 1 else 0)
        gain = gain * largest
    return total
