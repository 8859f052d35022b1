"""The relative distance: the least ‖E‖ for which Ŝ = S + EᵀS + SE. Nodes keep their labels."""

import math
from typing import NamedTuple

import numpy as np

from gnn.bounds import NotApplicable
from gnn.fourier import Fourier
from gnn.passes import Matrix
from gnn.perturbation import Perturbation

ZERO = 1e-10  # as a share of ‖S‖
SCALES = 33
POWER_STEPS = 20


class Distance(NamedTuple):
    """Brackets a relative distance. `upper` is the norm of the matrix `error`. If no E exists, both are infinite."""

    upper: float
    lower: float
    error: np.ndarray | None


def relative_distance(shift: Matrix, perturbed: Matrix, symmetric: bool = False) -> Distance:
    """Brackets the relative distance from S to Ŝ, which must both be symmetric.

    With Δ̃ = Vᵀ(Ŝ − S)V and E = V Ẽ Vᵀ, the upper limit is the norm of the solution

    of least Frobenius norm   Ẽ_ij = λ_i Δ̃_ij / (λ_i² + λ_j²)
    or the `symmetric` one    Ẽ_ij = Δ̃_ij / (λ_i + λ_j), whose absence leaves `lower` finite
    """
    change = Perturbation(shift, perturbed)
    fourier = Fourier(shift)
    if not change.symmetric:
        raise NotApplicable("Ŝ is not symmetric, and S + EᵀS + SE always is")
    zero = ZERO * abs(fourier.frequencies).max()
    frequencies = np.where(abs(fourier.frequencies) > zero, fourier.frequencies, 0)
    delta = fourier.transform((change.perturbed - change.nominal) @ fourier.basis)
    delta = np.where(abs(delta) > zero, delta, 0)
    own, other = frequencies[:, None], frequencies[None]
    if not delta.any():
        return Distance(0.0, 0.0, delta)
    if delta[(own == 0) & (other == 0)].any():
        return Distance(math.inf, math.inf, None)
    if symmetric:
        numerator, denominator = delta, own + other
        solvable = abs(denominator) > zero
    else:
        numerator, denominator = own * delta, own**2 + other**2
        solvable = denominator > 0
    lower = _lower(frequencies, delta)
    if delta[~solvable].any():
        return Distance(math.inf, lower, None)
    solution = np.divide(numerator, denominator, out=np.zeros_like(delta), where=solvable)
    upper = math.sqrt(np.linalg.eigvalsh(solution.T @ solution)[-1])
    return Distance(upper, min(lower, upper), fourier.inverse(solution) @ fourier.basis.T)


def _lower(frequencies: np.ndarray, delta: np.ndarray) -> float:
    """Gives the lower limit max_t ‖D Δ̃ D‖, with D = diag((tλ² + 1/t)^−½). It holds for any t and any power step."""
    sizes = abs(frequencies[frequencies != 0])
    scales = 1 / np.geomspace(sizes.min(), sizes.max(), SCALES)
    weights = (scales * frequencies[:, None] ** 2 + 1 / scales) ** -0.5  # [nodes, scales]
    vectors = np.random.default_rng(0).normal(size=weights.shape)
    for _ in range(POWER_STEPS):
        vectors = weights * (delta @ (weights * vectors / np.linalg.norm(vectors, axis=0)))
    return float(np.linalg.norm(vectors, axis=0).max())
