"""Guaranteed limits on a shift's spectrum and norm, at any size. Lanczos estimates fall short, and so cannot serve."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from gnn.response import Interval

DENSE_NODES = 256
POWER_STEPS = 30
ROUNDING = 1e-13


@lru_cache(maxsize=1)
def probe(nodes: int) -> np.ndarray:
    """Gives a fixed random signal. Two matrices that agree on it are equal, with probability one."""
    return np.random.default_rng(0).uniform(0.5, 1.5, nodes)


def agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Says whether two signals are equal, to rounding."""
    return bool(abs(first - second).max() <= ROUNDING * abs(first).max())


def is_symmetric(shift: sparse.csr_array, probed: np.ndarray | None = None) -> bool:
    """Says whether S is symmetric, to rounding. It compares S · probe, which may be given, with Sᵀ · probe."""
    signal = probe(shift.shape[0])
    return agree(shift @ signal if probed is None else probed, shift.T @ signal)


def spectrum_interval(shift: sparse.csr_array, steps: int = POWER_STEPS) -> Interval:
    """Gives an interval that holds the spectrum of a symmetric shift. It is tight up to DENSE_NODES nodes.

    For any v > 0 every eigenvalue is within (|S_off| v)_i / v_i of some S_ii (Gershgorin). The power steps improve v.
    So above DENSE_NODES nodes, the interval also holds the real parts of any other shift's eigenvalues.
    """
    if shift.shape[0] <= DENSE_NODES:
        eigenvalues = np.linalg.eigvalsh(shift.toarray())
        return float(eigenvalues[0]), float(eigenvalues[-1])
    sizes = _sizes(shift)
    diagonal = shift.diagonal()
    low = -np.inf
    high = np.inf
    vector = np.ones(len(diagonal))
    for step in range(steps + 1):
        image = sizes @ vector
        radii = image / vector - abs(diagonal)
        low = max(low, (diagonal - radii).min())
        high = min(high, (diagonal + radii).max())
        if step < steps:
            vector = _power_step(vector, image)
    return float(low), float(high)


def norm_limit(shift: sparse.csr_array, steps: int = POWER_STEPS) -> float:
    """Gives ρ ≥ ‖S‖ for any shift. It is exact up to DENSE_NODES nodes, and else Gershgorin's limit on |S|ᵀ|S|."""
    if shift.shape[0] <= DENSE_NODES:
        return float(np.linalg.norm(shift.toarray(), 2))
    sizes = _sizes(shift)
    vector = np.ones(shift.shape[0])
    limit = np.inf
    for _ in range(steps // 2 + 1):
        image = sizes.T @ (sizes @ vector)
        limit = min(limit, (image / vector).max())
        vector = _power_step(vector, image)
    return float(np.sqrt(limit))


def _sizes(shift: sparse.csr_array) -> sparse.csr_array:
    """Gives the absolute values of the entries. Most shifts have no negative entry, and need no copy."""
    if shift.data.min(initial=0) >= 0:
        return shift
    return sparse.csr_array((abs(shift.data), shift.indices, shift.indptr), shape=shift.shape)


def _power_step(vector: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Gives the next vector. Keeping some of the old vector keeps it positive, and damps a bipartite graph's swing."""
    return image / (image.max() or 1.0) + vector / (8 * vector.max())
