"""A filter's frequency response, H(λ) = Σ λ^k H_k, and its constants on an interval that holds the spectrum."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

Interval = tuple[float, float]


def frequency_response(taps: Tensor, frequencies: Tensor) -> Tensor:
    """Evaluates H(λ), [frequencies, inputs, outputs], from taps [K, inputs, outputs]."""
    return torch.tensordot(torch.vander(frequencies, len(taps), increasing=True), taps, 1)


def gains(taps: Tensor, frequencies: Tensor) -> Tensor:
    """Gives the gain ‖H(λ)‖ at each of the frequencies."""
    # The two norms agree on a single row or column, and Frobenius's needs no decomposition.
    return torch.linalg.matrix_norm(frequency_response(taps, frequencies), "fro" if 1 in taps.shape[1:] else 2)


def certifying_points(degree: int, interval: Interval) -> tuple[Tensor, float]:
    """Gives M Chebyshev points, and the share cos(nπ/2M) of its maximum that a polynomial of degree n reaches there."""
    count = max(32, 8 * degree) if degree else 1
    low, high = interval
    points = torch.cos((torch.arange(count, dtype=torch.float64) + 0.5) * math.pi / count)
    return (low + high + (high - low) * points) / 2, math.cos(degree * math.pi / (2 * count))


def largest_gain(taps: Tensor, interval: Interval) -> Tensor:
    """Gives a B ≥ max ‖H(λ)‖ on the interval, which is at most 2% above that maximum."""
    points, share = certifying_points(len(taps) - 1, interval)
    return gains(taps, points.to(taps.dtype)).max() / share


def largest_gain_on_disc(taps: Tensor, radius: float) -> Tensor:
    """Gives a B ≥ max ‖H(z)‖ over the complex |z| ≤ radius, which is at most 2% above that maximum.

    By von Neumann's inequality this bounds the filter on any shift of norm at most `radius`, symmetric or not.
    """
    degree = len(taps) - 1
    count = max(64, 16 * degree) if degree else 1
    angles = torch.arange(count // 2 + 1, dtype=torch.float64) * (2 * math.pi / count)  # the lower half mirrors these
    circle = radius * torch.exp(1j * angles)
    return gains(taps.to(circle.dtype), circle).max() / math.cos(degree * math.pi / count)


def integral_lipschitz(taps: Tensor, interval: Interval) -> Tensor:
    """Gives a C ≥ max ‖λ H′(λ)‖ = max ‖Σ k λ^k H_k‖ on the interval, which is at most 2% above that maximum."""
    return largest_gain(slope_taps(taps), interval)


def slope_taps(taps: Tensor) -> Tensor:
    """Gives k H_k, which are the taps of λ H′(λ)."""
    return taps * torch.arange(len(taps), dtype=taps.dtype)[:, None, None]


def network_lipschitz(layers: Sequence[Tensor], interval: Interval) -> Tensor:
    """Gives Σ_l C_l Π_{m≠l} B_m from each layer's taps. Unlike C alone, no rescaling between layers can lower it."""
    gain, total = torch.tensor(1.0), torch.tensor(0.0)
    for taps in layers:
        largest = largest_gain(taps, interval)
        total = total * largest + (gain * integral_lipschitz(taps, interval) if len(taps) > 1 else 0)
        gain = gain * largest
    return total
